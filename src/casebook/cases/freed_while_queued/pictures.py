from dataclasses import replace

from casebook.book.bench import Bench
from casebook.book.case import Case
from casebook.book.draw import figures, listings, panels, tables
from casebook.book.draw.explorer import Choice, Explorer, Toggle
from casebook.book.draw.scene import Arrow, Box, Cells, Diagram, Links, Scene, Table, Tag
from casebook.cases.freed_while_queued import BACKLOGS, LEGAL
from casebook.model.run import Run
from casebook.report.markup import Html

CODES = {"shipped": "shipped", "fixed": "record_stream", "waiting": "wait"}
_CHOICES = {"shipped": "as shipped", "fixed": "with record_stream", "waiting": "with a wait"}
STREAMS = ("default", "forward")
TOO_LARGE = 1000


def _seen(run: Run, array: str, kernel: str = "gather") -> list[int]:
    """What each thread of that kernel's last launch read from this array, or wrote to it."""
    assert run.trace is not None
    launch = max(at for at, each in enumerate(run.launches) if each.kernel == kernel)
    accesses = sorted(run.trace.select(array, launch=launch), key=lambda access: access.thread)
    return [int(access.value.real) for access in accesses]


def _table(run: Run) -> list[int]:
    """Each row's token is one more than the last's."""
    first = _seen(run, "table")[0] - _seen(run, "indices")[0]
    return [first + row for row in range(LEGAL + 1)]


def _spelt(numbers: list[int]) -> str:
    return " ".join(map(str, numbers))


def how_it_works(run: Run) -> Html:
    rows, table = _seen(run, "indices"), _table(run)
    assert [table[row] for row in rows] == run.outputs["got"].tolist()
    roles = ["read" if row in rows else "data" for row in range(len(table))]
    return figures.figure(
        [
            replace(panels.values("indices: a row for each request", rows, "read"), ticks=False),
            Links([(request, row, "read") for request, row in enumerate(rows)]),
            Cells("table: the tokens that earlier steps chose", roles, table),
        ],
        caption="A gather for four requests. Each thread reads one index, and then the token in "
        "that row of the table.",
        alt="The indices 1, 2, 3 and 4 point to those rows of a table of eight tokens.",
        where=run,
    )


def one_stream() -> Html:
    boxes = [
        Box("launch", 0, 0, "launches the gather"),
        Box("free", 0, 1, "frees the indices"),
        Box("allocate", 0, 2, "reuses the block, launches a fill"),
        Box("busy", 1, 0, "still busy with earlier work", "idle", height=3),
        Box("gather", 1, 3, "gather", "read"),
        Box("fill", 1, 4, "fill", "write"),
        Box("indices", 2, 0, "the indices", height=4),
        Box("other", 2, 4, "the next tensor"),
    ]
    arrows = [Arrow("indices", "gather", role="read"), Arrow("fill", "other", role="write")]
    columns = ["the host", "the one stream", "the block"]
    return figures.figure(
        [
            Diagram(
                "An early free does no harm in one stream. Time runs down", boxes, arrows, columns
            )
        ],
        caption="The host frees the block and gives it to the next tensor before the gather has "
        "started. That is safe, because the kernel that fills the next tensor is queued behind "
        "the gather.",
        alt="The host frees and reuses the block while the stream is busy. The stream then runs "
        "the gather, which reads the indices, and only after that the fill.",
        where="derived",
    )


def two_streams(run: Run) -> Html:
    """The order in which the shipped program's launches run when the forward stream is busy."""
    assert run.found("stream-race")
    value = _seen(run, "other", "fill")[0]
    boxes = [
        Box("arange", 0, 0, "arange", "write"),
        Box("free", 0, 1, "the host frees the block, and reuses it", "blank"),
        Box("fill", 0, 2, "fill", "write"),
        Box("indices", 1, 0, _spelt(_seen(run, "indices")), height=2),
        Box("other", 1, 2, f"four copies of {value}", height=2),
        Box("busy", 2, 0, "still busy with earlier work", "idle", height=3),
        Box("gather", 2, 3, "gather", "fault"),
    ]
    arrows = [
        Arrow("arange", "indices", role="write"),
        Arrow("fill", "other", role="write"),
        Arrow("other", "gather", role="fault"),
    ]
    columns = ["default stream", "the block", "forward stream"]
    return figures.figure(
        [Diagram("The same free with two streams. Time runs down", boxes, arrows, columns)],
        caption="The gather waits for `arange`, but nothing makes `fill` wait for the gather.",
        alt="The default stream writes the indices and then fills the same block with 1000. "
        "Only then does the forward stream's gather read it.",
        where="derived, for a forward stream that is busy",
        legend={"fault": "reads another tensor's numbers"},
    )


def allocator(case: Case) -> Html:
    source = case.source()
    lines = source.splitlines()
    after = next(at for at, line in enumerate(lines) if line.startswith("def event_in"))
    return listings.lines_of(case.file_name(), source, lines.index("class Pool:") + 1, after - 2)


def _timeline(stream: str, gather_is_last: bool, gather: str) -> Cells:
    steps = [("forward", gather, "gather"), (stream, "write", "fill")]
    steps = [("default", "write", "arange"), *(steps[::-1] if gather_is_last else steps)]
    grid = [step[1:] if step[0] == row else ("idle", "") for row in STREAMS for step in steps]
    roles, labels = zip(*grid, strict=True)
    title = "Launches in the order they run"
    return Cells(title, roles, labels, columns=len(steps), rows=STREAMS, ticks=False)


def explorer(bench: Bench) -> Explorer:
    def scene(variant: str, stream: str, value: int, busy: bool) -> Scene:
        run = bench.check(variant=variant, stream=stream)
        races, is_reused = bool(run.found("stream-race")), run.outputs["blocks"] == 1
        table, meant = _table(run), _seen(run, "indices")
        is_spoilt = races and busy
        found = [value] * len(meant) if is_spoilt else meant
        if is_spoilt:
            sentence = f"The next tensor takes the indices' block, so the gather reads {value}. "
            sentence += (
                "That is a row of the table, so there is no error, only wrong tokens."
                if value in range(len(table))
                else "The table has no such row, so PyTorch's assert fails."
            )
        elif races:
            sentence = "The next tensor takes the indices' block, but by luck the gather is first."
        elif is_reused:
            sentence = "The next tensor takes the indices' block, but `fill` waits for the gather."
        elif stream == "forward":
            sentence = "The next tensor comes from the other pool, so it gets another block."
        else:
            sentence = "The pool sets the indices' block aside, so the next tensor gets another."
        rows = [
            [
                request,
                row,
                tables.verdict(row == right, str(table[row]))
                if row in range(len(table))
                else Tag("assert", "fault"),
            ]
            for request, (row, right) in enumerate(zip(found, meant, strict=True))
        ]
        is_last = busy and stream == "default" and (races or not is_reused)
        timeline = _timeline(stream, is_last, "fault" if is_spoilt else "read")
        return Scene(sentence, [timeline, Table("", ["Request", "Index read", "Token"], rows)])

    def state(variant: str, value: int, busy: bool) -> dict[str, object]:
        return {"variant": variant, "stream": "default", "value": value, "busy": busy}

    return Explorer(
        "What does the gather find in the indices' block?",
        [
            Choice("variant", "Code", _CHOICES),
            Choice("stream", "Next tensor's stream", STREAMS),
            Choice("value", "Next tensor holds", (-50, LEGAL, TOO_LARGE)),
            Toggle("busy", "Forward stream is busy"),
        ],
        scene,
        opening=state("shipped", TOO_LARGE, True),
        presets={
            "the report": state("shipped", TOO_LARGE, True),
            "silently wrong": state("shipped", LEGAL, True),
            "right by luck": state("shipped", TOO_LARGE, False),
            "the fix": state("fixed", TOO_LARGE, True),
        },
        alt="Fill runs before the gather, which reads 1000 for every request and fails its assert.",
        where=bench.check("too large"),
        caption="The checker says which block the next tensor gets, and whether anything orders "
        "`fill` and the gather. Where nothing does, we put a busy stream's gather last, and work "
        "out the tokens ourselves.",
        legend={"idle": "", "write": "writes", "read": "reads", "fault": "reads the next tensor"},
    )


def sweep(bench: Bench) -> Html:
    rows = []
    for variant, label in CODES.items():
        # Only record_stream makes the pool query an event.
        for queries in ("busy", "done") if variant == "fixed" else ("busy",):
            runs = [
                bench.check(variant=variant, count=n, repeats=2, trace=False, queries=queries)
                for n in (1, 64, 65)
            ]
            assert [run.clean for run in runs] == [variant != "shipped"] * 2 + [True]
        rows.append([label, *map(tables.found, runs)])
    return tables.table(
        ["Code", "1 item", "64 items", "65 items"],
        rows,
        caption="What the checker finds for next tensors of three lengths, over two batches. "
        "65 items need a larger block than the indices had. The row for `record_stream` holds "
        "with either answer to the pool's query.",
        where=runs[0],
    )


def how_often(bench: Bench) -> object:
    rows: list[list[str | Tag]] = []
    for variant, label in CODES.items():
        for load in BACKLOGS:
            rows.append([label, load])
            for run in bench.hardware(f"{variant}, {load}"), bench.cpp(f"{variant}, {load}"):
                if not isinstance(run, Run):
                    return run
                wrong, tried = (int(run.outputs[name].item()) for name in ("wrong", "tried"))
                assert variant == "shipped" or not wrong
                rows[-1].append(tables.verdict(not wrong, str(wrong)))
    return tables.table(
        ["Code", "Forward stream", "numba", "C++"],
        rows,
        caption=f"How many of {tried} batches got wrong tokens. A busy stream has about "
        f"{BACKLOGS['busy']} ms of earlier work. A race depends on timing, and our other "
        "experiments were using the same GPU.",
        where=bench.hardware_label("shipped, busy"),
    )
