import numpy as np

from casebook.book.bench import Bench
from casebook.book.draw import figures, tables
from casebook.book.draw.explorer import Choice, Explorer, Slider
from casebook.book.draw.scene import Arrow, Box, Diagram, Line, Marker, Plot, Scene, Table, Tag
from casebook.cases.float_atomics import REPEATS, SIZES
from casebook.model.run import Run
from casebook.report.markup import Html

SEEDS = range(1, 13)


def in_order(bench: Bench, variant: str, seed: int) -> Run:
    return bench.check(variant=variant, order=seed, trace=False)


def chosen(run: Run) -> int:
    """The feature that a single run splits on."""
    return int(run.outputs["wins"].argmax())


def how_it_works(run: Run) -> Html:
    """Of a run with a few rows. Feature 0's bins stand above the rows, and feature 1's below."""
    assert run.trace is not None
    reads = list(run.trace.select("gradients"))
    half = len(reads) // 2
    boxes = [Box(f"row {read.thread}", read.thread, 1, f"{read.value:.2f}") for read in reads]
    for slot, total in enumerate(run.outputs["got"]):
        feature, answer = divmod(slot, 2)
        text = f"{('no', 'yes')[answer]}: {total:.2f}"
        boxes.append(Box(f"bin {slot}", answer * half, 2 * feature, text, "atomic", width=half))
    adds = run.trace.select("partial", operation="atomic")
    arrows = [Arrow(f"row {add.thread}", f"bin {add.index}") for add in adds]
    headings = ["feature 0", "gradients", "feature 1"]
    return figures.figure(
        [Diagram("Six rows, and the four bins of the histogram", boxes, arrows, rows=headings)],
        caption="Each row has a thread, which adds the row's gradient to one bin of feature 0 and "
        "to one bin of feature 1. Each arrow is an atomic add. The numbers are shown rounded.",
        alt="Six gradients each point to two of four bins, so that every bin has several adds.",
        where=run,
        legend={"atomic": "a bin, with its sum"},
    )


def two_orders(bench: Bench) -> Html:
    """The same three gradients, added to one bin of each feature in different orders."""
    boxes, arrows, totals = [], [], []
    for feature, gradients in enumerate(([2**24, 1, 1], [1, 1, 2**24])):
        running = np.cumsum(gradients, dtype=np.float32)
        checked = bench.check(gradients=gradients, orders=0, trace=False)
        assert checked.outputs["got"][0] == running[-1]
        totals.append(int(running[-1]))
        for row, (gradient, total) in enumerate(zip(gradients, map(int, running), strict=True)):
            rounded = total != sum(gradients[: row + 1])
            text = f"{total:,}" + (" (the 1 is rounded away)" if rounded else "")
            boxes.append(
                Box(f"{feature}:{row}", feature, row, text, "wrong" if rounded else "data")
            )
            if row:
                arrows.append(Arrow(f"{feature}:{row - 1}", f"{feature}:{row}", f"+ {gradient:,}"))
        arrows.append(Arrow(f"{feature}:2", "split"))
    verdict = f"The larger sum wins, so the tree splits on feature {np.argmax(totals)}"
    boxes.append(Box("split", 0, 3, verdict, "focus", width=2))
    columns = ["Feature 0's bin", "Feature 1's bin"]
    return figures.figure(
        [Diagram("The same three gradients, in two orders", boxes, arrows, columns)],
        caption="Time runs down, and each box is the bin's total so far. If the threads arrive the "
        "other way round in the next run, the tree splits on the other feature.",
        alt=f"One bin gets the large gradient first, and ends at {totals[0]:,}. The other gets it "
        f"last, ends at {totals[1]:,}, and wins.",
        where="derived, in float32",
        legend={"wrong": "a total that was rounded"},
    )


def explorer(bench: Bench) -> Explorer:
    def error(run: Run, slot: int) -> float:
        return float(run.outputs["got"][slot] - run.outputs["expected"][slot]) * 1e6

    def scene(variant: str, seed: int) -> Scene:
        runs = [in_order(bench, variant, each) for each in SEEDS]
        run = in_order(bench, variant, seed)
        sums, winner = run.outputs["got"].reshape(2, 2), chosen(run)
        rows = [
            [Tag(str(feature), "focus" if feature == winner else "idle"), *map(str, sums[feature])]
            for feature in range(2)
        ]
        lines = [
            Line(SEEDS, [error(each, 2 * feature) for each in runs], f"feature {feature}", role)
            for feature, role in enumerate("ab")
        ]
        plot = Plot(
            "The error in each “no” bin",
            lines,
            markers=[Marker(seed, error(run, 2 * winner))],
            x_label="order",
            y_label="millionths",
        )
        why = "The sums tie" if (sums[0] == sums[1]).all() else "Rounding breaks the tie"
        count = sum(chosen(each) == winner for each in runs)
        return Scene(
            f"{why}, and the tree splits on feature {winner}, as in {count} of {len(runs)} orders.",
            [Table("", ["Feature", "Sum for no", "Sum for yes"], rows), plot],
        )

    other = next(seed for seed in SEEDS if chosen(in_order(bench, "shipped", seed)))
    return Explorer(
        "Does the order of the adds change the tree?",
        [Choice("variant", "Code", ("shipped", "fixed")), Slider("seed", "Order", SEEDS)],
        scene,
        opening={"variant": "shipped", "seed": SEEDS[0]},
        presets={
            "one order": {"variant": "shipped", "seed": SEEDS[0]},
            "the other split": {"variant": "shipped", "seed": other},
            "fixed": {"variant": "fixed", "seed": other},
        },
        alt="Two sums that should be equal wander by tens of millionths from order to order.",
        where=in_order(bench, "shipped", SEEDS[0]),
        caption="Every order adds the same 1,024 rows. A diamond marks the feature that wins. To "
        "repeat order N yourself, give the checker `--order N`.",
    )


def how_often(bench: Bench) -> object:
    rows = []
    for dtype, size in SIZES:
        run = bench.hardware(f"shipped, {dtype}, {size}")
        if not isinstance(run, Run):
            return run
        answers, wins = int(run.outputs["answers"]), run.outputs["wins"]
        splits = tables.verdict(not wins.all(), f"{wins[0]:,} and {wins[1]:,}")
        rows.append([f"{size:,} rows, {dtype}", answers, splits])
        where = run.where
    return tables.table(
        ["Input", "Distinct histograms", "Wins for each feature"],
        rows,
        caption=f"The shipped numba kernel ran {REPEATS:,} times on each input. The last column "
        "counts the runs that split on feature 0, and those that split on feature 1. A repeatable "
        "kernel gives one histogram, and always the same winner.",
        where=where,
    )
