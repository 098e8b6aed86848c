import numpy as np

from casebook.book.bench import Bench
from casebook.book.draw import figures, tables
from casebook.book.draw.explorer import Choice, Explorer
from casebook.book.draw.scene import Arrow, Box, Cells, Diagram, Scene
from casebook.cases.ignored_strides import VIEWS
from casebook.cases.ignored_strides.slots import COLUMNS, slots_of, slots_read
from casebook.report.markup import Html

ROWS = 4  # of the parent

_LETTERS = "abcdefgh"
_TOY = np.arange(len(_LETTERS)).reshape(4, 2)[::2].ravel().tolist()  # the slots of the toy's view


def _toy_memory(row: int) -> list[Box]:
    return [
        Box(f"slot {slot}", slot, row, letter, "focus" if slot in _TOY else "data")
        for slot, letter in enumerate(_LETTERS)
    ]


def a_view() -> Html:
    roles = ["focus" if slot in _TOY else "data" for slot in range(len(_LETTERS))]
    values = [Box(f"value {i}", 2 + i, 1, _LETTERS[slot]) for i, slot in enumerate(_TOY)]
    arrows = [Arrow(f"slot {slot}", f"value {i}") for i, slot in enumerate(_TOY)]
    return figures.figure(
        [
            Cells(
                "A matrix x, and its view x[::2]",
                roles,
                _LETTERS,
                columns=2,
                rows=[f"row {row}" for row in range(4)],
                ticks=False,
            ),
            Diagram(
                "The same matrix in memory",
                _toy_memory(0) + values,
                arrows,
                columns=range(len(_LETTERS)),
                rows=["slots", "view"],
            ),
        ],
        caption="The view takes every second row. Its strides are 4 and 1: the next row is four "
        "slots on, and the next column is one slot on.",
        alt="A matrix of four rows and two columns holds a to h. The view of every second row "
        "is a, b, e and f, which lie in slots 0, 1, 4 and 5.",
        where="derived",
        legend={"focus": "in the view", "data": ""},
    )


def mechanism() -> Html:
    threads = [
        Box(f"thread {i}", i, 1, _LETTERS[i], "right" if i == slot else "wrong")
        for i, slot in enumerate(_TOY)
    ]
    wanted = [Box(f"wanted {i}", i, 2, _LETTERS[slot], "blank") for i, slot in enumerate(_TOY)]
    arrows = [Arrow(f"slot {i}", f"thread {i}", role="read") for i in range(len(_TOY))]
    return figures.figure(
        [
            Diagram(
                "The kernel is told: four values, from slot 0",
                _toy_memory(0) + threads + wanted,
                arrows,
                columns=range(len(_LETTERS)),
                rows=["slots", "read", "wanted"],
            )
        ],
        caption="Threads 2 and 3 read c and d, which the view leaves out. No thread reads e or f.",
        alt="Four threads read slots 0 to 3, and get a, b, c and d in place of a, b, e and f.",
        where="derived",
        legend={"focus": "in the view", "data": ""},
    )


def _sentence(read: np.ndarray, wanted: np.ndarray, size: int) -> str:
    misplaced, outside = int((read != wanted).sum()), int((~np.isin(read, wanted)).sum())
    if not misplaced:
        return f"All {len(read)} values come from the right slots."
    said = f"{misplaced} of the {len(read)} values come from the wrong slot."
    if (read >= size).any():
        return f"{said} The view has more values than slots, so those reads run past the parent."
    if outside:
        return f"{said} {outside} of those slots are not in the view at all."
    return f"{said} The kernel reads the right slots, but in the wrong order."


def explorer(bench: Bench) -> Explorer:
    def scene(variant: str, view: str, batch: int) -> Scene:
        read = slots_read(bench.check(variant=variant, view=view, batch=batch))
        wanted, size = slots_of(view, batch).ravel(), batch * ROWS * COLUMNS
        names = {(True, True): "a", (True, False): "b", (False, True): "c", (False, False): "idle"}
        return Scene(
            _sentence(read, wanted, size),
            [
                Cells(
                    "The parent's slots",
                    [names[slot in wanted, slot in read] for slot in range(size)],
                    range(size),
                    columns=2 * COLUMNS,
                    ticks=False,
                ),
                Cells(
                    "For each value of the view, the slot that it came from",
                    [
                        "right" if got == due else "fault" if got >= size else "wrong"
                        for got, due in zip(read, wanted, strict=True)
                    ],
                    read,
                    tips=[f"It should come from slot {due}." for due in wanted],
                    columns=2 * COLUMNS,
                    ticks=False,
                ),
            ],
        )

    return Explorer(
        "Which slots does the kernel read?",
        [
            Choice("variant", "Code", {"shipped": "as shipped", "fixed": "with the fix"}),
            Choice("view", "View", VIEWS),
            Choice("batch", "Batch", (1, 3)),
        ],
        scene,
        opening={"variant": "shipped", "view": "stepped", "batch": 3},
        presets={
            "the first report": {"variant": "shipped", "view": "stepped", "batch": 3},
            "a range of rows": {"variant": "shipped", "view": "middle", "batch": 3},
            "a batch of one hides it": {"variant": "shipped", "view": "middle", "batch": 1},
        },
        alt="The view holds every second row of 72 slots, but the kernel reads slots 0 to 35. "
        "Only the first six are the right ones.",
        where=bench.check("stepped"),
        caption="The parent x has the shape (batch, 4, 6), so each row of it fills six slots. "
        "Two of its rows are drawn on each line.",
        legend={
            "a": "in the view, and read",
            "b": "in the view, but not read",
            "c": "read, but not in the view",
            "idle": "neither",
            "fault": "past the end",
        },
    )


def sweep(bench: Bench) -> Html:
    rows = []
    for view, spelling in VIEWS.items():
        slots = slots_of(view)
        strides = ", ".join(str(stride // slots.itemsize) for stride in slots.strides)
        shipped, fixed = (
            bench.check(variant=variant, view=view, batch=3) for variant in ("shipped", "fixed")
        )
        outcome = tables.found(shipped) if shipped.findings else tables.outcome(shipped)
        rows.append([f"`{spelling}`", strides, outcome, tables.outcome(fixed)])
    return tables.table(
        ["View", "Strides", "Shipped", "Fixed"],
        rows,
        caption="Views of a parent of 3 by 4 by 6.",
        where=bench.check("fixed, stepped"),
    )
