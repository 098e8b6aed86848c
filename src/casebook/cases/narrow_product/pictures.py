from casebook.book.bench import Bench
from casebook.book.case import wrong_items
from casebook.book.draw import figures, tables
from casebook.book.draw.explorer import Choice, Explorer
from casebook.book.draw.scene import Cells, Level, Line, Links, Plot, Scene, Table
from casebook.model.run import Run
from casebook.report.markup import Html

ROWS, WRAP = 6, 2**16
SIZES = (8192, 16384, 20000)


def how_it_works(run: Run) -> Html:
    assert run.trace is not None
    reads = sorted(run.trace.select("matches"), key=lambda read: read.index)
    counts = run.outputs["got"]
    return figures.figure(
        [
            Cells("Each block's count", ["a", "b", "c"], counts, ticks=False),
            Links([(read.block, read.index, "abc"[read.block]) for read in reads]),
            Cells(
                "The rows, end to end in memory",
                ["abc"[read.block] for read in reads],
                [read.value for read in reads],
            ),
        ],
        caption="Three rows of four items, where a 1 is a match. The blocks start at items 0, 4 "
        "and 8, and each counts the matches in its own row.",
        alt="Each of three blocks reads four neighbouring items, and counts the ones.",
        where=run,
        legend={name: f"block {block}" for block, name in enumerate("abc")},
    )


def explorer(bench: Bench) -> Explorer:
    def scene(variant: str, size: int) -> Scene:
        run = bench.check(variant=variant, size=size, rows=ROWS, trace=False)
        starts, got, expected = (run.outputs[name] for name in ("starts", "got", "expected"))
        blocks, wrong = range(ROWS), wrong_items(run)
        wrapped = [block for block in blocks if starts[block] != block * size]
        if wrapped:
            first = wrapped[0]
            row, along = divmod(int(starts[first]), size)
            place = f"{along:,} items into row {row}" if along else f"the start of row {row}"
            sentence = (
                f"Block {first} should start at {first * size:,}. It starts at "
                f"{starts[first]:,}, which is {place}."
            )
        else:
            sentence = f"Every block starts at its own row, the last at {starts[-1]:,}."
        plot = Plot(
            "Where each block starts",
            [
                Line(blocks, [block * size for block in blocks], "true start", "a"),
                Line(blocks, starts, "computed start", "b", "points"),
            ],
            [Level(WRAP, f"{WRAP:,}", shade=variant == "shipped")],
            x_label="block",
            y_range=(0, 1.1 * (ROWS - 1) * max(SIZES)),
        )
        rows = [
            [row, tables.verdict(row not in wrong, str(got[row])), expected[row]] for row in blocks
        ]
        return Scene(sentence, [plot, Table("", ["Row", "Counted", "True count"], rows)])

    return Explorer(
        "Which items does each block really count?",
        [
            Choice("variant", "Code", {"shipped": "as shipped", "fixed": "with the fix"}),
            Choice("size", "Items in a row", SIZES),
        ],
        scene,
        opening={"variant": "shipped", "size": 16384},
        alt="The blocks' starts climb to 65,536, and then begin again from the bottom.",
        where=bench.check("model", trace=False),
        caption="Six rows. As shipped, the product has 16 bits, and cannot reach the shaded part.",
    )
