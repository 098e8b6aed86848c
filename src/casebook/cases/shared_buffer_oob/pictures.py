"""The figures of the report's story: faults A and B."""

from functools import cache

import numpy as np

from casebook.book.bench import Bench
from casebook.book.case import wrong_items
from casebook.book.draw import figures, panels, tables
from casebook.book.draw.explorer import Choice, Explorer, Slider
from casebook.book.draw.panels import WARP
from casebook.book.draw.scene import Cells, Line, Plot, Scene
from casebook.cases.shared_buffer_oob import SIZES
from casebook.model.run import Run
from casebook.model.trace import Access
from casebook.report.markup import Html, plural

WARPS = 8
EXPLORED = (8, 20, 32, 33, 64, 100, 256, 257, 512, 1000)
HEADINGS = {"shipped": "As shipped", "merged": "Merged fix", "mended": "Both fixes"}


def fault_b(run: Run) -> Html:
    got, expected = (run.outputs[name][:8] for name in ("got", "expected"))
    return figures.figure(
        [
            panels.values("The first 8 sums should be", expected),
            panels.compare("With fault B alone they are", got, expected),
        ],
        caption="With 512 weights of 1, each thread has two rows. Its second sum leaves out the "
        "weight of its first row.",
        alt="The sums should be 1 to 8. They are 1, 1, 3, 3, 5, 5, 7, 7.",
        where=run,
        legend={"data": ""},
    )


def running_weight(run: Run) -> Plot:
    wrong, expected = wrong_items(run), run.outputs["expected"]
    lines = [
        Line(np.arange(len(expected)), expected, "right sum", "right"),
        Line(wrong, run.outputs["got"][wrong], "wrong sum" if wrong else "", "wrong", "points"),
    ]
    return Plot("The running weight at each row", lines, x_label="row")


def explorer(bench: Bench) -> Explorer:
    @cache
    def whole(variant: str, n: int) -> tuple[dict[int, Access], Plot, int]:
        run = bench.check(variant=variant, n=n, interleave="warps")
        assert run.trace is not None
        # What a thread last reads from the buffer, once the warps' totals are ready, is its base.
        reads = {a.thread: a for a in run.trace.select("slots", operation="read") if a.phase >= 2}
        return reads, running_weight(run), len(wrong_items(run))

    def scene(variant: str, n: int, warp: int) -> Scene:
        reads, plot, wrong = whole(variant, n)
        roles = [panels.role_of([reads[t]] if t in reads else []) for t in range(WARPS * WARP)]
        own = range(warp * WARP, (warp + 1) * WARP)
        return Scene(
            f"With {plural(n, 'row')}, {roles.count('fault')} threads read outside the buffer, "
            f"and {plural(wrong, 'sum is', 'sums are')} wrong.",
            [
                Cells(
                    "Each thread's last read of the buffer",
                    roles,
                    rows=[f"warp {w}" for w in range(WARPS)],
                ),
                Cells(
                    f"The slot that each thread of warp {warp} reads",
                    roles[own.start : own.stop],
                    [_signed(reads[t].index) if t in reads else None for t in own],
                    indices=own,
                    columns=WARP // 2,
                ),
                plot,
            ],
        )

    return Explorer(
        "Who reads which slot?",
        [
            Choice("variant", "Code", {"shipped": "as shipped", "merged": "with the fix"}),
            Slider("n", "Rows in the leaf", EXPLORED),
            Slider("warp", "Warp to follow", range(WARPS)),
        ],
        scene,
        opening={"variant": "shipped", "n": 100, "warp": 1},
        alt="As shipped, warps 1 to 7 read outside the 32 slots, and all 100 sums are wrong.",
        where=bench.check("shipped, 100"),
        caption="Every weight is 1. The checker gives 0 for a read outside shared memory, where a "
        "GPU may crash.",
        legend={"fault": "out of bounds", "idle": "no read"},
    )


def sweep(bench: Bench, *variants: str) -> Html:
    return tables.table(
        ["Rows", *(HEADINGS[variant] for variant in variants)],
        [
            [f"{n:,}", *(tables.outcome(bench.check(f"{variant}, {n}")) for variant in variants)]
            for n in SIZES
        ],
        caption="How many of the reproducer's sums differ from those of `numpy.cumsum`.",
        where=bench.check(f"{variants[0]}, 100"),
    )


def _signed(index: int) -> int:
    """An unsigned 0 - 1 as -1, since its ten digits fit no cell."""
    return index - 2**32 if index >= 2**31 else index
