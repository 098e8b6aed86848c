from itertools import permutations

from casebook.book.bench import Bench
from casebook.book.case import wrong_items
from casebook.book.draw import figures, panels
from casebook.book.draw.explorer import Choice, Explorer, Slider
from casebook.book.draw.scene import Cells, Scene
from casebook.cases.reused_reduction_buffer import CASE
from casebook.model.run import Run
from casebook.model.trace import Access
from casebook.report.markup import Html, plural

WARPS = 4


def how_it_works(run: Run) -> Html:
    """For the fixed kernel, whose phases 1 and 4 publish the maxima and the sums."""

    def slots(title: str, phase: int) -> Cells:
        return panels.memory(
            run,
            "slots",
            title=title,
            phase=phase,
            window=range(8),
            label=panels.last_value,
            spans=(),
        )

    return figures.figure(
        [
            panels.threads(
                run,
                "slots",
                phase=1,
                title="A block of four warps. Lane 0 of each publishes its warp's result",
            ),
            slots("First use of the slots: each warp's maximum", 1),
            slots("Second use of the same slots: each warp's sum", 4),
        ],
        caption="One row of 128 scores, and 8 of the 32 slots. After each use, every warp reads "
        "all the slots.",
        alt="Four threads write four slots, first with maxima near 3 and then with sums.",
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
        late = {a.thread // 32 for a in run.trace.select("slots", line=read) if a.value == 0}

        def role(_: int, accesses: list[Access]) -> str | None:
            if accesses and accesses[0].operation == "read":
                return "fault" if accesses[0].thread // 32 in late else "read"
            return "write"

        timeline = panels.timeline(
            run,
            "slots",
            title="In the order they ran: the maximum that each warp reads",
            where=lambda a: a.line in (read, clear),
            role=role,
            label=_maximum_seen,
        )
        result = panels.compare(
            "The row's softmax",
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
