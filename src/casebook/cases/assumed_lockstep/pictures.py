from casebook.book.bench import Bench
from casebook.book.draw import figures, tables
from casebook.book.draw.explorer import Choice, Explorer
from casebook.book.draw.scene import Cells, Scene, Table
from casebook.model.run import Run
from casebook.model.trace import Access
from casebook.report.markup import Html

WIDTHS = (16, 8, 4, 2, 1)


def _accesses(run: Run, lane: int, operation: str) -> list[Access]:
    assert run.trace is not None
    return list(run.trace.select("slots", thread=lane, phase=0, operation=operation))


def how_it_works(run: Run) -> Html:
    def stored(title: str, step: int, lanes: int) -> Cells:
        values = [_accesses(run, lane, "write")[step].value for lane in range(lanes)]
        # Lines of one length give cells of one size, so that each step looks half the last.
        rest = [None] * max(WIDTHS[0] - lanes, 0)
        roles = ["write"] * lanes + ["blank"] * len(rest)
        indices = [*range(lanes), *rest]
        return Cells(title, roles, values + rest, indices=indices, columns=WIDTHS[0])

    return figures.figure(
        [
            stored("Each lane stores its value", 0, 32),
            *(stored(f"Gap {width}", step, width) for step, width in enumerate(WIDTHS, 1)),
        ],
        caption="Warp 0's slots. At each step, the upper half is added to the lower.",
        alt="32 values are folded to 16, 8, 4, 2 and 1.",
        where=run,
        legend={"write": ""},
    )


def taken_by_lane_0(run: Run) -> list[Access]:
    """Its reads of other lanes' slots."""
    return [access for access in _accesses(run, 0, "read") if access.index]


def explorer(bench: Bench) -> Explorer:
    def scene(variant: str, interleave: str) -> Scene:
        run = bench.check(variant=variant, interleave=interleave)
        pairs = zip(taken_by_lane_0(run), taken_by_lane_0(bench.check("fixed")), strict=True)
        rows = [
            [read.index, tables.verdict(read.value == due.value, str(read.value)), due.value]
            for read, due in pairs
        ]
        race = "The checker reports the race." if run.found("race") else "There is no race."
        got, expected = (run.outputs[name][0] for name in ("got", "expected"))
        return Scene(
            f"The block's sum is {got}, and should be {expected}. {race}",
            [Table("Lane 0's five steps", ["Slot", "It reads", "It needs"], rows)],
        )

    return Explorer(
        "What does lane 0 find in the other lanes' slots?",
        [
            Choice("variant", "Code", ("shipped", "fixed")),
            Choice("interleave", "Lanes run", {"warps": "in step", "none": "one at a time"}),
        ],
        scene,
        opening={"variant": "shipped", "interleave": "none"},
        alt="When lane 0 runs ahead alone, it reads five slots that nothing has written yet.",
        where=bench.check("shipped"),
    )
