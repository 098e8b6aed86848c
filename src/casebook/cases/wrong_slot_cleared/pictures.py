import math
from functools import partial

import numpy as np

from casebook.book.bench import Bench
from casebook.book.case import wrong_items
from casebook.book.draw import figures
from casebook.book.draw.explorer import Choice, Explorer, Slider
from casebook.book.draw.scene import Arrow, Box, Cells, Diagram, Line, Plot, Scene, text_of
from casebook.cases.wrong_slot_cleared import CASE, OTHER_COEFFICIENTS
from casebook.cases.wrong_slot_cleared.reproducer import COEFFICIENTS, DEGREE, KNOTS
from casebook.model.run import Run
from casebook.model.trace import Access
from casebook.report.markup import Html

SLOTS = 5  # of scratch for each thread
WEIGHTS = 3  # the first of them, which are `new`
LEFTOVERS = {"a million": 1e6, "NaN": math.nan}
ENDINGS = {"0, 0": [*OTHER_COEFFICIENTS[:-2], 0, 0], "3, 2": OTHER_COEFFICIENTS}
_LEGEND = {
    "a": "the point's span",
    "unwritten": "left behind",
    "fault": "left behind, and read",
    "focus": "cleared, as two knots are equal",
    "c": "made from what was left",
    "data": "",
}

# The latest write to each slot of `new`, or None if the thread has made none.
Level = list[Access | None]


def _points(run: Run) -> list[str]:
    assert run.trace is not None
    reads = sorted(run.trace.select("points"), key=lambda access: access.thread)
    points = [float(access.value.real) for access in reads]
    return [f"just {'above' if x > round(x) else 'below'} {round(x)}" for x in points]


def _knots(run: Run, thread: int) -> Cells:
    knots, span = run.outputs["knots"], run.outputs["spans"][thread]
    roles = ["a" if at in (span, span + 1) else "data" for at in range(len(knots))]
    return Cells("The knots", roles, knots, ticks=False)


def curve(bench: Bench) -> Html:
    start, end = KNOTS[DEGREE], KNOTS[-DEGREE - 1]
    xs = np.linspace(start, end, 10 * (end - start) + 1).round(1)
    # At the last knot itself, the spline has already dropped to 0.
    run = bench.check(variant="fixed", derivative=0, points=[*xs[:-1], end - 1e-10], trace=False)
    heights = run.outputs["got"]
    knots = np.isin(xs, KNOTS)
    lines = [
        Line(xs, heights, "curve", "a"),
        Line(xs[knots], heights[knots], "knots", "b", "points"),
    ]
    return figures.figure(
        [Plot("The test's spline", lines, x_label="position", y_label="height")],
        caption=f"The knots are {', '.join(map(str, KNOTS))}. The curve runs from {start} to "
        f"{end}, and the knots outside that range only help to shape it.",
        alt="A curve from 0 to 6, made of four pieces that meet at 1, 3 and 4, with a corner at 1.",
        where=run,
    )


def _levels(run: Run, thread: int) -> list[Level]:
    """`new` at the start, and as each level leaves it."""
    assert run.trace is not None
    copy = CASE.line("COPY")
    levels: list[Level] = []
    writes: Level = [None] * WEIGHTS
    for access in run.trace.select("scratch", thread=thread):
        slot = access.index % SLOTS
        if access.line == copy and slot == 0:
            levels.append(list(writes))
        elif access.operation == "write" and slot < WEIGHTS:
            writes[slot] = access
    return [*levels, writes]


def _roles(levels: list[Level]) -> list[str]:
    """From a run after NaN, which shows wherever the leftover has spread."""
    clearing = CASE.line("FAULT")  # the fix keeps its line
    roles = []
    for number, level in enumerate(levels):
        for slot, write in enumerate(level):
            if write is None:  # what follows level n reads slots 0 to n
                roles.append("fault" if slot <= number else "unwritten")
            elif math.isnan(write.value.real):
                roles.append("c")
            else:
                roles.append("focus" if write.line == clearing else "write")
    return roles


def _spelt(value: float) -> str:
    return "NaN" if math.isnan(value) else text_of(round(value, 6) + 0.0)


def _coefficients(run: Run, thread: int) -> list[float]:
    """The three that count at this thread's point."""
    every = run.parameters.get("coefficients", COEFFICIENTS)
    return list(every[: run.outputs["spans"][thread] + 1][-WEIGHTS:])


def _diagram(run: Run, thread: int, title: str, boxes: list[Box], arrows: list[Arrow]) -> Diagram:
    """The levels' boxes, named "level slot", and under them the sum that makes the answer."""
    wrong, answer = thread in wrong_items(run), _spelt(round(run.outputs["got"][thread], 2))
    for slot, coefficient in enumerate(_coefficients(run, thread)):
        boxes.append(Box(f"times {slot}", slot, 3, f"\N{MULTIPLICATION SIGN} {coefficient}"))
        arrows += [Arrow(f"2 {slot}", f"times {slot}"), Arrow(f"times {slot}", "answer")]
    boxes.append(Box("answer", 0, 4, answer, "wrong" if wrong else "right", width=WEIGHTS))
    columns = [f"new[{slot}]" for slot in range(WEIGHTS)]
    return Diagram(
        title, boxes, arrows, columns, ["at first", "level 1", "level 2", "times", "sum"]
    )


def how_it_works(run: Run) -> Html:
    boxes = [
        Box(f"{number} {slot}", slot, number, _spelt(round(write.value.real, 2)), "write")
        for number, level in enumerate(_levels(run, 0))
        for slot, write in enumerate(level)
        if write
    ]
    arrows = [
        Arrow(f"{number} {slot}", f"{number + 1} {share}")
        for number in range(DEGREE)
        for slot in range(number + 1)
        for share in (slot, slot + 1)
    ]
    (point,) = run.parameters["points"]
    return figures.figure(
        [_diagram(run, 0, f"The curve's height at position {point:g}", boxes, arrows)],
        caption="Each weight gives a share to the slot below it and a share to the next slot. The "
        "last level's weights, rounded here, multiply three of the coefficients.",
        alt="One weight becomes two, and then three. They multiply three coefficients, and the "
        "products add up to the height.",
        where=run,
    )


def mechanism(run: Run, thread: int) -> Html:
    """From a run after NaN, for a thread that takes the faulty line."""
    levels = _levels(run, thread)
    roles = _roles(levels)
    words = {"unwritten": "leftover NaN", "fault": "still NaN", "focus": "cleared"}
    boxes = []
    for at, write in enumerate(write for level in levels for write in level):
        number, slot = divmod(at, WEIGHTS)
        text = words.get(roles[at]) or (write and _spelt(write.value.real))
        boxes.append(Box(f"{number} {slot}", slot, number, text, roles[at]))
    missed = roles.index("fault") % WEIGHTS
    arrows = [Arrow(f"0 {missed}", f"1 {missed}", "not cleared", "fault")]
    arrows += [Arrow(f"1 {missed}", f"2 {share}", role="fault") for share in (missed, missed + 1)]
    title = f"The second derivative, at the point {_points(run)[thread]}"
    return figures.figure(
        [_diagram(run, thread, title, boxes, arrows)],
        caption="The scratch starts out full of NaN. Level 1 should clear `new[1]`, but clears "
        "`new[2]`. Level 2 splits the surviving NaN into two weights. The answer should be 0.",
        alt="Level 1 clears new[2] and leaves a NaN in new[1]. Level 2 spreads the NaN to new[1] "
        "and new[2], and the sum is NaN.",
        where=run,
        legend={role: _LEGEND[role] for role in ("unwritten", "fault", "c")},
    )


def explorer(bench: Bench) -> Explorer:
    def scene(variant: str, derivative: int, thread: int, leftover: str, ending: str) -> Scene:
        check = partial(bench.check, variant=variant, derivative=derivative)
        run = check(leftover=LEFTOVERS[leftover], coefficients=ENDINGS[ending])
        after_nan = check(leftover=math.nan, coefficients=ENDINGS[ending])
        roles = _roles(_levels(after_nan, thread))
        values = [
            write.value.real if write else LEFTOVERS[leftover]
            for level in _levels(run, thread)
            for write in level
        ]
        coefficients = _coefficients(run, thread)
        terms = [weight * c for weight, c in zip(values[-WEIGHTS:], coefficients, strict=True)]
        wrong = thread in wrong_items(run)
        spoilt = [wrong and role == "c" for role in roles[-WEIGHTS:]]
        working = Cells(
            "new[0], new[1] and new[2], each times its coefficient",
            [*roles, *["data"] * WEIGHTS, *("wrong" if bad else "right" for bad in spoilt)],
            [_spelt(value) for value in (*values, *coefficients, *terms)],
            columns=WEIGHTS,
            rows=["at first", "level 1", "level 2", "times", "equals"],
            ticks=False,
        )
        did = (
            f"reads {leftover} from `new[{roles.index('fault') % WEIGHTS}]`, which it never wrote"
            if "fault" in roles
            else "writes each slot before reading it"
        )
        return Scene(
            f"The thread for the point {{thread}} {did}. Its answer, "
            f"{_spelt(run.outputs['got'][thread])}, is {'wrong' if wrong else 'right'}.",
            [_knots(run, thread), working],
        )

    failing = {
        "variant": "shipped",
        "derivative": 2,
        "thread": 7,
        "leftover": "NaN",
        "ending": "0, 0",
    }
    return Explorer(
        "Follow what was left behind",
        [
            Choice("variant", "Code", {"shipped": "as shipped", "fixed": "with the fix"}),
            Choice("derivative", "Derivative", range(3)),
            Slider("thread", "Point", dict(enumerate(_points(bench.check("shipped"))))),
            Choice("leftover", "Left in memory", list(LEFTOVERS)),
            Choice("ending", "Last coefficients", list(ENDINGS)),
        ],
        scene,
        opening=failing,
        presets={
            "the test fails": failing,
            "the test passes": failing | {"leftover": "a million"},
            "a wrong number": failing | {"leftover": "a million", "ending": "3, 2"},
            "an ordinary point": failing | {"thread": 2},
            "the fix": failing | {"variant": "fixed"},
        },
        alt="For the point just above 6, level 1 clears new[2] and leaves a NaN in new[1]. "
        "Level 2 spreads it to two weights, and the answer is NaN.",
        where=bench.check("shipped"),
        caption="The answer is the sum of the last row: each weight times its coefficient.",
        legend=_LEGEND,
    )
