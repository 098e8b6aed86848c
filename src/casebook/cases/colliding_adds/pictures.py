from collections import Counter
from dataclasses import replace
from itertools import groupby

from casebook.book.bench import Bench
from casebook.book.case import wrong_items
from casebook.book.draw import figures, panels, tables
from casebook.book.draw.explorer import Choice, Explorer
from casebook.book.draw.scene import Arrow, Box, Cells, Diagram, Scene, text_of
from casebook.cases.colliding_adds import MATRICES
from casebook.model.run import Run
from casebook.model.schedules import INTERLEAVINGS
from casebook.model.trace import Access
from casebook.report.markup import Html, plural

NAMES = {
    "report": "the report's",
    "canonical": "no duplicates",
    "neighbours": "duplicates in one warp",
    "far apart": "duplicates in three warps",
}
TURNS = {name: INTERLEAVINGS[name] for name in ("none", "lanes", "warps")}

# How many consecutive threads take a step together.
_TOGETHER = {"none": 1, "lanes": 32, "warps": 1024}
_COLUMNS_SHOWN = 6


def how_it_works(run: Run) -> Html:
    """Of the report's matrix."""
    assert run.trace is not None
    expected = run.outputs["expected"]
    values = {read.thread: bool(read.value) for read in run.trace.select("data")}
    cells = {
        store.thread: divmod(store.index, expected.shape[1])
        for store in run.trace.select("dense", operation="write")
    }
    boxes = []
    for row, count in sorted(Counter(row for row, _ in cells.values()).items()):
        first = min(entry for entry in cells if cells[entry][0] == row)
        boxes.append(Box(f"row {row}", first, 0, f"row {row}", width=count))
    for entry, (_, column) in cells.items():
        boxes.append(Box(f"column {entry}", entry, 1, column))
        boxes.append(Box(f"entry {entry}", entry, 2, str(values[entry])))
    start = 0
    for cell, count in sorted(Counter(cells.values()).items()):
        role = "focus" if count > 1 else "data"
        boxes.append(Box(str(cell), start, 3, f"{cell}\n{expected[cell]}", role, width=count))
        start += count
    arrows = [Arrow(f"entry {entry}", str(cell)) for entry, cell in cells.items()]
    return figures.figure(
        [
            Diagram(
                "Five entries. Thread 0 takes entry 0, and so on",
                boxes,
                arrows,
                columns=sorted(cells),
                rows=["indptr", "indices", "data", "dense"],
            )
        ],
        caption="The report's matrix. The bottom row shows each cell's row and column, and the "
        "value that it should end with. Entries 3 and 4 belong to the same cell.",
        alt="Five entries point to four cells. A False and a True both point to the last one.",
        where=run,
        legend={"focus": "a cell with two entries"},
    )


def lost_update(run: Run) -> Html:
    """The two threads that share the last cell of the report's matrix."""
    assert run.trace is not None
    got = run.outputs["got"]
    accesses = run.trace.select("dense", index=got.size - 1)
    assert [access.operation for access in accesses] == ["read", "read", "write", "write"]
    entries = {read.thread: bool(read.value) for read in run.trace.select("data")}
    reads, stores = (
        {a.thread: bool(a.value) for a in pair} for pair in (accesses[:2], accesses[2:])
    )
    first, second = sorted(reads)
    boxes = [
        Box("before", 1, 0, f"starts as {reads[first]}"),
        Box("after", 1, 4, f"ends as {got.flat[-1]}", "wrong"),
    ]
    arrows = []
    for column, thread in ((0, first), (2, second)):
        read, add, write = (f"{step} {thread}" for step in ("read", "add", "write"))
        stays = stores[thread] == got.flat[-1]
        boxes += [
            Box(read, column, 1, f"reads {reads[thread]}", "read"),
            Box(add, column, 2, f"adds its {entries[thread]}"),
            Box(write, column, 3, f"writes {stores[thread]}", "write"),
        ]
        arrows += [
            Arrow("before", read, role="read"),
            Arrow(read, add),
            Arrow(add, write),
            Arrow(write, "after", "stays" if stays else "lost", "write" if stays else "fault"),
        ]
    columns = [f"thread {first}", "their cell", f"thread {second}"]
    return figures.figure(
        [Diagram("Two threads add to one cell. Time runs down", boxes, arrows, columns)],
        caption="Both threads read the cell before either writes to it, so neither sees the "
        "other's entry.",
        alt="Threads 3 and 4 both read False. Thread 3 writes False and thread 4 writes True. "
        "The False stays, and the True is lost.",
        where=run,
    )


def _steps(accesses: list[Access], interleave: str) -> list[dict[int, Access]]:
    """What happened at each moment, by thread. Atomics on one cell go one after another."""

    def moment(access: Access) -> tuple[str, int]:
        together = 1 if access.operation == "atomic" else _TOGETHER[interleave]
        return access.operation, access.thread // together

    return [{a.thread: a for a in step} for _, step in groupby(accesses, moment)]


def explorer(bench: Bench) -> Explorer:
    def scene(variant: str, matrix: str, interleave: str) -> Scene:
        run = bench.check(variant=variant, matrix=matrix, interleave=interleave)
        assert run.trace is not None
        got, expected = run.outputs["got"], run.outputs["expected"]
        cell = (1, 1) if matrix == "report" else (0, 0)
        accesses = run.trace.select("dense", index=cell[0] * got.shape[1] + cell[1])
        steps = _steps(accesses, interleave)
        threads = sorted({access.thread for access in accesses})
        grid = [step.get(thread) for thread in threads for step in steps]
        timeline = Cells(
            f"What each thread reads from cell {cell} and writes to it. Time runs to the right",
            [access.operation if access else "idle" for access in grid],
            [got.dtype.type(access.value).item() if access else None for access in grid],
            columns=len(steps),
            rows=[f"thread {thread}" for thread in threads],
            ticks=False,
        )
        shown = slice(_COLUMNS_SHOWN)
        result = panels.compare(
            "The result" if got.shape[1] <= _COLUMNS_SHOWN else "The first columns of the result",
            got[:, shown],
            expected[:, shown],
            columns=min(got.shape[1], _COLUMNS_SHOWN),
        )
        ending = f"Cell {cell} ends as {text_of(got[cell].item())}"
        if got[cell] == expected[cell]:
            ending += ", which is right."
        else:
            winner = min(t for t, access in steps[-1].items() if access.value == got[cell])
            ending += f", not {text_of(expected[cell].item())}: only thread {winner}'s write stays."
        wrong = plural(len(wrong_items(run)), "cell is", "cells are")
        race = "The checker reports a race." if run.errors else "There is no race."
        return Scene(f"{ending} {wrong} wrong. {race}", [timeline, replace(result, ticks=False)])

    def shipped(matrix: str, interleave: str) -> dict[str, str]:
        return {"variant": "shipped", "matrix": matrix, "interleave": interleave}

    return Explorer(
        "Choose how the threads take turns",
        [
            Choice("variant", "Code", ("shipped", "fixed")),
            Choice("matrix", "Matrix", NAMES),
            Choice("interleave", "Turns", TURNS),
        ],
        scene,
        opening=shipped("report", "lanes"),
        presets={
            "the report": shipped("report", "lanes"),
            "right by luck": shipped("far apart", "lanes"),
            "lost between warps": shipped("far apart", "warps"),
        },
        alt="Threads 3 and 4 both read False. Then 3 writes False as 4 writes True. False stays.",
        where=bench.check("report"),
        caption="The report's matrix holds booleans, and the other three hold numbers.",
        legend={"idle": ""},
    )


def how_often(bench: Bench) -> object:
    rows = []
    for matrix in MATRICES:
        run = bench.hardware(f"shipped, {matrix}")
        if not isinstance(run, Run):
            return run
        wrong, answers, tried = (int(run.outputs[name]) for name in ("wrong", "answers", "tried"))
        rows.append([NAMES[matrix], tables.verdict(not wrong, f"{wrong:,}"), answers])
        where = run.where
    return tables.table(
        ["Matrix", "Wrong runs", "Different answers"],
        rows,
        caption=f"The shipped kernel, run {tried:,} times on each matrix.",
        where=where,
    )
