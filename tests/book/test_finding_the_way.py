"""Where to start, what a chapter takes, and the path from the easiest to the hardest."""

import json
import re
from dataclasses import replace
from typing import get_args

from bs4 import BeautifulSoup
from nbformat import v4

from casebook.book import contents, sources
from casebook.book.case import Difficulty, Symptom, case_names, load_chapters
from casebook.book.draw import cards

PATH = contents.path()
SMALL_PHONE = {"width": 320, "height": 568}


def parsed(shown):
    return BeautifulSoup(shown.body, "html.parser")


def text_of(page):
    cells = json.loads((sources.root() / f"chapters/{page}.ipynb").read_bytes())["cells"]
    return "\n".join("".join(cell["source"]) for cell in cells)


def test_the_path_has_every_chapter_once_and_never_gets_easier():
    levels = [get_args(Difficulty).index(case.difficulty) for case in PATH]
    assert levels == sorted(levels)
    steps = [case.chapter for case in PATH]
    for name in case_names():
        story = [case.chapter for case in load_chapters(name)]
        assert [step for step in steps if step in story] == story


def test_each_chapter_leads_to_the_next_step():
    for case, following in zip(PATH, [*PATH[1:], None], strict=True):
        links = [link["href"] for link in parsed(cards.onward(case)).select("a.cb-tile")]
        assert links == ([f"{following.chapter}.ipynb"] if following else [])
    listed = [link["href"] for link in parsed(cards.path()).select("a")]
    assert listed == [f"{case.chapter}.ipynb" for case in PATH]


def test_each_chapter_has_a_tile_a_card_and_a_place_in_the_checklist():
    tiles, checklist = (parsed(draw(contents.parts())) for draw in (cards.gallery, cards.checklist))
    for case in PATH:
        link = f'a[href="{case.chapter}.ipynb"]'
        effort = f"{case.difficulty.capitalize()} \N{MIDDLE DOT} {contents.minutes(case)} min"
        assert effort in tiles.select_one(link).text and effort in parsed(cards.card(case)).text
        assert checklist.select(link) and text_of(case.chapter).startswith(f"# {case.title}\n")
    assert "lost_warp_total" in [case.chapter for case in PATH]


def test_the_reading_time_follows_the_words_and_figures(tmp_path, monkeypatch):
    cells = [
        v4.new_markdown_cell("[word](a_link) " * 600 + '<a class="no words">'),
        v4.new_code_cell("%%casebook --n 1\nprint()"),
        *[v4.new_code_cell("assert run\nfigure(run)") for _ in range(8)],
        v4.new_code_cell("assert shows_nothing"),
    ]
    (tmp_path / "chapters").mkdir()
    (tmp_path / f"chapters/{PATH[0].chapter}.ipynb").write_text(json.dumps({"cells": cells}))
    monkeypatch.setattr(sources, "root", lambda: tmp_path)
    assert contents.minutes(PATH[0]) == 3 + 1 + 2


def test_a_cases_text_stays_text():
    fields = ("title", "summary", "project", "function", "file", "affected", "status")
    case = replace(PATH[0], **dict.fromkeys(fields, "<i>T</i>"), links={"<i>": '"><i>'})
    for shown in (cards.card(case), cards.gallery({"<i>": [case]})):
        assert "<i>T</i>" in parsed(shown).text and not parsed(shown).select("i")


def test_every_symptom_has_a_section_with_leads():
    shown = re.findall(r'cards\.leads\(cases\(\), "(.*)"\)', text_of("symptoms"))
    assert sorted(shown) == sorted(get_args(Symptom))
    assert all(parsed(cards.leads(PATH, symptom)).select("tbody tr") for symptom in shown)


def test_the_first_screen_says_where_to_start_and_next_is_the_primer(html, open_page):
    page = open_page(html / "chapters/index.html", width=SMALL_PHONE["width"])
    links = page.get_by_role("navigation", name="Where to start").get_by_role("link").all()
    assert [link.get_attribute("href") for link in links] == [
        f"{name}.html" for name in ("primer", PATH[0].chapter, "symptoms")
    ]
    box = links[-1].bounding_box()
    assert box["y"] + box["height"] <= SMALL_PHONE["height"]
    assert page.locator("a.right-next").get_attribute("href") == "primer.html"
