from casebook.book.bench import Bench
from casebook.book.draw import figures, tables
from casebook.book.draw.explorer import Choice, Explorer, Slider
from casebook.book.draw.scene import Arrow, Box, Cells, Diagram, Scene
from casebook.cases.misaligned_vector_store.readings import start_of, warps_of
from casebook.model.run import Run
from casebook.report.markup import Html

SHOWN = 24  # items of shared memory
SIZES = tuple(range(3072, 4097, 256))
_LEGEND = {
    "a": "a warp's sum",
    "slack": "left unused",
    "write": "first store",
    "data": "the rest of the row",
}


def _memory(run: Run) -> Cells:
    warps, start = warps_of(run), start_of(run)
    store = "fault" if run.found("misaligned") else "write"
    roles = ["a"] * warps + ["slack"] * (start - warps) + [store] * 4 + ["data"] * SHOWN
    return Cells(
        "The start of shared memory",
        roles[:SHOWN],
        range(SHOWN),
        columns=4,
        rows=[f"vector {vector}" for vector in range(SHOWN // 4)],
        ticks=False,
    )


def how_it_works(run: Run) -> Html:
    hidden, warps = run.parameters["hidden"], warps_of(run)
    boxes = [
        Box("add", 0, 0, "input + residual", width=2),
        Box("sums", 0, 1, f"{warps} sums of squares, one for each warp", "a"),
        Box("row", 1, 1, f"the row of {hidden:,} items", "b"),
        Box("barrier", 0, 2, "barrier", "barrier", width=2),
        Box("rms", 0, 3, "total, and from it the RMS"),
        Box("out", 1, 3, "each item, divided by the RMS"),
    ]
    steps = [("add", "sums"), ("add", "row"), ("sums", "rms"), ("row", "out"), ("rms", "out")]
    arrows = [Arrow(start, end) for start, end in steps]
    return figures.figure(
        [Diagram("What one block does", boxes, arrows, rows=["step 1", "shared", "", "step 2"])],
        caption=f"A row of {hidden:,} items gets {32 * warps} threads, which make {warps} warps. "
        "The sums and the row wait in shared memory until every thread has finished step 1.",
        alt="The added row and a sum of squares for each warp go into shared memory. After a "
        "barrier, the sums give the RMS, and the row is divided by it.",
        where=run,
    )


def _first_store(run: Run) -> Diagram:
    warps, start = warps_of(run), start_of(run)
    role, verdict = ("fault", "misaligned") if run.found("misaligned") else ("right", "aligned")
    stored = range(start, start + 4)
    boxes = [Box("store", start, 0, f"a store at byte {4 * start}", role, width=4)]
    boxes += [Box(f"item {at}", at, 1, "sum", "a") for at in range(warps)]
    boxes += [Box(f"item {at}", at, 1, at - start, "write") for at in range(start, 8)]
    boxes += [
        Box(f"bytes {at}", at, 2, f"bytes {4 * at} to {4 * at + 15}", "idle", width=4)
        for at in (0, 4)
    ]
    arrows = [Arrow("store", f"item {at}", role=role) for at in stored]
    return Diagram(f"With {warps} warps, the first store is {verdict}", boxes, arrows)


def mechanism(aligned: Run, misaligned: Run) -> Html:
    return figures.figure(
        [_first_store(aligned), _first_store(misaligned)],
        caption="The first eight floats of shared memory, as thread 0 stores the row's items 0 to "
        "3. An aligned store fills one of the 16-byte stretches along the bottom, and a misaligned "
        "one straddles two. The bytes are counted as in the C++ version.",
        alt="After four sums, a store of four floats covers bytes 16 to 31. After two sums, it "
        "starts at byte 8 and crosses the boundary at byte 16.",
        where=aligned,
        legend={"a": "a warp's sum", "write": "an item of the row", "fault": "", "right": ""},
    )


def explorer(bench: Bench) -> Explorer:
    def scene(variant: str, hidden: int) -> Scene:
        run = bench.check(variant=variant, hidden=hidden)
        start = start_of(run)
        verdict = "is misaligned" if run.found("misaligned") else "is aligned"
        sentence = (
            f"With {warps_of(run)} warps, the row starts at slot {start} of shared memory. At 4 "
            f"bytes a slot, that is byte {4 * start}, so the first store {verdict}."
        )
        return Scene(sentence, [_memory(run)], {**_LEGEND, "fault": "misaligned store"})

    return Explorer(
        "At which sizes does the row start on a vector's boundary?",
        [
            Choice("variant", "Code", {"shipped": "as shipped", "fixed": "with the fix"}),
            Slider("hidden", "Hidden size", SIZES),
        ],
        scene,
        opening={"variant": "shipped", "hidden": 3584},
        presets={
            "a tested size": {"variant": "shipped", "hidden": 3072},
            "the report": {"variant": "shipped", "hidden": 3584},
            "the fix": {"variant": "fixed", "hidden": 3584},
        },
        alt="Shared memory in lines of four. After 14 sums, a store of four lies across two lines.",
        where=bench.check("report"),
        caption="Shared memory is drawn in lines of four slots, each of which is one aligned "
        "vector. A store has to fill exactly one line.",
    )


def sweep(bench: Bench, sizes: tuple[int, ...], caption: str) -> Html:
    rows = []
    for hidden in sizes:
        runs = [
            bench.check(variant=one, hidden=hidden, trace=False) for one in ("shipped", "fixed")
        ]
        rows.append([hidden, warps_of(runs[0]), *map(tables.found, runs)])
    header = ["Hidden size", "Warps", "Shipped", "Fixed"]
    return tables.table(header, rows, caption=caption, where=bench.check("fixed"))
