"""A chapter must notice when its programs change. tests/book runs each as it is, in a kernel.

These runs are in this process. They paint no pictures and open each explorer in only one state,
since those would take most of their time.
"""

import ast
import json

import IPython.display
import pytest

from casebook import toolkit
from casebook.book import cells, sources
from casebook.book.case import SHIPPED, case_names, load_case
from casebook.book.draw import figures
from casebook.book.draw.explorer import Explorer
from casebook.book.variants import unmarked
from casebook.checker import cpu
from casebook.hardware.recordings import Subject
from casebook.hardware.upstream.study import Study

CHAPTERS = sources.root() / "chapters"
CASES = list(map(load_case, case_names()))


def pages_of(case):
    """Its chapter, and then the other pages that run it."""
    call = f'Bench(\\"{case.name}\\"'
    pages = [page for page in sorted(CHAPTERS.glob("*.ipynb")) if call in page.read_text("utf-8")]
    return sorted(pages, key=lambda page: page.stem != case.name)


@pytest.fixture
def run(monkeypatch, tmp_path):
    """Runs a page's cells, and returns what they would show."""
    shown = []
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(IPython.display, "display", lambda *values: shown.extend(values))
    monkeypatch.setattr(figures, "_picture", lambda *arguments: "")
    monkeypatch.setattr(Explorer, "_pack", lambda explorer: "")

    def run_page(page):
        names = {"__name__": "__main__"}
        for cell in json.loads(page.read_bytes())["cells"]:
            if cell["cell_type"] != "code" or cells.KEY in cell["metadata"]:
                continue  # test_cells.py runs the programs' cells
            tree = ast.parse("".join(cell["source"]))
            last = tree.body.pop().value if isinstance(tree.body[-1], ast.Expr) else None
            exec(compile(tree, page.name, "exec"), names)
            if last:
                shown.append(eval(compile(ast.Expression(last), page.name, "eval"), names))
            if "parameters" in cell["metadata"].get("tags", ()):
                names["backend"] = "cpu"
        return shown

    return run_page


@pytest.mark.slow
@pytest.mark.parametrize(
    ("case", "asked", "given"),
    [
        pytest.param(case, asked, given, id=f"{case.name}-{asked}-runs-as-{given}")
        for case in CASES
        for asked, given in [(SHIPPED, case.fixes[0]), *((fix, SHIPPED) for fix in case.fixes)]
    ],
)
def test_it_fails_when_the_bug_and_a_fix_are_swapped(case, asked, given, run, monkeypatch):
    # Only what runs is swapped. Listings and marks stay, so that a claim has to fail.
    def swapped(*arguments, source=None, **options):
        return real(*arguments, source=swap.get(source, source), **options)

    real, swap = cpu.run, {case.source(asked): case.source(given)}
    monkeypatch.setattr(cpu, "run", swapped)
    # The chapter's own fix is for the chapter to check. Another may have a page of its own.
    pages = pages_of(case)[: 1 if case.fixes[0] in (asked, given) else None]
    with pytest.raises(AssertionError):
        for page in pages:
            run(page)


@pytest.mark.slow
@pytest.mark.parametrize("asked", ["bug", "fix"])
@pytest.mark.parametrize("name", [case.name for case in CASES if case.only_models])
def test_where_cpp_leads_it_fails_when_only_that_is_swapped(name, asked, run, nvcc, monkeypatch):
    case, staged = load_case(name), toolkit.staged
    bug, fix = (unmarked(case.cpp.source(variant)) for variant in (SHIPPED, case.fixes[0]))
    swap = {bug: fix} if asked == "bug" else {fix: bug}
    monkeypatch.setattr(toolkit, "staged", lambda file, text: staged(file, swap.get(text, text)))
    with pytest.raises(AssertionError):
        run(pages_of(case)[0])


@pytest.mark.sweep(6)
@pytest.mark.slow
@pytest.mark.parametrize(
    "page",
    dict.fromkeys(page for case in CASES for page in pages_of(case)),
    ids=lambda page: page.stem,
)
def test_it_runs_with_stale_recordings_and_says_so(page, run, monkeypatch):
    for recorded in (Subject, Study):
        monkeypatch.setattr(recorded, "digest", "of other code")
    text = "".join(
        getattr(value, method)()
        for value in run(page)
        for method in ("_repr_html_", "_repr_markdown_")
        if hasattr(value, method)
    )
    assert ", recorded 20" not in text
    assert "no current GPU recording" in text or page.stem not in case_names()
