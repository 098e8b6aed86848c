import numpy as np

from casebook.book.bench import Bench
from casebook.book.case import wrong_items
from casebook.book.draw import figures, tables
from casebook.book.draw.explorer import Choice, Explorer, Slider
from casebook.book.draw.scene import (
    Arrow,
    Box,
    Cells,
    Diagram,
    Level,
    Line,
    Marker,
    Plot,
    Scene,
    Table,
    Tag,
)
from casebook.cases.half_precision_area import EDGES, twins
from casebook.model.run import Run
from casebook.report.markup import Html

LARGEST = float(np.finfo(np.float16).max)
SIDES = sorted({*range(100, 301, 20), *EDGES})


def spelt(value: float) -> str:
    return "NaN" if np.isnan(value) else f"{value:,g}"


def two_boxes(run: Run) -> Html:
    """`run` has two squares of side 3, one pixel apart."""
    side, shift = run.parameters["width"], run.parameters["shift"]
    row = ["a"] * shift + ["focus"] * (side - shift) + ["b"] * shift
    shared, covered = side * row.count("focus"), side * len(row)
    assert run.outputs["ratio"] == shared / covered
    return figures.figure(
        [Cells("Two boxes, one pixel apart", row * side, columns=len(row), ticks=False)],
        caption=f"Each cell is a pixel. The boxes share {shared} pixels and cover {covered} "
        f"between them, so their overlap is {shared / covered:g}.",
        alt="Two squares of three by three pixels, which share their two middle columns.",
        where=run,
        legend={"a": "only in the first box", "focus": "in both", "b": "only in the second"},
    )


def how_it_works(run: Run) -> Html:
    assert run.trace is not None
    count = len(run.outputs["got"])
    ratios = {access.index: access.value.real for access in run.trace.select("ratios")}
    cells = [ratios.get(index) for index in range(count * count)]
    kept = run.outputs["got"]
    return figures.figure(
        [
            Cells(
                "Each thread's overlaps with the later boxes",
                ["blank" if cell is None else "focus" if cell > 0.2 else "data" for cell in cells],
                [None if cell is None else f"{cell:.2f}" for cell in cells],
                columns=count,
                rows=[f"box {box}" for box in range(count)],
            ),
            Cells(
                "The boxes that are kept",
                ["right" if one else "idle" for one in kept],
                range(count),
                ticks=False,
            ),
        ],
        caption="Five squares of side 100, each 30 pixels to the right of the last. Box 0 removes "
        "boxes 1 and 2. Its overlap with box 3 is under 0.2, so box 3 stays, and removes box 4.",
        alt="A triangle of overlaps. Each box overlaps the next two. Boxes 0 and 3 are kept.",
        where=run,
        legend={"focus": "over 0.2", "data": "not over 0.2", "right": "kept", "idle": "removed"},
    )


def _steps(width: int, height: int, dtype: type[np.floating]) -> dict[str, float]:
    """For a box and its copy. The trace has no registers, so numpy repeats the arithmetic."""
    with np.errstate(over="ignore", invalid="ignore"):
        area = dtype(width) * dtype(height)
        covered = area + area - area
        steps = {"one area": area, "sum of both areas": area + area, "covered": covered}
        return {name: float(value) for name, value in {**steps, "overlap": area / covered}.items()}


def mechanism(bench: Bench, side: int) -> Html:
    """One square and its copy, step by step, in each type."""
    boxes, arrows = [], []
    types: tuple[type[np.floating], ...] = (np.float32, np.float16)
    for column, dtype in enumerate(types):
        run = bench.check(trace=False, dtype=dtype.__name__, **twins(side))
        area, _, covered, ratio = _steps(side, side, dtype).values()
        assert np.array_equal(run.outputs["ratio"], ratio, equal_nan=True)
        one, kept = spelt(area), bool(run.outputs["got"][1])
        steps = [
            (f"{side} by {side}", "data"),
            (f"{side} \N{MULTIPLICATION SIGN} {side}\n= {one}", "fault" if kept else "data"),
            (f"{one} + {one} \N{MINUS SIGN} {one}\n= {spelt(covered)}", "data"),
            (f"{one} / {spelt(covered)}\n= {spelt(ratio)}", "data"),
            ("no: the copy stays", "wrong") if kept else ("yes: the copy goes", "right"),
        ]
        boxes += [Box(f"{column}.{row}", column, row, *step) for row, step in enumerate(steps)]
        arrows += [Arrow(f"{column}.{row}", f"{column}.{row + 1}") for row in range(len(steps) - 1)]
    rows = ["box", "area", "covered", "overlap", "over 0.2?"]
    return figures.figure(
        [Diagram("A box and its exact copy", boxes, arrows, ["in float32", "in float16"], rows)],
        caption="The same steps in both types, where inf is infinity. The last two rows come from "
        "the kernel, and we worked out the rows above them with numpy.",
        alt=f"In float32 a square of side {side} overlaps its copy by 1, and the copy is removed. "
        "In float16 its area is infinite, the overlap is NaN, and the copy stays.",
        where=run,
        legend={"fault": "overflows"},
    )


def explorer(bench: Bench) -> Explorer:
    sides = np.arange(SIDES[0], SIDES[-1] + 1, 10, dtype=np.int32)
    lines = [
        Line(sides, sides**2, "one area", "a"),
        Line(sides, 2 * sides**2, "the sum of two", "b"),
    ]

    def scene(variant: str, side: int) -> Scene:
        run = bench.check(variant=variant, trace=False, **twins(side))
        steps = _steps(side, side, np.float16 if variant == "shipped" else np.float32)
        ratio = float(run.outputs["ratio"])
        assert np.array_equal(ratio, steps["overlap"], equal_nan=True)
        if not wrong_items(run):
            sentence = "Everything fits. The overlap is 1, and the duplicate is removed."
        elif np.isnan(ratio):
            sentence = "The area is infinite, so the overlap is NaN, and the duplicate stays."
        else:
            sentence = "The areas add up to infinity, so the overlap is 0, and the duplicate stays."
        true = _steps(side, side, np.float64)
        rows = [
            [
                name,
                Tag(spelt(value), "right" if np.isclose(value, true[name], 1e-3) else "wrong"),
                spelt(true[name]),
            ]
            for name, value in steps.items()
        ]
        plot = Plot(
            "Areas, and where float16 ends",
            lines,
            [Level(LARGEST, f"{LARGEST:,.0f}", shade=variant == "shipped")],
            [Marker(side, side**2), Marker(side, 2 * side**2)],
            x_label="side, in pixels",
        )
        return Scene(sentence, [Table("", ["Step", "Computed", "True"], rows), plot])

    return Explorer(
        "How large can a square be, and still match itself?",
        [
            Choice("variant", "Code", {"shipped": "as shipped", "fixed": "with the fix"}),
            Slider("side", "Side", SIDES),
        ],
        scene,
        opening={"variant": "shipped", "side": 181},
        presets={
            "the last that works": {"variant": "shipped", "side": 180},
            "the sum overflows": {"variant": "shipped", "side": 181},
            "the area overflows": {"variant": "shipped", "side": 256},
        },
        alt="The sum of two areas passes 65,504 at a side of 181, and one area at 256.",
        where=bench.check("shipped, 181"),
        caption="The overlap comes from the kernel, and we worked out the steps before it with "
        "numpy. An area that is only rounded, and does not overflow, counts as right.",
    )


def edges(bench: Bench) -> Html:
    def overlap(run: Run) -> Tag:
        return tables.verdict(not wrong_items(run), spelt(float(run.outputs["ratio"])))

    rows = [
        [side, *(overlap(bench.check(f"{variant}, {side}")) for variant in ("shipped", "fixed"))]
        for side in EDGES
    ]
    return tables.table(
        ["Side", "Shipped", "Fixed"],
        rows,
        caption="A square's overlap with itself, which should be 1.",
        where=bench.check("fixed"),
    )
