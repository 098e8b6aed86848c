from casebook.book.bench import Bench
from casebook.book.case import wrong_items
from casebook.book.draw import figures, tables
from casebook.book.draw.explorer import Choice, Explorer
from casebook.book.draw.scene import Arrow, Box, Cells, Diagram, Scene, Table, Tag
from casebook.cases.barrier_in_a_branch import STAGES
from casebook.model.run import Run
from casebook.report.markup import Html, plural

WARP = 32

_WHY = {
    "before": "The warps take turns with the tile correctly, but earlier on, warp 0's own lanes "
    "race over the maxima.",
    "shipped": "Warp 0 is one barrier behind, so the others may overwrite the tile as it reads it.",
    "paired": "The warps take turns with the tile correctly, but earlier on, they wait at two "
    "different barriers.",
    "fixed": "Every warp waits at the same barriers.",
}


def how_it_works(run: Run) -> Html:
    """Of a fixed run with one tile."""
    assert run.trace is not None
    fills, reads = (
        sorted({(a.thread // WARP, a.index // WARP) for a in run.trace.select("tile", operation=o)})
        for o in ("write", "read")
    )
    (leader,), warps = {warp for warp, _ in reads}, len(fills)
    boxes = [Box(f"row {row}", warp, 0, f"fills row {row}", "write") for warp, row in fills]
    boxes += [
        Box("full", 0, 1, "FULL", "barrier", width=warps),
        Box("adds", 0, 2, f"warp {leader} alone reads every row", "read", width=warps),
        Box("free", 0, 3, "FREE", "barrier", width=warps),
    ]
    arrows = [Arrow(f"row {row}", "adds", role="read") for _, row in reads]
    return figures.figure(
        [Diagram("One use of the tile", boxes, arrows, [f"Warp {warp}" for warp, _ in fills])],
        caption="Time runs down. The leader, warp 0, scales and adds the rows that all four warps "
        "wrote. After FREE, they all start again with their next results.",
        alt="Each of four warps fills one row of the tile. After a barrier, warp 0 alone reads all "
        "four rows. A second barrier follows.",
        where=run,
    )


def _steps(run: Run, thread: int) -> dict[int, str]:
    """What a thread does to the tile, by the number of barriers that it has passed."""
    assert run.trace is not None
    steps: dict[int, str] = {}
    for operation, verb in (("write", "fills"), ("read", "reads")):
        phases = {a.phase for a in run.trace.select("tile", thread=thread, operation=operation)}
        steps |= {phase: f"{verb} tile\xa0{n}" for n, phase in enumerate(sorted(phases))}
    return steps


def out_of_step(run: Run) -> Html:
    """Of a shipped run: from the branch to the first time that warp 0 reads the tile."""
    leader, others = _steps(run, 0), _steps(run, WARP)
    waits = [("extra", "FULL"), ("FULL", "FREE")]
    boxes, arrows = [], []
    for phase in (1, 2, 3):
        row, clash = 2 * (phase - 1), phase in others and leader.get(phase, "").startswith("reads")
        mine = leader.get(phase, "reads the maxima")
        boxes.append(Box(f"leader {phase}", 0, row, mine, "read" if "reads" in mine else "write"))
        if phase in others:
            boxes.append(
                Box(f"others {phase}", 1, row, others[phase], "fault" if clash else "write")
            )
        if clash:
            arrows.append(Arrow(f"others {phase}", f"leader {phase}", "same memory", "fault"))
    for n, (first, second) in enumerate(waits):
        boxes += [
            Box(f"first {n}", 0, 2 * n + 1, f"{first} barrier", "barrier"),
            Box(f"second {n}", 1, 2 * n + 1, f"{second} barrier", "barrier"),
        ]
        arrows.append(Arrow(f"second {n}", f"first {n}", "releases"))
    return figures.figure(
        [Diagram("Warp 0 is one barrier behind", boxes, arrows, ["Warp 0", "Each other warp"])],
        caption="Time runs down. Two barriers in the same row are released together, though they "
        "are on different lines. The tiles are numbered in order, and all use the same memory.",
        alt="Warp 0's extra barrier pairs with the other warps' FULL, and its FULL with their "
        "FREE. Warp 0 then reads tile 0 while the others fill tile 1 in the same memory.",
        where=run,
    )


def explorer(bench: Bench) -> Explorer:
    def scene(variant: str, order: str) -> Scene:
        run = bench.check(variant=variant, interleave="lanes", warp_order=order)
        leader, others = _steps(run, 0), _steps(run, WARP)
        rows: list[list[object]] = []
        for phase in range(1, max(leader) + 1):
            mine, theirs = leader.get(phase, ""), others.get(phase, "")
            clash = mine.startswith("reads") and theirs
            rows.append([phase, mine, Tag(theirs, "fault") if clash else theirs])
        wrong = set(wrong_items(run))
        tiles = Cells(
            "The result of each tile",
            ["wrong" if WARP * n in wrong else "right" for n in range(len(run.outputs["got"]))],
        )
        kinds = dict.fromkeys(f"a {found.kind.replace('-', ' ')}" for found in run.findings)
        return Scene(
            f"{_WHY[variant]} {plural(len(wrong), 'output is', 'outputs are')} wrong. "
            f"The checker finds {' and '.join(kinds) or 'nothing'}.",
            [Table("", ["Barriers passed", "Warp 0", "Warps 1 to 3"], rows), tiles],
        )

    return Explorer(
        "What are the others doing while warp 0 reads?",
        [
            Choice("variant", "The leader's barrier", STAGES),
            Choice("order", "First to run", {"forward": "warp 0", "reverse": "the others"}),
        ],
        scene,
        opening={"variant": "shipped", "order": "reverse"},
        alt="While warp 0 reads tile 0, the other warps fill tile 1 in the same memory.",
        where=bench.check("shipped"),
        caption="A cross marks a store to the memory that warp 0 is reading.",
    )


def stages(bench: Bench) -> object:
    rows: list[list[object]] = []
    for variant, label in STAGES.items():
        rows.append([label])
        experiment = f"{variant}, repeated"
        for run in bench.hardware(experiment), bench.cpp(experiment):
            if not isinstance(run, Run):
                return run
            wrong, tried = (int(run.outputs[name].item()) for name in ("wrong", "tried"))
            rows[-1].append(tables.verdict(not wrong, f"{wrong:,}"))
    return tables.table(
        ["The leader's barrier", "Wrong in numba", "Wrong in C++"],
        rows,
        caption=f"How many of {tried:,} launches gave a wrong result, for each version.",
        where=bench.hardware_label(experiment),
    )
