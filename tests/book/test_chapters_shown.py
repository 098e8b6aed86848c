"""What a chapter shows in Jupyter, and what it keeps back on the site."""

import json
from urllib.parse import urlsplit

import pytest

from casebook.book import sources
from casebook.book.case import case_names, load_case

from .parsing import article_of, of_class, parsed

BOOK = sources.root()


@pytest.mark.parametrize("page", sources.notebooks(BOOK), ids=str)
def test_in_jupyter_every_link_of_an_output_leads_somewhere(page, execute, shared):
    assert execute(page) is None
    notebook = json.loads((shared / "executed" / page).read_bytes())
    outputs = [one.get("data", {}) for cell in notebook["cells"] for one in cell.get("outputs", ())]
    html = "".join("".join(output.get("text/html", "")) for output in outputs)
    shown = parsed(f"<body>{html}")
    for link in map(urlsplit, shown.xpath("//a/@href")):
        assert link.scheme or (BOOK / page.parent / link.path).is_file(), link
    assert not shown.xpath("//button"), "only a script that works there may make a button"


@pytest.mark.parametrize("name", case_names())
def test_the_story_leads_and_the_fault_is_kept_back(name, html):
    text = (html / f"chapters/{name}.html").read_text()
    article = article_of(text)
    assert len(article.find_class("casebook-checks")) == 1
    assert not article.xpath(f".//details{of_class('hide')}")
    assert article.find_class("cb-reports") and article.find_class("cb-reveal")
    assert load_case(name).kinds or "Run marks what the checker finds" not in text
    assert all(
        "FAULT" not in one.attrib["data-settings"] for one in article.iter("casebook-runner")
    )
    for hidden in [*article.iter("details", "style", "script"), *article.find_class("cell_input")]:
        hidden.drop_tree()
    (finding_it,) = next(article.iter("casebook-runner")).xpath("following::h2[1]")
    assert "FAULT" not in "".join(finding_it.xpath("preceding::text()"))
    assert not finding_it.xpath(f"(preceding::* | ancestor::*){of_class('cb-lit')}")


def test_the_reader_can_ask_for_the_faulty_line_and_for_the_checks(html, open_page):
    page = open_page(html / "chapters/half_precision_area.html", java_script_enabled=False)
    line, check = page.locator(".cb-faulty").first, page.locator(".tag_checking-code pre").first
    colour = "e => getComputedStyle(e).backgroundColor"
    assert line.evaluate(colour) == "rgba(0, 0, 0, 0)" and not check.is_visible()
    page.get_by_text("Show the faulty line").first.click()
    assert line.evaluate(colour) != "rgba(0, 0, 0, 0)"
    assert page.get_by_text("# FAULT").first.is_visible()
    page.get_by_role("checkbox", name="Show the code that checks this page").check()
    assert check.is_visible()
