"""Every notebook through papermill, and then the site that they make, in a browser."""

import importlib
import json
import re
from collections import Counter
from urllib.parse import unquote, urljoin, urlsplit

import pytest

from casebook.book import sources
from casebook.book.bench import Bench
from casebook.book.case import case_names
from casebook.book.draw.explorer import Number, Slider, Toggle
from casebook.book.draw.scene import Cells

from .parsing import of_class, parsed

BOOK = sources.root()


@pytest.mark.parametrize("page", sources.notebooks(BOOK), ids=str)
def test_the_notebook_runs(page, execute):
    cells = json.loads((BOOK / page).read_text())["cells"]
    assert not any(cell.get("outputs") for cell in cells), "outputs are not committed"
    (parameters,) = (cell for cell in cells if "parameters" in cell["metadata"].get("tags", ()))
    assert parameters["source"][0].startswith('backend = "auto"')
    failure = execute(page)
    assert failure is None, str(failure)


@pytest.mark.parametrize("page", sources.pages(BOOK), ids=str)
def test_the_page_is_whole(page, html):
    """test_phones.py loads it, and fails on any error or outside request."""
    file = html / page.with_suffix(".html")
    text = file.read_text()
    assert file.stat().st_size < 1_500_000 and str(BOOK) not in text
    parts = parsed(text)
    assert all(image.get("alt") for image in parts.xpath(f"//img{of_class('cb-picture')}"))
    links = {urlsplit(urljoin(file.as_uri(), href)) for href in set(parts.xpath("//a/@href"))}
    assert links
    for link in (link for link in links if link.scheme == "file"):
        assert (target := html / unquote(link.path)).is_file(), link
        assert not link.fragment or f'id="{link.fragment}"'.encode() in target.read_bytes(), link


def operate(widget, control, value):
    """By keyboard alone."""
    row = widget.get_by_role("group", name=control.label, exact=True)
    if isinstance(control, Number):
        row.get_by_role("spinbutton").fill(str(value))
        row.get_by_role("spinbutton").press("Enter")
    elif isinstance(control, Slider):
        last = value == control.values[-1]
        for key in ["End"] if last else ["Home", *["ArrowRight"] * control.values.index(value)]:
            row.get_by_role("slider").press(key)
    elif isinstance(control, Toggle):
        if row.get_by_role("checkbox").is_checked() != value:
            row.get_by_role("checkbox").press("Space")
    else:
        row.get_by_role("button", name=control.text(value), exact=True).press("Enter")


@pytest.mark.sweep(5)
@pytest.mark.parametrize("name", case_names())
def test_the_explorer_shows_what_python_computed(name, html, open_page):
    explorer = importlib.import_module(f"casebook.cases.{name}.pictures").explorer(
        Bench(name, "cpu")
    )
    widget = open_page(html / f"chapters/{name}.html").locator("casebook-explorer")
    state, sentences = dict(explorer.opening), set()

    def compare():
        scene = explorer.at(**state)
        sentences.add(scene.sentence)
        assert widget.locator(".cb-sentence").inner_text() == scene.sentence.replace("`", "")
        expected = Counter(role for p in scene.panels if isinstance(p, Cells) for role in p.roles)
        expected += Counter(bar.role for p in scene.panels for bar in getattr(p, "bars", ()))
        del expected["blank"]
        drawn = Counter()
        for role, count in widget.locator("[data-role]").evaluate_all(
            "all => all.map(e => [e.dataset.role, +e.dataset.count])"
        ):
            drawn[role] += count
        assert drawn == expected

    compare()
    for label, preset in explorer.presets.items():
        widget.locator(".cb-presets").get_by_role("button", name=label, exact=True).click()
        state |= preset
        compare()
    for control in explorer.controls:
        values = control.values
        for value in (values[0], values[-1], values[min(len(values) // 2, 4)]):
            operate(widget, control, value)
            state[control.name] = value
            compare()
    assert len(sentences) > 1  # an explorer that asks yes or no has only two


def test_a_picture_remains_without_scripts(html, open_page):
    page = open_page(html / "chapters/index.html", java_script_enabled=False)
    assert page.locator("casebook-explorer img.cb-picture").is_visible()


def test_the_menu_opens_on_a_phone(html, open_page):
    page = open_page(html / "chapters/index.html", width=375)
    page.locator(".primary-toggle:visible").first.click()
    page.get_by_role("link", name="Set up", exact=True).first.click()
    page.wait_for_url("**/setup.html")


def test_outputs_stay_legible_in_the_dark(html, open_page):
    page = open_page(html / "chapters/index.html", color_scheme="dark")
    style = page.locator(".cb").first.evaluate(
        "e => [getComputedStyle(e).color, getComputedStyle(e.parentElement).backgroundColor]"
    )
    assert min(map(int, re.findall(r"\d+", style[0]))) > 200 and style[1] == "rgba(0, 0, 0, 0)"
