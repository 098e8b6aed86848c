"""What a chapter shows in Jupyter, and what it keeps back on the site."""

import json
from urllib.parse import urlsplit

import pytest
from bs4 import BeautifulSoup

from casebook.book import sources
from casebook.book.case import case_names, load_case

BOOK = sources.root()


@pytest.mark.parametrize("page", sources.notebooks(BOOK), ids=str)
def test_in_jupyter_every_link_of_an_output_leads_somewhere(page, execute, shared):
    assert execute(page) is None
    notebook = json.loads((shared / "executed" / page).read_bytes())
    outputs = [one.get("data", {}) for cell in notebook["cells"] for one in cell.get("outputs", ())]
    html = "".join("".join(output.get("text/html", "")) for output in outputs)
    parsed = BeautifulSoup(html, "lxml")
    for link in (urlsplit(a["href"]) for a in parsed.select("a[href]")):
        assert link.scheme or (BOOK / page.parent / link.path).is_file(), link
    assert not parsed.select("button"), "only a script that works there may make a button"


@pytest.mark.parametrize("name", case_names())
def test_the_story_leads_and_the_fault_is_kept_back(name, html):
    text = (html / f"chapters/{name}.html").read_text()
    article = BeautifulSoup(text, "lxml").select_one("article.bd-article")
    assert len(article.select(".casebook-checks")) == 1 and not article.select("details.hide")
    assert article.select(".cb-reports") and article.select(".cb-reveal")
    assert load_case(name).kinds or "Run marks what the checker finds" not in text
    assert all("FAULT" not in one["data-settings"] for one in article.select("casebook-runner"))
    for hidden in article.select("details, .cell_input, style, script"):
        hidden.extract()
    finding_it = article.select_one("casebook-runner").find_next("h2")
    assert "FAULT" not in "".join(finding_it.find_all_previous(string=True))
    assert not finding_it.find_previous(class_="cb-lit")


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
