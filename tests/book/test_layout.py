"""Where the renderer puts cells, bars and plots, and that a still figure is whole."""

import base64
import math
import random
import re

import pytest
from bs4 import BeautifulSoup
from lxml import etree

from casebook.book.draw import figures, renderer
from casebook.book.draw.explorer import Explorer, Toggle
from casebook.book.draw.scene import (
    Arrow,
    Bar,
    Bars,
    Box,
    Cells,
    Diagram,
    Level,
    Line,
    Links,
    Marker,
    Plot,
    Scene,
    Span,
    Table,
    Tag,
)

PHONE = 260  # what an explorer has of a 320 px screen
WARPS = ["warp 0", "warp 1"]


def drawn(panels, width, tag):
    return [part for part in renderer.picture(panels, width)["children"] if part["tag"] == tag]


def boxes(panels, width):
    """Each cell's x, y, width and height."""
    paths = [path["attributes"] for path in drawn(panels, width, "path")]
    data = "".join(path["d"] for path in paths if "data-role" in path)
    return [tuple(map(float, box)) for box in re.findall(r"M(\S+) ([^h]+)h([^v]+)v([^h]+)", data)]


def texts(panels, width):
    return [text["text"] for text in drawn(panels, width, "text")]


def lines(cells):
    return len({y for _, y, _, _ in cells})


@pytest.mark.parametrize("room", [40, PHONE, 305, 720])
def test_every_cell_has_its_own_place_inside_any_width(room, quick_renderer):
    for columns in [*range(1, 140, 9), 31, 32, 33, 65, 128, 139]:
        cells = boxes([Cells("", ["data"] * 140, columns=columns, ticks=False)], room)
        assert len(set(cells)) == 140
        assert max(x + width for x, _, width, _ in cells) <= room


def test_a_warp_stays_on_one_line_of_a_phone():
    assert lines(boxes([Cells("", ["read"] * 64, rows=WARPS)], PHONE)) == 2


def test_named_rows_wrap_together():
    panels = [Cells("", ["read"] * 64, ["x" * 3] * 64, rows=WARPS)]
    cells = boxes(panels, PHONE)
    assert lines(cells) > 2
    for (x, y, _, height), below in zip(cells[:32], cells[32:], strict=True):
        assert below[:2] == (x, y + height + 2)
    assert {"0", "8", "16", "24"} <= set(texts(panels, PHONE))


def test_linked_cells_never_wrap():
    cells = Cells("", ["read"] * 32, range(32), ticks=False)
    panels = [cells, Links([(0, 0, "read")]), cells]
    assert lines(boxes(panels, PHONE)) == 2
    labels = drawn(panels, PHONE, "text")
    assert len(labels) == 64 and all("rotate" in t["attributes"]["transform"] for t in labels)


def test_a_link_points_at_the_cell_below():
    cells = Cells("", ["idle"] * 4)
    panels = [cells, Links([(0, 2, "write")]), cells]
    x, y, width, _ = boxes(panels, PHONE)[4 + 2]
    head = drawn(panels, PHONE, "path")[-1]["attributes"]["d"]
    assert head.startswith(f"M{x + width / 2:g} {y:g}l") and head.endswith("z")


def test_a_row_that_wraps_is_numbered():
    panels = [Cells("", ["read"] * 64, columns=64, ticks=False)]
    assert texts(panels, PHONE) and not texts(panels, 720)


def test_a_plot_leaves_a_gap_for_a_value_that_is_not_finite():
    plot = Plot("", [Line(range(5), [1, 2, math.nan, 4, 5000])])
    line = drawn([plot], 720, "path")[-1]["attributes"]["d"]
    assert re.sub(r"[^A-Za-z]", "", line) == "MLML"
    assert "4,000" in texts([plot], 720)


def some_cells(choose):
    count, columns = choose([1, 5, 32, 33, 65, 130]), choose([3, 12, 32, 64, 65])
    first = choose([0, -3, 995])
    return Cells(
        " ".join(choose(["a", "well-kept", "threads", "x" * 60]) for _ in range(choose([0, 9]))),
        [choose(["read", "fault", "idle"]) for _ in range(count)],
        choose([(), [choose(["", 7, 1234]) for _ in range(count)]]),
        indices=choose([(), [None if at == 3 else first + at for at in range(count)]]),
        columns=columns,
        rows=choose([(), [f"warp {row}" for row in range(-(-count // columns))]]),
        spans=choose([(), [Span(-9, 2, "before"), Span(2, 40, "past the end")]]),
        ticks=choose([True, False]),
    )


def some_panels(choose):
    def words():
        return "some words " * choose([1, 3, 6])

    scale = choose([1e-6, 1, 1e7])
    x = [at * choose([1, 1000]) for at in range(9)]
    curves = [Line(x, [choose([1, 2, 9]) * scale for _ in x], words()) for _ in range(3)]
    marks = [Marker(choose(x), 5 * scale, "here")]
    bars = [Bar(words(), choose([0, 5, 70]), text=choose(["", words()])) for _ in range(2)]
    plot = Plot(words(), curves, [Level(3 * scale, "limit")], marks, words(), words())
    return [some_cells(choose), Bars("Bars", bars), plot]


@pytest.mark.parametrize("width", [PHONE, figures.NARROW, figures.WIDE])
def test_no_text_is_clipped_or_covers_another(width, misplaced, quick_renderer):
    choose = random.Random(width).choice
    assert misplaced([renderer.svg(some_panels(choose), width) for _ in range(15)]) == []


def test_a_browser_draws_what_the_build_does(open_page, tmp_path):
    diagram = Diagram("", [Box("a", 0, 0, "one"), Box("b", 1, 2, "two")], [Arrow("a", "b", "to")])
    panels = [*some_panels(random.Random(1).choice), diagram]
    explorer = Explorer("", [Toggle("on", "On")], lambda on: Scene("", panels), {"on": 0}, "a", "")
    file = tmp_path / "explorer.html"
    file.write_text(f'<meta charset="utf-8">{explorer._repr_html_()}', encoding="utf-8")
    live = open_page(file, width=500).locator("casebook-explorer svg")
    still = renderer.svg(panels, int(live.get_attribute("width")))

    def parts(svg):
        return [(e.tag, e.text, e.attrib) for e in etree.fromstring(svg).iterdescendants()]

    assert parts(live.evaluate("svg => new XMLSerializer().serializeToString(svg)")) == parts(still)


def test_text_stays_text():
    text = "<b>&'\"</b>"
    panels = [
        Diagram(text, [Box("a", 0, 0, text, "a")]),
        Table(text, [text], [[text], [Tag(text, "fault")]]),
    ]
    shown = figures.figure(panels, caption=text, alt=text, where=text, legend={"a": text})
    page = BeautifulSoup(shown.body, "html.parser")
    assert not page.b and page.get_text().count(text) == 7
    picture = page.select_one("img.cb-picture")
    svg = etree.fromstring(base64.b64decode(picture["src"].partition(",")[2]))
    assert picture["alt"] == text and list(svg.itertext()) == [text, text]
