"""Where cells go, and that the browser puts them where matplotlib does."""

import random
import re
from dataclasses import asdict

import pytest
from matplotlib.collections import PolyCollection

from casebook.book.draw.layout import place
from casebook.book.draw.painter import paint
from casebook.book.draw.scene import Bar, Bars, Cells, Links, Span
from casebook.report.markup import asset, roles_for_scripts

PHONE = 260  # what an explorer has of a 320 px screen
WARPS = ["warp 0", "warp 1"]

DRAW = """([width, roles, panels]) => {
  const make = (tag) => document.createElement(tag), widget = make("casebook-explorer");
  Object.assign(widget, { width, roles, sentence: make("p"), stage: make("div"), updates: [] });
  Object.assign(widget, { data: { controls: [], scenes: [0] }, unpack: () => ["", panels, []] });
  widget.draw();
  const all = (selector) => [...widget.stage.querySelectorAll(selector)];
  const drop = (text) => (text.hasAttribute("transform") ? 0 : 3.5);
  return [
    all("text").map((t) => [t.textContent, +t.getAttribute("x"), t.getAttribute("y") - drop(t)]),
    all("[data-role]").map((path) => path.getAttribute("d")).join(""),
  ];
}"""


def lines(placed):
    return len({y for _, y in placed.corners.values()})


def test_every_cell_has_its_own_place_inside_any_width():
    for columns in range(1, 140):
        for room in (40, PHONE, 305, 720):
            placed = place(Cells("", ["read"] * 140, columns=columns), room, 0)
            assert len(set(placed.corners.values())) == 140
            assert max(x for x, _ in placed.corners.values()) + placed.width <= room


def test_a_warp_stays_on_one_line_of_a_phone():
    assert lines(place(Cells("", ["read"] * 64, rows=WARPS), PHONE, 0)) == 2


def test_named_rows_wrap_together():
    placed = place(Cells("", ["read"] * 64, range(64), rows=WARPS), PHONE, 0)
    assert lines(placed) > 2
    for lane in range(32):
        (x, y), below = placed.corners[lane], placed.corners[32 + lane]
        assert below == (x, y + placed.height)
    assert {"0", "8", "16", "24"} <= {tick for _, _, tick in placed.ticks}


def test_linked_cells_never_wrap():
    placed = place(Cells("", ["read"] * 32, range(32)), PHONE, 0, linked=True)
    assert lines(placed) == 1 and placed.turned


def test_a_row_that_wraps_is_numbered():
    cells = Cells("", ["read"] * 64, columns=64, ticks=False)
    assert place(cells, PHONE, 0).ticks and not place(cells, 720, 0).ticks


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


def in_order(items):
    return sorted(
        tuple(round(v + 1e-6, 2) if isinstance(v, float) else v for v in i) for i in items
    )


@pytest.mark.parametrize("width", [PHONE, 305, 340, 720])
def test_the_browser_draws_what_matplotlib_does(width, open_page, tmp_path):
    file = tmp_path / "scene.html"
    file.write_text(f"<script>{asset('book/draw/explorer.bundle.js')}</script>")
    page, choose = open_page(file), random.Random(width).choice
    roles = {role["name"]: role for role in roles_for_scripts()}
    for _ in range(25):
        bars = Bars("Bars", [Bar("x" * choose([3, 30]), choose([0, 5, 70])) for _ in range(2)])
        links = choose([[], [Links([(0, 0, "read")])]])
        panels = [some_cells(choose), *links, some_cells(choose), bars]
        plain = [{"type": type(panel).__name__, **asdict(panel)} for panel in panels]
        texts, path = page.evaluate(DRAW, [width, roles, plain])
        (axes,) = paint(panels, width).axes
        assert in_order((text, float(x), float(y)) for text, x, y in texts) == in_order(
            (t.get_text(), *map(float, t.get_position())) for t in axes.texts if t.get_text()
        )
        assert in_order(
            map(float, box) for box in re.findall(r"M(\S+) ([^h]+)h([^v]+)v([^h]+)", path)
        ) == in_order(
            map(float, outline.get_extents().bounds)
            for boxes in axes.collections
            if isinstance(boxes, PolyCollection)
            for outline in boxes.get_paths()
        )
