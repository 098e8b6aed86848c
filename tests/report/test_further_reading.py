"""Every report of a finding leads to a section of the book, and the section is there."""

import json
from typing import get_args

import pytest

from casebook.book import contents, sources
from casebook.book.case import case_names, load_case
from casebook.book.draw import cards
from casebook.model.run import Finding, Kind, Run, Where
from casebook.report import reports, terminal, viewer

pytestmark = pytest.mark.parametrize("kind", get_args(Kind))


def test_the_page_has_a_section_that_lists_the_chapters(kind):
    page = json.loads((sources.root() / "chapters/findings.ipynb").read_bytes())
    cells = ["".join(cell["source"]) for cell in page["cells"]]
    (at,) = (number for number, text in enumerate(cells) if text.startswith(f"## {kind}\n\n"))
    assert cells[at + 1] == f'cards.chapters(cases(), "{kind}")'


def test_a_chapter_is_listed_under_its_own_kinds_alone(kind):
    cases = list(map(load_case, case_names()))
    listed = cards.chapters(cases, kind).body
    assert all((f'"{case.name}.ipynb"' in listed) == (kind in case.kinds) for case in cases)


def test_a_chapters_later_pages_are_listed_with_it(kind):
    case = load_case("shared_buffer_oob")
    page = json.loads((sources.root() / "chapters/lost_warp_total.ipynb").read_bytes())
    title = "".join(page["cells"][0]["source"]).removeprefix("# ")
    listed = cards.chapters(contents.cases(), kind).body
    assert (f'"lost_warp_total.ipynb">{title}<' in listed) == (kind in case.kinds)


def test_a_report_links_to_it_in_the_book_and_names_it_elsewhere(kind):
    run = Run("p.py", Where("cpu"), findings=(Finding(kind, "error", "p.py", 1, (1,), "made up"),))
    section = f"chapters/findings.html#{kind}"
    assert f'href="findings.ipynb#{kind}"' in reports.report(run, findings="findings.ipynb").body
    assert section in terminal.report(run)
    alone = viewer.run_page(run)
    assert section in alone and "<a " not in alone
