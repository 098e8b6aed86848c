"""The prefix sum with eight threads in warps of four, which is small enough to draw whole."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from casebook.book.draw import figures
from casebook.book.draw.scene import Arrow, Box, Diagram
from casebook.report.markup import Html

WARP = 4  # and the buffer's slots, as in the kernel
RESIDUALS = (9, 7, 6, 4, 3, 2, 1, 0)
WEIGHTS = (3, 1, 2, 1, 2, 4, 1, 1)
THREADS = range(len(WEIGHTS))

_WHERE = "derived, with warps of 4"
_MINUS = "\N{MINUS SIGN}"
_WARPS = [Box(f"warp{w}", w * WARP, 0, f"warp {w}", "idle", width=WARP) for w in (0, 1)]


class Scan(NamedTuple):
    """What `total_before_me` is meant to compute, step by step, with a weight for each thread."""

    in_warp: np.ndarray
    slots: np.ndarray
    running: np.ndarray
    bases: np.ndarray


def scan(weights: Iterable[int] = WEIGHTS, warp: int = WARP) -> Scan:
    by_warp = np.reshape(list(weights), (-1, warp))
    in_warp = by_warp.cumsum(axis=1)
    slots = in_warp[:, -1].cumsum()
    running = in_warp + np.append(0, slots[:-1])[:, None]
    return Scan(in_warp.ravel(), slots, running.ravel(), (running - by_warp).ravel())


def _row(
    name: str, row: int, texts: Iterable[object], roles: dict[int, str] | None = None
) -> list[Box]:
    return [
        Box(f"{name}{at}", at, row, text, (roles or {}).get(at, "data"))
        for at, text in enumerate(texts)
    ]


def median() -> Html:
    running = scan().running
    half = running[-1] / 2
    at = int(np.argmax(running > half))
    diagram = Diagram(
        "A leaf of eight rows, sorted by residual",
        _row("residual", 0, RESIDUALS, {at: "focus"})
        + _row("weight", 1, WEIGHTS)
        + _row("running", 2, running, {at: "focus"}),
        [Arrow(f"weight{t}", f"running{t}") for t in THREADS],
        rows=["residual", "weight", "running"],
    )
    return figures.figure(
        [diagram],
        caption=f"Each running weight adds one row's weight to the running weight on its left. The "
        f"total is {running[-1]}, and the first to pass half of that is {running[at]}. So the "
        f"weighted median is that row's residual, {RESIDUALS[at]}.",
        alt=f"Eight residuals with their weights, and the running weights {running.tolist()}.",
        where="derived",
        legend={"focus": "the row of the median"},
    )


def how_it_works() -> Html:
    steps = scan()
    last_lanes, later = (WARP - 1, 2 * WARP - 1), THREADS[WARP:]
    slots = [
        Box(f"slot{w}", 2 * w, 3, f"slot {w}\n{steps.slots[w]}", "write", width=2)
        if w < len(steps.slots)
        else Box(f"slot{w}", 2 * w, 3, f"slot {w}", "idle", width=2)
        for w in range(WARP)
    ]
    diagram = Diagram(
        "Eight threads with one weight each, and a buffer of four slots",
        _WARPS
        + _row("weight", 1, WEIGHTS)
        + _row("sum", 2, steps.in_warp)
        + slots
        + _row("base", 4, steps.bases, dict.fromkeys(later, "read")),
        [Arrow(f"sum{t}", f"slot{t // WARP}", role="write") for t in last_lanes]
        + [Arrow("slot0", f"base{t}", role="read") for t in later],
        rows=["", "weight", "total in warp", "buffer", "base"],
    )
    first, second = (steps.in_warp[t] for t in last_lanes)
    return figures.figure(
        [diagram],
        caption=f"The two warps' totals are {first} and {second}, which the slots accumulate to "
        f"{first} and {first + second}. A thread's base is the sum of the lanes before it in its "
        f"own warp, plus, in warp 1, the {first} from slot 0.",
        alt="The last lane of each warp writes its warp's slot. Every thread of warp 1 then reads "
        f"slot 0. The bases are {steps.bases.tolist()}.",
        where=_WHERE,
        legend={"write": "a slot that is used", "read": "includes slot 0"},
    )


def fault_a() -> Html:
    threads = _row("thread", 0, THREADS)
    meant = Diagram(
        "Indexed by warp, as the helper does it",
        threads + _row("slot", 1, range(WARP), {0: "read"}),
        [Arrow(f"thread{t}", f"slot{t // WARP - 1}", role="read") for t in THREADS[WARP:]],
        rows=["thread", "slot"],
    )
    roles = {t: "wrong" if t < WARP else "fault" for t in THREADS}
    shipped = Diagram(
        "Indexed by thread, as the kernel then does it",
        threads + _row("slot", 1, THREADS, roles),
        [Arrow(f"thread{t}", f"slot{t}", role=roles[t]) for t in THREADS],
        rows=["thread", "slot"],
    )
    return figures.figure(
        [meant, shipped],
        caption="Eight threads in two warps, and four slots. Above, warp 1 reads the slot of warp "
        "0, which has no earlier warp and needs no slot. Below, threads 0 to 3 find a slot that "
        "does not hold their base, and threads 4 to 7 read slots that do not exist.",
        alt="Above, threads 4 to 7 all read slot 0. Below, each thread reads the slot of its own "
        "number, and slots 4 to 7 lie past the end of the buffer.",
        where=_WHERE,
        legend={"wrong": "in the buffer, but not a base", "fault": "past the end of the buffer"},
    )


def hand_over() -> Html:
    steps = scan()
    diagram = Diagram(
        "Each thread's base is the running total of the thread before it",
        _WARPS + _row("running", 1, steps.running) + _row("base", 2, steps.bases, {WARP: "focus"}),
        [
            Arrow(f"running{t - 1}", f"base{t}", role="read" if t % WARP else "focus")
            for t in THREADS[1:]
        ],
        rows=["", "running", "base"],
    )
    return figures.figure(
        [diagram],
        caption=f"One shuffle carries all the totals but one. The {steps.bases[WARP]} has to cross "
        "from warp 0 to warp 1, and a shuffle cannot take it there.",
        alt="Seven arrows, each from a thread's running total to the next thread's base. The one "
        "from thread 3 to thread 4 crosses between the warps.",
        where=_WHERE,
        legend={"focus": "comes from another warp"},
    )


def fault_c() -> Html:
    steps = scan()
    last_lanes = (WARP - 1, 2 * WARP - 1)
    roles = {-1: "fault", WARP - 1: "write"}
    slots = [
        Box(f"slot{s}", s + 3, 2, str(s).replace("-", _MINUS), roles.get(s, "idle"))
        for s in range(-1, WARP)
    ]
    bases = ["?" if t == WARP else base for t, base in enumerate(steps.bases)]
    diagram = Diagram(
        "The total is written to one slot, and read from another",
        _WARPS
        + _row("running", 1, steps.running)
        + slots
        + _row("base", 3, bases, {WARP: "wrong"}),
        [Arrow(f"running{t}", f"slot{t % WARP}", role="write") for t in last_lanes]
        + [Arrow("slot-1", f"base{WARP}", role="fault")],
        rows=["", "running", "slot", "base"],
    )
    return figures.figure(
        [diagram],
        caption=f"The last lane of both warps is lane 3, so both write slot 3. Thread 4 is lane 0, "
        f"so it reads slot {_MINUS}1, and the {steps.bases[WARP]} never reaches it. The other "
        "threads get their bases by the shuffle, and are right.",
        alt="Threads 3 and 7 both write slot 3. Thread 4 takes its base from slot minus 1, which "
        "is outside the buffer.",
        where=_WHERE,
        legend={"write": "written by both warps", "fault": "outside the buffer"},
    )
