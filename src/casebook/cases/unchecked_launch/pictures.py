from casebook.book.bench import Bench
from casebook.book.draw import figures, tables
from casebook.book.draw.explorer import Choice, Explorer
from casebook.book.draw.scene import Arrow, Box, Cells, Diagram, Scene, Table, Tag
from casebook.cases.unchecked_launch import MOST
from casebook.checker import card
from casebook.model.run import Run
from casebook.report.markup import Html

# Columns and row groups: either side of the limit, and as many blocks in other shapes.
SHAPES = ((1, MOST), (1, MOST + 1), (2, (MOST + 1) // 2), (MOST + 1, 1))


def written(bench: Bench, variant: str, shape: tuple[int, int]) -> Run:
    return bench.check(variant=variant, trace=False, columns=shape[0], groups=shape[1])


def _spelt(shape: tuple[int, int]) -> str:
    return "{:,} \N{MULTIPLICATION SIGN} {:,}".format(*shape)


def how_it_works(run: Run) -> Html:
    """`run` writes a small table, in its second launch."""
    assert run.trace is not None
    columns, groups, _ = run.launches[1].grid
    boxes = []
    for block in range(columns * groups):
        reads = {one.index: one.value for one in run.trace.select("table", launch=1, block=block)}
        writes = sorted(run.trace.select("encoded", launch=1, block=block), key=lambda a: a.index)
        before = ", ".join(str(reads[index]) for index in sorted(reads))
        after = ", ".join(str(one.value) for one in writes)
        y, x = divmod(block, columns)
        text = f"block ({x}, {y})\n{before} \N{RIGHTWARDS ARROW} {after}"
        boxes.append(Box(str(block), x, y, text))
    return figures.figure(
        [
            Diagram(
                "One block for each column of each row group",
                boxes,
                columns=[f"column {x}" for x in range(columns)],
                rows=[f"group {y}" for y in range(groups)],
            )
        ],
        caption="A table of two columns and six rows. Each block keeps its first value, and "
        "stores the next as a step from it. A longer table makes the grid taller.",
        alt="A grid of two by three blocks. The first turns 1 and 2 into 1 and 1, and the next "
        "turns 3 and 4 into 3 and 1.",
        where=run,
    )


def mechanism() -> Html:
    boxes = [
        Box("launch", 0, 0, "launches the kernel"),
        Box("refuse", 1, 0, "refuses, and notes the error", "fault"),
        Box("idle", 2, 0, "is sent nothing", "idle"),
        Box("wait", 0, 1, "waits for the GPU"),
        Box("done", 1, 1, "no work has failed: success", "right"),
        Box("copy", 0, 2, "copies the buffer"),
        Box("copied", 1, 2, "the copy works: success", "right"),
        Box("buffer", 2, 2, "still holds old bytes", "wrong"),
        Box("file", 0, 3, "saves the old bytes", "wrong"),
        Box("note", 1, 3, "still has the note, unread", "focus"),
    ]
    arrows = [
        Arrow("launch", "refuse"),
        Arrow("wait", "done"),
        Arrow("copy", "copied"),
        Arrow("buffer", "copied"),
        Arrow("copy", "file"),
    ]
    return figures.figure(
        [
            Diagram(
                "Every call that returns a status succeeds",
                boxes,
                arrows,
                ["the writer", "CUDA's runtime", "the GPU"],
            )
        ],
        caption="Time runs down. The refusal happens on the CPU, so the GPU never hears of the "
        "kernel.",
        alt="The runtime refuses a launch and notes the error. The writer's wait and its copy "
        "both succeed, and it saves the old bytes of the buffer. The note is never read.",
        where="derived",
        legend=dict.fromkeys(("fault", "idle", "right", "wrong", "focus"), ""),
    )


def explorer(bench: Bench) -> Explorer:
    def scene(variant: str, shape: tuple[int, int]) -> Scene:
        run = written(bench, variant, shape)
        launch, blocks = run.launches[-1], shape[0] * shape[1]
        wrong, values = int(run.outputs["wrong"]), int(run.outputs["values"])
        assert wrong == (values if launch.error else 0)
        rows = [
            [axis, tables.verdict(size <= most, f"{size:,}"), f"{most:,}"]
            for axis, size, most in zip("xy", launch.grid, card.LARGEST_GRID, strict=False)
        ]
        got, expected = run.outputs["got"], run.outputs["expected"]
        roles = ["right" if same else "wrong" for same in got == expected]
        return Scene(
            f"The grid is too long in y, so none of its {blocks:,} blocks runs. The file holds "
            "the earlier table, and then zeros."
            if launch.error
            else f"Both axes fit, so all {blocks:,} blocks run, and the file is right.",
            [
                Table("", ["Axis", "Blocks asked for", "Most allowed"], rows),
                Cells("The first values in the file, which should count from 1", roles, got),
            ],
        )

    return Explorer(
        "Which tables are too large?",
        [
            Choice("variant", "Code", {"shipped": "as shipped", "fixed": "with the fix"}),
            Choice(
                "shape",
                "Columns \N{MULTIPLICATION SIGN} row groups",
                {shape: _spelt(shape) for shape in SHAPES},
            ),
        ],
        scene,
        opening={"variant": "shipped", "shape": SHAPES[1]},
        alt="A grid of 1 by 65,536 blocks is refused, and the file begins with an earlier "
        "table's values.",
        where=written(bench, "shipped", SHAPES[1]),
        caption="These runs are of the numba model, whose grids are the C++ program's.",
    )


def sweep(bench: Bench) -> Html:
    def outcome(variant: str, shape: tuple[int, int]) -> Tag:
        return tables.outcome(written(bench, variant, shape))

    return tables.table(
        ["Columns", "Row groups", "Shipped", "Fixed"],
        [
            [*(f"{size:,}" for size in shape), outcome("shipped", shape), outcome("fixed", shape)]
            for shape in SHAPES
        ],
        caption="The numba model, on tables around the limit.",
        where=written(bench, "fixed", SHAPES[1]),
    )
