import numpy as np

from casebook.book.bench import Bench
from casebook.book.case import wrong_items
from casebook.book.draw import figures, tables
from casebook.book.draw.explorer import Explorer, Slider
from casebook.book.draw.scene import Arrow, Box, Cells, Diagram, Scene
from casebook.cases.swapped_grid_axes import SHAPES
from casebook.model.run import Run
from casebook.report.markup import Html, plural

TOY_SIDE = 4
TOY_LENGTHS = (2, 4, 5, 8, 9, 12)


def threads(run: Run) -> tuple[int, int]:
    """How many the launch has along x, and along y."""
    (launch,) = run.launches
    return launch.grid[0] * launch.block[0], launch.grid[1] * launch.block[1]


def written(run: Run) -> set[tuple[int, ...]]:
    """The cells of the output that the kernel wrote, as (row, column)."""
    assert run.trace is not None
    return {access.subscript for access in run.trace.select("out")}


def two_maps(run: Run) -> Html:
    def drawn(title: str, heights: np.ndarray) -> Cells:
        sampled = heights[::3, ::3]
        roles = ["fault" if one == 0 else "b" if one > 180 else "data" for one in sampled.flat]
        return Cells(title, roles, columns=sampled.shape[1], ticks=False)

    rows, columns = run.outputs["got"].shape
    return figures.figure(
        [
            drawn("What should come back", run.outputs["expected"]),
            drawn("What does", run.outputs["got"]),
        ],
        caption=f"Hills on a map of {rows} rows and {columns} columns, smoothed by this chapter's "
        "own program. Every third row and column is drawn.",
        alt="Two maps of hills. The right quarter of the second is all zeros.",
        where=run,
        legend={"data": "low ground", "b": "a hill", "fault": "exactly 0"},
    )


def window(run: Run) -> Html:
    """What the thread of the middle cell reads and writes, on a map of 5 by 5."""
    assert run.trace is not None
    (store,) = (one for one in run.trace.select("out") if one.subscript == (2, 2))
    reads = run.trace.select("heights", block=store.block, thread=store.thread)
    heights = {one.index: f"{one.value.real:.0f}" for one in reads}
    cells = range(25)
    return figures.figure(
        [
            Cells(
                "One thread reads nine heights",
                ["read" if cell in heights else "data" for cell in cells],
                [heights.get(cell) for cell in cells],
                columns=5,
                ticks=False,
            ),
            Cells(
                "It writes their mean to its own cell of the output",
                ["write" if cell == store.index else "idle" for cell in cells],
                [f"{store.value.real:.0f}" if cell == store.index else None for cell in cells],
                columns=5,
                ticks=False,
            ),
        ],
        caption="The work of the middle cell's thread, on a map of 5 by 5.",
        alt="A square of nine cells is read from the map, and one cell of the output is written.",
        where=run,
        legend={"data": "not read by this thread", "idle": "other threads' cells"},
    )


def mechanism(run: Run) -> Html:
    """`run` has a map of 2 by 3, and blocks of one thread."""
    rows, columns = run.outputs["got"].shape
    assert threads(run) == (rows, columns) == (2, 3)
    done = written(run)
    boxes = [
        Box("rows", 0, 0, f"the map has {rows} rows"),
        Box("columns", 1, 0, f"the map has {columns} columns"),
        Box("x", 0, 1, f"x is 0 or {rows - 1}", "a"),
        Box("y", 1, 1, f"y is 0, 1 or {columns - 1}", "b"),
        Box("row", 0, 2, "row 2 does not exist", "slack"),
        Box("column", 1, 2, "column 2 never comes up", "wrong"),
    ]
    arrows = [
        Arrow("rows", "x"),
        Arrow("columns", "y"),
        Arrow("x", "column", role="a"),
        Arrow("y", "row", role="b"),
    ]
    places = [(row, column) for row in range(columns) for column in range(columns)]
    cells = [
        Box(f"{row}.{column}", column, row, *_toy_cell(row, column, rows, done))
        for row, column in places
        if row < rows or column < rows
    ]
    return figures.figure(
        [
            Diagram("The axes cross over", boxes, arrows, rows=["shape", "launch", "kernel"]),
            Diagram(
                "Where the six threads go",
                cells,
                columns=[f"column {column}" for column in range(columns)],
                rows=[f"row {row}" for row in range(columns)],
            ),
        ],
        caption="A map of 2 rows and 3 columns, with blocks of one thread. There are six threads "
        "for six cells, but two of them land below the map, and the last column gets none.",
        alt="The launch sizes x by the rows and y by the columns, and the kernel uses them the "
        "other way round. Its threads cover three rows of two columns.",
        where=run,
        legend={"right": "written", "wrong": "stays 0", "slack": "outside the map"},
    )


def _toy_cell(row: int, column: int, rows: int, done: set[tuple[int, ...]]) -> tuple[str, str]:
    if row < rows and (row, column) not in done:
        return "no thread", "wrong"
    return f"x = {column}\ny = {row}", "right" if row < rows else "slack"


def explorer(bench: Bench) -> Explorer:
    def scene(rows: int, columns: int) -> Scene:
        run = bench.check(rows=rows, columns=columns, side=TOY_SIDE)
        (along_x, along_y), done = threads(run), written(run)

        def role(row: int, column: int) -> str:
            if row < rows and column < columns:
                return "right" if (row, column) in done else "wrong"
            return "slack" if row < along_y and column < along_x else "blank"

        lost = rows * columns - len(done)
        assert lost == len(wrong_items(run))
        ending = f"{lost} cells of the map get no thread" if lost else "nothing is lost"
        sentence = (
            f"The launch asks for {plural(along_x // TOY_SIDE, 'block')} along x and "
            f"{along_y // TOY_SIDE} along y. The kernel spreads them over {along_y} rows and "
            f"{along_x} columns, so {ending}."
        )
        most = max(TOY_LENGTHS)
        roles = [role(row, column) for row in range(most) for column in range(most)]
        return Scene(sentence, [Cells("The map and the threads", roles, columns=most, ticks=False)])

    return Explorer(
        "Which shapes of map lose cells?",
        [Slider("rows", "Rows", TOY_LENGTHS), Slider("columns", "Columns", TOY_LENGTHS)],
        scene,
        opening={"rows": 5, "columns": 12},
        presets={
            "wide": {"rows": 5, "columns": 12},
            "tall": {"rows": 12, "columns": 5},
            "square": {"rows": 9, "columns": 9},
            "oblong, yet right": {"rows": 5, "columns": 8},
            "nearly square, yet wrong": {"rows": 8, "columns": 9},
        },
        alt="A map of 5 rows and 12 columns, under threads that cover 12 rows and 8 columns.",
        where=bench.check("wide"),
        caption=f"The shipped code, with blocks of {TOY_SIDE} by {TOY_SIDE} threads.",
        legend={"right": "written", "wrong": "stays 0", "slack": "a thread outside the map"},
    )


def edges(bench: Bench) -> Html:
    rows = [
        [
            f"{rows} by {columns}",
            *(
                tables.outcome(bench.check(variant=variant, rows=rows, columns=columns))
                for variant in ("shipped", "fixed", "fixed_launch")
            ),
        ]
        for rows, columns in SHAPES
    ]
    return tables.table(
        ["Map", "Shipped", "Kernel changed", "Launch changed"],
        rows,
        caption="Rows by columns, on both sides of a block's edge.",
        where=bench.check("fixed"),
    )
