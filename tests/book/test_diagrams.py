"""A Diagram must come out readable with no tuning, at any width."""

import random
import re
from itertools import combinations

import pytest

from casebook.book.draw import figures, renderer
from casebook.book.draw.scene import Arrow, Bar, Bars, Box, Diagram
from casebook.report.roles import ROLES

WIDTHS = [260, figures.NARROW, figures.MIDDLE, figures.WIDE]
WORDS = ["a", "of", "the", "reads", "writes", "tile[0]", "=", "4,096", "counter", "barrier"]
SOME_ROLES = ["data", "read", "write", "fault", "right"]


def phrase(chance, most):
    return " ".join(chance.choices(WORDS, k=chance.randint(1, most)))


def some_arrows(chance, boxes, most, labelled):
    pairs = [chance.sample(boxes, 2) for _ in range(chance.randint(1, most))]
    return [
        Arrow(
            a.name,
            b.name,
            phrase(chance, 3) * (chance.random() < labelled),
            chance.choice(SOME_ROLES),
        )
        for a, b in pairs
    ]


def slots(chance):
    columns, rows = chance.randint(2, 8), chance.randint(2, 3)
    boxes = [
        Box(
            f"{column} {row}",
            column,
            row,
            chance.choice(["", 7, "t3", 128]),
            chance.choice(SOME_ROLES),
        )
        for column in range(columns)
        for row in range(rows)
    ]
    names = chance.choice([(), ["thread", "shared slot", "sum"][:rows]])
    return Diagram(phrase(chance, 12), boxes, some_arrows(chance, boxes, 10, 0.2), rows=names)


def actors(chance):
    columns, boxes = chance.randint(2, 3), []
    for row in range(chance.randint(2, 6)):
        if row > 1 and chance.random() < 0.2:
            boxes.append(Box(str(row), 0, row, phrase(chance, 4), "barrier", width=columns))
            continue
        for column in chance.sample(range(columns), chance.randint(1, columns)):
            role = chance.choice([*SOME_ROLES, "blank"])
            boxes.append(Box(f"{column} {row}", column, row, phrase(chance, 7), role))
    names = chance.choice([(), [phrase(chance, 3) for _ in range(columns)]])
    return Diagram(phrase(chance, 12), boxes, some_arrows(chance, boxes, 6, 0.6), columns=names)


def some_diagrams(seed, count=25):
    chance = random.Random(seed)
    return [make(chance) for _ in range(count) for make in (slots, actors)]


# The faults of each picture's arrows, and text that is partly in a box.
FAULTS = """() => [...document.querySelectorAll("svg")].flatMap((svg, number) => {
  const all = (selector) => [...svg.querySelectorAll(selector)], faults = [];
  const inside = ({ x, y }, box, by) =>
    x > box.x + by && x < box.x + box.width - by && y > box.y + by && y < box.y + box.height - by;
  const boxes = all("[data-box]:not([data-box=bar])").map((box) => box.getBBox()), tips = [];
  const width = svg.width.baseVal.value / svg.querySelector("g").getCTM().a;
  const frame = { x: 0, y: 0, width, height: Infinity };
  for (const arrow of all("[data-arrow]")) {
    for (let along = 0; along < arrow.getTotalLength(); along += 3) {
      const point = arrow.getPointAtLength(along);
      if (boxes.some((box) => inside(point, box, 2))) faults.push("an arrow runs through a box");
      if (!inside(point, frame, 0)) faults.push("an arrow is clipped");
    }
    const [x, y] = arrow.nextSibling.getAttribute("d").match(/[\\d.]+/g).map(Number);
    if (tips.some((tip) => Math.hypot(tip.x - x, tip.y - y) < 3)) faults.push("two tips meet");
    tips.push({ x, y });
  }
  for (const text of all("g text")) {
    const { x, y, width, height } = text.getBBox();
    const heights = [y + 2, y + height - 2];
    const corners = [x + 0.5, x + width - 0.5].flatMap((x) => heights.map((y) => ({ x, y })));
    for (const box of all("[data-box]")) {
      const count = corners.filter((corner) => inside(corner, box.getBBox(), 0)).length;
      if (count % 4) faults.push(`${text.textContent} crosses the edge of a box`);
    }
  }
  return [...new Set(faults)].map((fault) => `${number}: ${fault}`);
})"""


@pytest.mark.parametrize("width", WIDTHS)
def test_nothing_collides_or_is_clipped(width, misplaced, quick_renderer):
    pictures = [renderer.svg([diagram], width) for diagram in some_diagrams(width)]
    assert misplaced(pictures, FAULTS) == []


def letters(element):
    return element["text"].replace(" ", "") + "".join(map(letters, element["children"]))


@pytest.mark.parametrize("width", [260, figures.WIDE])
def test_every_text_is_drawn_in_the_diagram_itself(width, quick_renderer):
    for diagram in some_diagrams(1):
        (group,) = (
            part for part in renderer.picture([diagram], width)["children"] if part["tag"] == "g"
        )
        texts = [box.text for box in diagram.boxes] + [arrow.label for arrow in diagram.arrows]
        wanted = "".join([*diagram.columns, *diagram.rows, *texts]).replace(" ", "")
        assert letters(group) == wanted


def test_a_label_with_no_place_is_spelt_out_beneath():
    boxes = [Box("a", 0, 0, "first"), Box("b", 0, 1, "second")]
    picture = renderer.picture([Diagram("", boxes, [Arrow("a", "b", "w" * 80)])], 260)
    assert letters(picture).endswith("first\N{RIGHTWARDS ARROW}second:" + "w" * 80)


def test_arrows_of_two_colours_differ_in_shape_too():
    roles = [role for name, role in ROLES.items() if name != "blank"]
    for one, other in combinations(roles, 2):
        assert one.ink == other.ink or (one.dashes, one.head) != (other.dashes, other.head)


def test_a_label_widens_the_gap_that_its_arrow_crosses():
    for column in (1, 2):
        boxes = [Box("a", 0, 0, "one barrier"), Box("b", column, 0, "another")]
        picture = renderer.svg([Diagram("", boxes, [Arrow("b", "a", "releases")])], figures.NARROW)
        (path,) = re.findall(r'<path d="M([^"]+)"[^>]*data-arrow', picture)
        assert len({point.split()[1] for point in path.split("L")}) == 1


def test_the_legend_explains_what_has_a_meaning():
    boxes = [Box(role, at, 0, "", role) for at, role in enumerate(["data", "fault", "a", "b"])]
    diagram = Diagram("", boxes, [Arrow("a", "b", role="read"), Arrow("b", "a", role="write")])
    entries = renderer.legend([diagram], {"a": "a thread", "read": "a load"})
    assert [entry["meaning"] for entry in entries] == ["a load", "fault", "a thread"]


def test_the_legend_explains_the_bars_that_it_has_words_for():
    bars = Bars("", [Bar("one", 1, "a"), Bar("two", 2, "b"), Bar("three", 3, "fault")])
    entries = renderer.legend([bars], {"a": "early", "b": "late", "c": "not drawn"})
    assert [entry["meaning"] for entry in entries] == ["early", "late"]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Diagram("d", []), "has no boxes"),
        (lambda: Diagram("d", [Box("a", 0, 0), Box("a", 1, 0)]), "two boxes named 'a'"),
        (lambda: Diagram("d", [Box("a", 0, 0, width=2), Box("b", 1, 0)]), "both cover column 1"),
        (lambda: Diagram("d", [Box("a", 0, 0)], [Arrow("a", "b")]), "'b', which is no box"),
        (lambda: Diagram("d", [Box("a", 10**9, 0)]), "outside a diagram's grid"),
        (lambda: Box("a", 0.5, 0), "whole number"),
        (lambda: Box("a", 0, 0, height=0), "1 or more"),
        (lambda: Box("a", 0, 0, role="red"), "no role 'red'"),
        (lambda: Arrow("a", "a"), "the same box"),
    ],
)
def test_a_mistake_is_named(make, message):
    with pytest.raises(ValueError, match=message):
        make()
