from collections.abc import Sequence
from typing import NamedTuple

from casebook.book.bench import Bench
from casebook.book.case import wrong_items
from casebook.book.draw import figures, panels
from casebook.book.draw.explorer import Choice, Explorer, Toggle
from casebook.book.draw.scene import Arrow, Bar, Bars, Box, Cells, Diagram, Links, Panel, Scene
from casebook.cases.empty_bit_range import PATHS
from casebook.cases.empty_bit_range.reproducer import BITS
from casebook.model.run import Run
from casebook.report.markup import Html, plural

BUFFERS = ("input", "output", "temporary")
RANGES = ((0, 0), (4, 4), (0, 1), (4, 9), (4, 16))  # of bits: two empty, then 1, 2 and 3 passes
COPY = "copy_items"
MOVERS = ("sort_tile", "scatter", COPY)  # the kernels that move items


class Move(NamedTuple):
    """A pass, or the fix's copy."""

    kernel: str
    source: str
    target: str
    places: list[tuple[int, int]]  # each item's, before and after


def moves(run: Run) -> list[Move]:
    """Read from the trace, where the three buffers are the rows of `values`."""
    assert run.trace is not None
    n, found = run.parameters["n"], []
    for number, launch in enumerate(run.launches):
        if launch.kernel in MOVERS:
            reads, writes = (
                sorted(
                    run.trace.select("values", launch=number, operation=operation),
                    key=lambda access: (access.block, access.thread),
                )
                for operation in ("read", "write")
            )
            places = [(a.index % n, b.index % n) for a, b in zip(reads, writes, strict=True)]
            source, target = (BUFFERS[some[0].index // n] for some in (reads, writes))
            found.append(Move(launch.kernel, source, target, places))
    return found


def _moves(run: Run) -> list[Panel]:
    drawn: list[Panel] = []
    for number, (kernel, source, target, places) in enumerate(moves(run), 1):
        name = "The fix's copy" if kernel == COPY else f"Pass {number}"
        n = len(places)
        drawn += [
            Cells(f"{name}: from the {source} buffer", ["read"] * n, columns=64, ticks=False),
            Links([(before, after, "read") for before, after in places]),
            Cells(f"to the {target} buffer", ["write"] * n, columns=64, ticks=False),
        ]
    return drawn


def _result(run: Run) -> Cells:
    title = f"The caller reads the {BUFFERS[run.outputs['row']]} buffer"
    return panels.compare(
        title, run.outputs["got"], run.outputs["expected"], labels=False, columns=64
    )


def _launches(run: Run) -> Bars:
    bars = [
        Bar(
            one.kernel,
            one.grid[0],
            "fault" if one.error else "data",
            plural(one.grid[0], "block") + (": refused" if one.error else ""),
        )
        for one in run.launches
    ]
    return Bars("Launches, in order" if bars else "No launches", bars, maximum=8)


def how_it_works() -> Html:
    """A toy sort. The reproducer needs more than a tile of keys to make passes at all."""
    bits, keys = 3, [0b110, 0b011, 0b101, 0b000]
    boxes = [Box(f"0 {key}", at, 0, f"{key:03b}") for at, key in enumerate(keys)]
    arrows, rows = [], ["input"]
    for bit in range(bits):
        keys.sort(key=lambda key, bit=bit: key >> bit & 1)  # type: ignore[misc]
        target = "output" if (bits - bit) % 2 else "temporary"
        rows.append(f"pass {bit + 1}: {target}")
        for at, key in enumerate(keys):
            role = "b" if key >> bit & 1 else "a"
            boxes.append(Box(f"{bit + 1} {key}", at, bit + 1, f"{key:03b}", role))
            arrows.append(Arrow(f"{bit} {key}", f"{bit + 1} {key}", role=role))
    assert keys == sorted(keys)
    return figures.figure(
        [Diagram("Four keys, in binary, sorted one bit at a time", boxes, arrows, rows=rows)],
        caption="Pass 1 sorts by the rightmost bit, pass 2 by the middle one and pass 3 by the "
        "leftmost. Three is odd, so the first pass writes the output, and the last one does too.",
        alt="Three passes move four keys from the input to the output, to a temporary buffer, and "
        "to the output again, where they end up in order.",
        where="derived, with digits of one bit",
        legend={"a": "this pass's bit is 0", "b": "this pass's bit is 1"},
    )


def mechanism(runs: Sequence[Run]) -> Html:
    """A column for each run, which follows its items from buffer to buffer."""
    last = max(len(moves(run)) for run in runs) + 1
    boxes, arrows, columns = [], [], []
    for column, run in enumerate(runs):
        bits, wrong = run.parameters["end_bit"], bool(wrong_items(run))
        columns.append(f"{bits} bits: {plural(-(-bits // BITS), 'pass', 'passes')}")
        names = [f"{column} {step}" for step in range(len(moves(run)) + 1)]
        boxes.append(Box(names[0], column, 0, "input"))
        for step, move in enumerate(moves(run), 1):
            boxes.append(Box(names[step], column, step, move.target, "write"))
            label, role = ("runs anyway", "fault") if wrong else (f"pass {step}", "data")
            arrows.append(Arrow(names[step - 1], names[step], label, role))
        text = f"caller reads {BUFFERS[run.outputs['row']]}: {'unwritten' if wrong else 'sorted'}"
        boxes.append(Box(f"{column} result", column, last, text, "fault" if wrong else "right"))
        arrows += [] if wrong else [Arrow(names[-1], f"{column} result")]
    return figures.figure(
        [Diagram("Which buffers the items pass through", boxes, arrows, columns=columns)],
        caption="The multi-pass path, with time running down. Zero passes get the same plan as "
        "two, since both numbers are even, but only the first half of that plan is carried out.",
        alt="One pass goes from the input to the output. Two go through the temporary buffer. With "
        "zero, one pass runs anyway, into the temporary buffer, and nothing reaches the output.",
        where=runs[0],
    )


def _outcome(run: Run) -> str:
    made = moves(run)
    if wrong := len(wrong_items(run)):
        return (
            f"reports success, but {plural(wrong, 'value')} are wrong, because "
            f"the items were left in the {made[-1].target} buffer"
        )
    if not made:
        return "is right: nothing is launched, and the result is the input"
    if made[-1].kernel == COPY:
        return "is right: the fix copies the input to the output"
    return f"is right, after {plural(len(made), 'pass', 'passes')}"


def explorer(bench: Bench) -> Explorer:
    def scene(bits: tuple[int, int], path: str, overwrite: bool, fixed: bool) -> Scene:
        begin, end = bits
        run = bench.check(
            f"{'fixed' if fixed else 'shipped'}, {path}",
            begin_bit=begin,
            end_bit=end,
            overwrite=overwrite,
        )
        sorting = f"Sorting {PATHS[path]['n']} items on bits [{begin}, {end})"
        if run.found("invalid-launch"):
            refusal = "launches a grid of 0 blocks, which is refused, so the caller gets an error"
            return Scene(f"{sorting} {refusal}.", [_launches(run)])
        return Scene(f"{sorting} {_outcome(run)}.", [*_moves(run), _result(run), _launches(run)])

    empty = {"bits": (0, 0), "overwrite": False, "fixed": False}
    return Explorer(
        "Where does the result end up?",
        [
            Choice("bits", "Bits to sort", {(a, b): f"[{a}, {b})" for a, b in RANGES}),
            Choice("path", "Path", list(PATHS)),
            Choice("overwrite", "Call", {False: "copying", True: "double buffer"}),
            Toggle("fixed", "With the fix"),
        ],
        scene,
        opening={"path": "multi-pass", **empty},
        presets={
            "right by luck": empty | {"path": "single tile"},
            "silently wrong": empty | {"path": "multi-pass"},
            "invalid launch": empty | {"path": "onesweep"},
            "the fix": empty | {"path": "multi-pass", "fixed": True},
            "an ordinary sort": empty | {"path": "multi-pass", "bits": (4, 16)},
        },
        alt="One pass copies the input straight to the temporary buffer, and all of the output "
        "is wrong.",
        where=bench.check("shipped, multi-pass"),
    )
