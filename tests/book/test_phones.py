"""Every page on a small phone. A page that freezes fails on Playwright's time limit."""

import pytest

from casebook.book import contents, sources

PATH = [case.chapter for case in contents.path()]
FOLLOWING = dict(zip(PATH, [*PATH[1:], "check_your_kernel"], strict=True))
FIRST_SCREEN = 568  # the height of a small phone

# Only source code may scroll sideways, within its own box.
HIDDEN = """() => [document.documentElement, ...document.querySelectorAll(".bd-main *")]
  .filter((e) => e.clientWidth > 1 && e.scrollWidth > e.clientWidth + 1)
  .filter((e) => !e.parentElement || getComputedStyle(e).overflowX !== "visible")
  .filter((e) => !e.matches(".cb-listing, select, div:not(.highlight-sh) > .highlight > pre"))
  .map((e) => `${e.tagName}.${e.className}: ${e.innerText.slice(0, 80)}`)"""

BROKEN_FLAGS = """() => {
  const broken = [], range = document.createRange();
  const texts = document.createTreeWalker(document.querySelector("article"), NodeFilter.SHOW_TEXT);
  while (texts.nextNode()) {
    for (const flag of texts.currentNode.data.matchAll(/(?<!\\S)--\\w[\\w-]*/g)) {
      range.setStart(texts.currentNode, flag.index);
      range.setEnd(texts.currentNode, flag.index + flag[0].length);
      if (new Set([...range.getClientRects()].map((box) => box.top)).size > 1) broken.push(flag[0]);
    }
  }
  return broken;
}"""


# Scripts lay a page out again in the frame after a change.
SETTLE = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"


def assert_fits(page):
    page.wait_for_function(SETTLE + ".then(() => true)")  # unlike evaluate, this has a time limit
    assert page.evaluate(f"[...({HIDDEN})(), ...({BROKEN_FLAGS})()]") == []


def assert_the_story_opens_on_the_first_screen_and_ends_on_the_path(page, chapter):
    opening = page.locator("article section section > p").first.bounding_box()
    assert opening["y"] < FIRST_SCREEN - 50
    assert page.locator(".cb-onward a").last.get_attribute("href") == f"{FOLLOWING[chapter]}.html"


@pytest.mark.sweep(20)
@pytest.mark.parametrize("page", sources.pages(sources.root()), ids=str)
def test_the_page_fits(page, html, open_page):
    shown = open_page(html / page.with_suffix(".html"), width=320)
    if page.parent.name == "chapters" and page.stem in PATH:
        assert_the_story_opens_on_the_first_screen_and_ends_on_the_path(shown, page.stem)
    assert_fits(shown)
    shown.set_viewport_size({"width": 360, "height": 900})
    assert_fits(shown)
    shown.eval_on_selector_all("article details", "all => all.forEach(one => one.open = true)")
    for width in (360, 320):
        shown.set_viewport_size({"width": width, "height": 900})
        for preset in shown.locator(".cb-presets button").all():
            preset.click()
            assert_fits(shown)
        assert_fits(shown)
    # A wide layout runs other code, whose errors `open_page` also catches.
    shown.set_viewport_size({"width": 1200, "height": 900})
    shown.evaluate(SETTLE)
    assert shown.evaluate("document.documentElement.scrollWidth") <= 1200


def test_a_wide_table_is_stacked_under_its_headings_only_while_it_must_be(html, open_page):
    page = open_page(html / "chapters/check_your_kernel.html", width=320)
    table = page.locator("table.cb-table").last
    headings = table.locator("th").all_text_contents()
    labels = "all => all.map(e => JSON.parse(getComputedStyle(e, '::before').content))"
    assert table.locator("tbody tr").first.locator("td").evaluate_all(labels) == headings
    page.set_viewport_size({"width": 1280, "height": 900})
    table.locator("th").first.wait_for(state="visible")


def test_a_stacked_table_does_not_break_a_long_name(html, open_page):
    page = open_page(html / "chapters/unchecked_launch.html", width=320)
    lines = """cell => {
      const texts = document.createTreeWalker(cell, NodeFilter.SHOW_TEXT), range = new Range();
      while (texts.nextNode() && !texts.currentNode.data.includes("cudaError"));
      range.selectNodeContents(texts.currentNode);
      return new Set([...range.getClientRects()].map((box) => box.top)).size;
    }"""
    cell = page.locator("table.casebook-stacked td", has_text="cudaErrorInvalidDevice")
    assert cell.evaluate(lines) == 1
