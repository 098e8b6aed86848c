from casebook.book.bench import Bench
from casebook.book.draw import figures, tables
from casebook.book.draw.explorer import Choice, Explorer
from casebook.book.draw.scene import Arrow, Box, Diagram, Scene, Table
from casebook.model.run import Run
from casebook.model.trace import Access
from casebook.report.markup import Html

TOY_VALUES = (1, 2, 3, 1, 2, 3, 1, 2)  # the reproducer's first eight


def _accesses(run: Run, lane: int, operation: str) -> list[Access]:
    assert run.trace is not None
    return list(run.trace.select("slots", thread=lane, phase=0, operation=operation))


def how_it_works() -> Html:
    slots, gaps = list(TOY_VALUES), (4, 2, 1)
    boxes = [Box(f"0:{slot}", slot, 0, value) for slot, value in enumerate(slots)]
    arrows = []
    for row, gap in enumerate(gaps, 1):
        for lane in range(gap):
            slots[lane] += slots[lane + gap]
            boxes.append(Box(f"{row}:{lane}", lane, row, slots[lane], "write"))
            arrows += [
                Arrow(f"{row - 1}:{lane}", f"{row}:{lane}"),
                Arrow(f"{row - 1}:{lane + gap}", f"{row}:{lane}"),
            ]
    rows = ["stored", *(f"gap {gap}" for gap in gaps)]
    return figures.figure(
        [Diagram("Eight slots are folded into slot 0", boxes, arrows, range(len(slots)), rows)],
        caption="Each column is one lane's slot, and time runs down. A slanting arrow is a lane "
        "reading the slot of another lane.",
        alt=f"Eight values are folded to four, then to two, and then to their sum, {slots[0]}.",
        where="derived, with a warp of 8",
        legend={"write": ""},
    )


def late_lane(run: Run) -> Html:
    """Of a run whose lanes kept in step. The late order is worked out from its values."""
    old, new = (access.value for access in _accesses(run, 8, "write")[:2])
    adds = f"adds slot 24, so slot 8 goes from {old} to {new}"
    stores = Box("stores", 1, 0, f"stores {old} in slot 8", "write")
    lanes = ["Lane 0", "Lane 8"]
    in_step = Diagram(
        "When the lanes keep in step",
        [
            stores,
            Box("adds", 1, 1, adds, "write"),
            Box("reads", 0, 2, f"reads slot 8, and gets {new}", "right"),
        ],
        [Arrow("adds", "reads", role="read")],
        lanes,
    )
    late = Diagram(
        "When lane 8 is late",
        [
            stores,
            Box("reads", 0, 1, f"reads slot 8, and gets {old}", "wrong"),
            Box("adds", 1, 2, f"{adds}, but nothing reads it now", "write"),
        ],
        [Arrow("stores", "reads", role="fault")],
        lanes,
    )
    return figures.figure(
        [in_step, late],
        caption="Time runs down, and the arrow shows which write lane 0 sees. The code allows both "
        "orders.",
        alt=f"In step, lane 0 reads {new} from slot 8, after lane 8 has added slot 24 to it. When "
        f"lane 8 is late, lane 0 reads the old value, {old}.",
        where="derived from the values in the checker's run",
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
        race = "The checker reports a race." if run.found("race") else "The checker finds no race."
        got, expected = (run.outputs[name][0] for name in ("got", "expected"))
        return Scene(
            f"The block's sum is {got}, and should be {expected}. {race}",
            [Table("Lane 0's five steps", ["Slot read", "Value found", "Value needed"], rows)],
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
        caption="On the checker, a slot that nothing has written yet gives 0. On a GPU, it could "
        "hold anything.",
    )
