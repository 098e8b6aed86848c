from dataclasses import replace
from functools import cache

import numpy as np

from casebook.book.bench import Bench
from casebook.book.draw import figures, panels, tables
from casebook.book.draw.explorer import Explorer, Number
from casebook.book.draw.scene import Cells, Level, Line, Marker, Plot, Scene, Span, Tag
from casebook.cases.non_monotonic_grid import CASE
from casebook.cases.non_monotonic_grid.arithmetic import MOST_ROWS, first_overflow, grid, grids
from casebook.model.run import Run
from casebook.report.markup import Html, plural

DERIVED = "derived from the launch rule"
RESERVED = 128  # int32 slots in the 512 bytes that a small allocation takes


def slack(run: Run) -> Html:
    """For a leaf of 159 rows, with buffers sized for 200."""
    line = CASE.line("FAULT left")
    blocks = panels.blocks(run, "lefts", line=line, columns=64)
    memory = panels.memory(run, "lefts", launch=0, line=line, slack=True, columns=64)
    return figures.figure(
        [
            replace(blocks, title="The 80 blocks of the leaf's launch"),
            replace(memory, title="The 51 slots of lefts, and the memory behind them"),
        ],
        caption="A leaf of 159 rows gets 80 blocks. The first 50 write to the buffer, and the last "
        "30 write into the slack behind it.",
        alt="Eighty blocks, of which 30 write past the buffer's 51 slots into unused space.",
        where=run,
        legend={"write": "a write in the buffer", "fault": "a write past it", "slack": "slack"},
    )


def packed(run: Run) -> Html:
    """Both buffers in one allocation: the slots that two different blocks write."""
    assert run.trace is not None
    half = run.trace.buffer("lefts", 0).size // 2
    memory = panels.memory(
        run,
        "lefts",
        launch=0,
        title="One allocation holds both buffers",
        columns=64,
        spans=[
            Span(0, half, "lefts"),
            Span(half, 2 * half, "rights"),
            Span(2 * half, 999, "past both"),
        ],
        role=lambda _, writes: "fault" if len(writes) > 1 else "write" if writes else None,
    )
    result = panels.compare(
        "The rows after the split",
        run.outputs["got"],
        run.outputs["expected"],
        labels=False,
        columns=64,
    )
    return figures.figure(
        [memory, result],
        caption="With no slack, the overflow of `lefts` lands on the counts in `rights`. The "
        "overflow of `rights` goes on past both buffers.",
        alt="Two buffers side by side. The first slots of the second are written twice, and most "
        "of the output is wrong.",
        where=run,
        legend={"fault": "written by two blocks", "write": "written once"},
    )


@cache
def _sawtooth() -> Line:
    steps = np.flatnonzero(np.diff(grids())[1:]) + 2
    rows = np.unique([50, *steps[steps > 50], MOST_ROWS])
    return Line(rows, grids()[rows], role="read", style="steps")


def _scene(dataset: int, leaf: int) -> Scene:
    """Both arguments are grids, since the picture depends on nothing else."""
    slots = dataset + 1
    roles = ["idle"] + ["write"] * min(leaf, dataset) + ["idle"] * max(dataset - leaf, 0)
    roles += ["fault"] * max(leaf - dataset, 0)
    spans = [Span(0, slots, plural(slots, "slot")), Span(slots, RESERVED, "slack")]
    buffer = Cells(
        "Each count buffer", roles + ["slack"] * (RESERVED - len(roles)), columns=64, spans=spans
    )
    plot = Plot(
        "Blocks launched for a split",
        [_sawtooth()],
        levels=[Level(dataset, "capacity", shade=True)],
        markers=[
            Marker("leaf", leaf, "leaf", "fault" if leaf > dataset else "right"),
            Marker("dataset", dataset, "dataset"),
        ],
        x_label="rows",
        y_label="blocks",
        log_x=True,
        y_range=(0, 105),
    )
    outcome = f"writes {plural(leaf - dataset, 'slot')} past the end" if leaf > dataset else "fits"
    return Scene(
        f"A dataset of {{dataset}} rows gets room for {plural(dataset, 'block')}. "
        f"A leaf of {{leaf}} rows launches {leaf}, and {outcome}.",
        [plot, buffer],
    )


def explorer(bench: Bench) -> Explorer:
    for rows in (100, 101, 160, 161, 321):  # the rule is the reproducer's, at each of its turns
        assert bench.check(dataset=rows, leaf=rows, trace=False).launches[0].grid[0] == grid(rows)
    return Explorer(
        "Can a smaller leaf need a larger buffer?",
        [
            Number("dataset", "Dataset rows", 50, MOST_ROWS, grid, log=True),
            Number("leaf", "Leaf rows", 50, MOST_ROWS, grid, log=True, at_most="dataset"),
        ],
        _scene,
        opening={"dataset": 200, "leaf": 159},
        presets={
            "the report": {"dataset": 200, "leaf": 159},
            "a size that hides it": {"dataset": 150, "leaf": 140},
            "the worst case": {"dataset": 161, "leaf": 160},
            "near the last drop": {"dataset": 50_000, "leaf": 40_000},
        },
        alt="A leaf of 159 rows lies above the capacity line of a dataset of 200, and writes 30 "
        "slots past the end of the buffer.",
        where=DERIVED,
        legend={"fault": "written past the end"},
    )


def splits(trained: dict[str, list[list[int]]], dataset: int) -> Html:
    def overflow(tree: list[int]) -> Tag:
        rows = first_overflow(dataset, [tree])
        return Tag(f"{rows} rows, {grid(rows)} blocks", "fault") if rows else Tag("none", "right")

    return tables.table(
        ["Tree", "First leaf to overflow", "Rows in the root"],
        [
            [f"{number}, {label}", overflow(tree), tree[0]]
            for label, trees in trained.items()
            for number, tree in enumerate(trees, 1)
        ],
        caption=f"The buffers have room for {grid(dataset)} blocks. The middle column is the first "
        "leaf of each tree whose split needs more.",
        where="LightGBM on the CPU; blocks derived",
    )
