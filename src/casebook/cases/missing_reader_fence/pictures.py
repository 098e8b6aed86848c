from casebook.book.bench import Bench
from casebook.book.draw import figures, tables
from casebook.book.draw.explorer import Choice, Explorer
from casebook.book.draw.scene import Arrow, Box, Cells, Diagram, Scene
from casebook.cases.missing_reader_fence import ROWS
from casebook.checker import cpu
from casebook.model.run import Run
from casebook.model.trace import Access
from casebook.report.markup import Html

# What may stand on each side of the count, as a statement in numba and in a picture's words.
FENCES = {"none": "pass", "block": "cuda.threadfence_block()", "device": "cuda.threadfence()"}
_WORDS = {
    "none": "no fence",
    "block": "a fence for its own block",
    "device": "a fence for the whole GPU",
}

_PARTS = 4


def _partial_sums(run: Run) -> list[Access]:
    """The last block's reads of them, in a run with one row."""
    assert run.trace is not None
    return sorted(run.trace.select("partials", operation="read"), key=lambda read: read.index)


def how_it_works(run: Run) -> Html:
    """Of a run with one row."""
    assert run.trace is not None
    reads = _partial_sums(run)
    last, parts = reads[0].block, len(reads)
    total = f"Block {last} came last, so it adds them up: {run.outputs['got'][0]}"
    boxes = [
        Box("counter", 0, 0, f"The row's counter goes from 0 to {parts}", "atomic", width=parts),
        Box("total", 0, 3, total, "read", width=parts),
    ]
    arrows = []
    for read in reads:
        block, partial = f"block {read.index}", f"sum {read.index}"
        boxes += [
            Box(block, read.index, 1, block, "focus" if read.index == last else "data"),
            Box(partial, read.index, 2, read.value, "write"),
        ]
        arrows += [
            Arrow(block, "counter", "+1", "atomic"),
            Arrow(block, partial, role="write"),
            Arrow(partial, "total", role="read"),
        ]
    return figures.figure(
        [Diagram("Four blocks sum one row", boxes, arrows)],
        caption="Each block first stores its partial sum, and then adds 1 to the counter. Any of "
        "them may turn out to be the last, and none waits for another.",
        alt="Four blocks each point to one counter and to a partial sum of their own. The four "
        "sums point to one total.",
        where=run,
        legend={"focus": "the last block to count", "write": "a partial sum"},
    )


def stale_read(run: Run) -> Html:
    """The checker has no caches, so this takes only the two sums from its run of two blocks."""
    ours, theirs = (int(read.value.real) for read in _partial_sums(run))
    boxes = [
        Box("fence", 1, 0, f"1. A stores {ours}, then runs its fence", "write"),
        Box("empty", 0, 0, "is emptied"),
        Box("neighbour", 1, 1, "2. N reads the slots next to B's", "read"),
        Box("copy", 0, 1, "gets a copy of B's slot: 0"),
        Box("store", 2, 2, f"3. B stores {theirs}, runs its fence and adds 1", "write"),
        Box("count", 1, 3, "4. A adds 1, and is last", "atomic"),
        Box("stale", 0, 4, "still has B's slot as 0"),
        Box("read", 1, 4, f"A reads 0, and not {theirs}", "fault"),
    ]
    arrows = [
        Arrow("fence", "empty"),
        Arrow("neighbour", "copy"),
        Arrow("copy", "stale", "not updated"),
        Arrow("store", "count", role="atomic"),
        Arrow("count", "read"),
        Arrow("stale", "read", role="fault"),
    ]
    columns = ["the cache that A and N share", "blocks A and N", "block B"]
    return figures.figure(
        [
            Diagram(
                "How the last block can read a stale sum. Time runs down", boxes, arrows, columns
            )
        ],
        caption="A and B sum one row, and N belongs to the next. A sees that B has added 1 to the "
        f"counter, but does not see B's sum. So the row's total comes out as {ours}, where it "
        f"should be {ours + theirs}.",
        alt="Block N brings B's empty slot into the cache after A's fence. B then stores its sum "
        "and counts. A counts last, and reads the old 0 from the cache.",
        where="derived from how an L1 cache works, with the checker's sums",
    )


def with_fences(bench: Bench, writer: str, reader: str) -> Run:
    """The checker's run of one row, with these in place of the fixed kernel's two fences."""
    source = bench.case.source("fixed")
    for mark, fence in (("RELEASE", writer), ("ACQUIRE", reader)):
        source = source.replace(f"cuda.threadfence()  # {mark}", f"{FENCES[fence]}  # {mark}")
    return cpu.run(bench.case.file_name("fixed"), {"rows": 1, "parts": _PARTS}, source=source)


def _hand_over(writer: str, reader: str) -> Diagram:
    """The chain from a store to its read. A fence that is missing or too weak breaks it."""

    def fence(name: str, column: int, row: int, chosen: str) -> Box:
        return Box(name, column, row, _WORDS[chosen], "right" if chosen == "device" else "wrong")

    boxes = [
        Box("store", 0, 0, "stores its sum", "write"),
        fence("release", 0, 1, writer),
        Box("count", 0, 2, "adds 1 to the count", "atomic"),
        Box("last", 1, 2, "adds 1, and sees that it is last", "atomic"),
        fence("acquire", 1, 3, reader),
        Box("read", 1, 4, "reads every sum", "read"),
    ]
    arrows = [Arrow("count", "last")]
    if writer == "device":
        arrows += [Arrow("store", "release"), Arrow("release", "count")]
    if reader == "device":
        arrows += [Arrow("last", "acquire"), Arrow("acquire", "read")]
    title = "A sum is sure to arrive only if arrows lead all the way from its store to its read"
    return Diagram(title, boxes, arrows, ["any other block", "the last block"])


def explorer(bench: Bench) -> Explorer:
    def scene(writer: str, reader: str) -> Scene:
        run = with_fences(bench, writer, reader)
        reads = _partial_sums(run)
        sums = Cells(
            f"The partial sums that the last block reads. Its own is number {reads[0].block}",
            ["fault" if access.fault else "right" for access in reads],
            [access.value for access in reads],
        )
        if run.errors:
            sentence = (
                "A block's count can arrive before its sum does, so the checker reports a race."
            )
        elif run.findings:
            sentence = (
                "The sums are in memory, but the reads may find old copies, so the checker warns."
            )
        else:
            sentence = "Every store is sure to come before its read, and the checker finds nothing."
        if "block" in (writer, reader):
            sentence += " `__threadfence_block()` promises nothing between blocks."
        return Scene(sentence, [_hand_over(writer, reader), sums])

    return Explorer(
        "Which sums is the last block sure to see?",
        [
            Choice("writer", "Writer's fence", tuple(FENCES)),
            Choice("reader", "Reader's fence", tuple(FENCES)),
        ],
        scene,
        opening={"writer": "device", "reader": "none"},
        presets={
            "PyTorch 2.3.1": {"writer": "device", "reader": "none"},
            "PyTorch 2.4.0": {"writer": "device", "reader": "device"},
        },
        alt="With the writer's fence alone, the last block is sure of only its own sum, of four.",
        where=bench.check("as shipped"),
        caption="The checker has no caches, so it always reads the right sums. It marks those for "
        "which a GPU could return an old value.",
        legend={"right": "guaranteed", "fault": "may be stale", "wrong": "breaks the chain"},
    )


def how_often(bench: Bench, variants: dict[str, str]) -> object:
    """`variants` gives each one's name in the table."""
    rows: list[list[object]] = []
    for variant, label in variants.items():
        for count in ROWS:
            experiment = f"{variant}, {count} rows"
            rows.append([label, count])
            for run in bench.hardware(experiment), bench.cpp(experiment):
                if not isinstance(run, Run):
                    return run
                wrong, tried = (int(run.outputs[name].item()) for name in ("wrong", "tried"))
                rows[-1].append(tables.verdict(not wrong, str(wrong)))
    return tables.table(
        ["Code", "Rows", "numba", "C++"],
        rows,
        caption=f"How many of {tried:,} launches gave a wrong sum, with two blocks to a row.",
        where=bench.hardware_label(experiment),
    )
