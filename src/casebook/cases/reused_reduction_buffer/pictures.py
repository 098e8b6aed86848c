from itertools import permutations

from casebook.book.bench import Bench
from casebook.book.case import wrong_items
from casebook.book.draw import figures, panels
from casebook.book.draw.explorer import Choice, Explorer, Slider
from casebook.book.draw.scene import Arrow, Box, Diagram, Scene
from casebook.cases.reused_reduction_buffer import CASE
from casebook.model.run import Run
from casebook.model.trace import Access
from casebook.report.markup import Html, plural

WARP = 32
WARPS = 4


def _values(run: Run, mark: str, variant: str, warp: int | None = None) -> list[float]:
    """What the marked line stored in the slots or read from them, slot by slot."""
    assert run.trace is not None
    accesses = run.trace.select("slots", line=CASE.line(mark, variant))
    chosen = [a for a in accesses if warp in (None, a.thread // WARP)]
    return [float(access.value.real) for access in sorted(chosen, key=lambda a: a.index)]


def how_it_works(run: Run) -> Html:
    """Of the fixed kernel, on one row."""
    maxima, sums = (_values(run, mark, "fixed") for mark in ("STORE 1", "STORE 2"))
    largest = f"Every warp reads the slots: the largest score is {max(maxima):.2f}"
    total = f"Every warp reads the slots again: the weights add up to about {sum(sums):.0f}"
    boxes = [
        Box("largest", 0, 2, largest, "read", width=WARPS),
        Box("total", 0, 5, total, "read", width=WARPS),
    ]
    arrows = []
    for warp in range(WARPS):
        scores, top, weights, added = (f"{n} {warp}" for n in ("scores", "top", "weights", "sum"))
        boxes += [
            Box(scores, warp, 0, f"{WARP} scores"),
            Box(top, warp, 1, f"{maxima[warp]:.2f}", "write"),
            Box(weights, warp, 3, f"{WARP} weights"),
            Box(added, warp, 4, f"{sums[warp]:.1f}", "write"),
        ]
        arrows += [
            Arrow(scores, top, "max"),
            Arrow(top, "largest"),
            Arrow("largest", weights),
            Arrow(weights, added, "sum"),
            Arrow(added, "total"),
        ]
    columns = [f"warp {warp}" for warp in range(WARPS)]
    return figures.figure(
        [Diagram("Two reductions, through the same slots", boxes, arrows, columns)],
        caption="One row of 128 scores, which takes four warps and so four of the 32 slots. "
        "Those slots hold the warps' maxima first, and their sums afterwards.",
        alt="Four warps each store their maximum in a slot, and all read the slots. Then each "
        "stores its sum in the same slot, and all read the slots again.",
        where=run,
        legend={"write": "the warp's slot in the buffer"},
    )


def two_warps(bench: Bench, variant: str) -> Html:
    """What happens between the two reductions when warp 0 runs as far ahead as it can."""
    run = bench.check(variant, columns=2 * WARP)
    first, second = (max(_values(run, "READ 1", variant, warp)) for warp in (0, 1))
    maxima = " and ".join(f"{value:.2f}" for value in _values(run, "STORE 1", variant))
    late = second != first
    clear = 3 if late else 5
    boxes = [
        Box("stored", 0, 0, "barrier after STORE 1", "barrier", width=3),
        Box("maxima", 1, 1, f"holds {maxima}", height=1 if late else 3),
        Box("read 0", 0, 1, f"READ 1: largest is {first:.3g}", "read"),
        Box("weights", 0, 2, "works out its weights"),
        Box("held up", 2, 1, "is held up", "idle", height=3 if late else 2),
        Box("clear", 0, clear, "CLEAR 2", "write"),
        Box("zeros", 1, clear, "holds 0 and 0", height=2 if late else 1),
        Box(
            "read 1",
            2,
            4 if late else 3,
            f"READ 1: largest is {second:.3g}",
            "fault" if late else "read",
        ),
    ]
    arrows = [
        Arrow("maxima", "read 0", role="read"),
        Arrow("clear", "zeros", role="write"),
        Arrow("zeros", "read 1", role="fault") if late else Arrow("maxima", "read 1", role="read"),
    ]
    if late:
        boxes.append(Box("next", 0, 5, "barrier after CLEAR 2: too late", "barrier", width=3))
        caption = "Warp 0 clears the slots before warp 1 has read them."
    else:
        boxes.append(Box("waits", 0, 3, "waits", "idle"))
        boxes.append(Box("new", 0, 4, "the new barrier", "barrier", width=3))
        caption = "Warp 1 is just as late, but the maxima are still there when it reads."
    title = "Two warps, between the two reductions. Time runs down"
    return figures.figure(
        [Diagram(title, boxes, arrows, ["warp 0", "the buffer", "warp 1"])],
        caption=f"A row of {2 * WARP} scores, in the {variant} kernel. {caption}",
        alt=f"Warp 0 finds that the largest score is {first:.3g}, and warp 1 that it is "
        f"{second:.3g}. {caption}",
        where=run,
    )


def _maximum_seen(_: int, accesses: list[Access]) -> object:
    if not accesses:
        return None
    return (
        max(float(a.value.real) for a in accesses) if accesses[0].operation == "read" else "clear"
    )


def explorer(bench: Bench) -> Explorer:
    def scene(variant: str, order: tuple[int, ...]) -> Scene:
        read, clear = CASE.line("READ 1", variant), CASE.line("CLEAR 2", variant)
        run = bench.check(variant, warp_order=order)
        assert run.trace is not None
        late = {a.thread // WARP for a in run.trace.select("slots", line=read) if a.value == 0}

        def role(_: int, accesses: list[Access]) -> str | None:
            if accesses and accesses[0].operation == "read":
                return "fault" if accesses[0].thread // WARP in late else "read"
            return "write"

        timeline = panels.timeline(
            run,
            "slots",
            title="The largest score that each warp finds. Time runs to the right",
            where=lambda a: a.line in (read, clear),
            role=role,
            label=_maximum_seen,
        )
        result = panels.compare(
            "The row's 128 outputs",
            run.outputs["got"],
            run.outputs["expected"],
            labels=False,
        )
        race = "The checker reports the race." if run.found("race") else "There is no race."
        return Scene(
            f"{plural(len(late), 'warp reads', 'warps read')} the buffer after it is cleared, and "
            f"{plural(len(wrong_items(run)), 'output is', 'outputs are')} wrong. {race}",
            [timeline, result],
        )

    orders = {order: ",".join(map(str, order)) for order in permutations(range(WARPS))}
    return Explorer(
        "Choose the order in which the warps run",
        [Choice("variant", "Code", ("shipped", "fixed")), Slider("order", "Warp order", orders)],
        scene,
        opening={"variant": "shipped", "order": (1, 2, 0, 3)},
        presets={
            "warp 0 first": {"order": (0, 1, 2, 3)},
            "one late warp": {"order": (1, 2, 0, 3)},
            "warp 0 last": {"order": (3, 2, 1, 0)},
        },
        alt="Warps 1, 2 and 0 read the maximum. Warp 0 clears the buffer, warp 3 reads 0, and "
        "every output is wrong.",
        where=bench.check("shipped"),
        legend={
            "read": "reads the row's maximum",
            "write": "clears the buffer",
            "fault": "reads zeros instead",
            "idle": "",
        },
    )
