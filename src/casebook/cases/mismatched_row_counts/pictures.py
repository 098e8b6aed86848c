from typing import Any

from casebook.book.bench import Bench
from casebook.book.case import wrong_items
from casebook.book.draw import figures, tables
from casebook.book.draw.explorer import Choice, Explorer, Slider
from casebook.book.draw.scene import Arrow, Box, Diagram, Scene, Tag
from casebook.cases.mismatched_row_counts import TOKENS
from casebook.cases.mismatched_row_counts.reads import extra_rows, rows_read
from casebook.hardware import cpp
from casebook.model.run import Run
from casebook.report.markup import Html, plural

ROWS, EXPERTS = 4, 2
TOY: dict[str, Any] = {"rows": ROWS, "experts": EXPERTS}
LEGEND = {
    "read": "a row that is needed",
    "wrong": "read needlessly, in the next expert",
    "fault": "read needlessly, outside the allocation",
    "slack": "outside the allocation",
    "data": "",
    "idle": "not read",
}


def routing() -> Html:
    chosen = [(0, 1), (1, 2), (1, 2), (1, 2)]
    counts = [sum(expert in pair for pair in chosen) for expert in range(4)]
    boxes = [Box(f"token {t}", t, 0, t) for t in range(len(chosen))]
    for expert, count in enumerate(counts):
        role = "read" if count else "idle"
        boxes.append(Box(f"expert {expert}", expert, 1, expert, role))
        boxes.append(Box(f"count {expert}", expert, 2, count, "blank"))
    arrows = [Arrow(f"token {t}", f"expert {e}") for t, pair in enumerate(chosen) for e in pair]
    rows = ["token", "expert", "its tokens"]
    return figures.figure(
        [Diagram("Each token goes to two of four experts", boxes, arrows, rows=rows)],
        caption="How many tokens an expert gets depends on the text. The host launches the kernel "
        "for each expert that has any.",
        alt="Four tokens each point to two of four experts, which get 1, 4, 3 and 0 tokens.",
        where="a made-up example",
        legend={"read": "has work to do", "idle": "is skipped"},
    )


def _blocks_and_rows(title: str, run: Run) -> Diagram:
    boxes, arrows = [], []
    for block, rows in enumerate(rows_read(run)):
        boxes.append(Box(f"block {block}", rows[0], 0, block, width=len(rows)))
        for row in rows:
            role = "read" if row < ROWS else "fault"
            boxes.append(Box(f"row {row}", row, 1, row, role))
            arrows.append(Arrow(f"block {block}", f"row {row}", role=role))
    boxes.append(Box("matrix", 0, 2, "the expert's matrix", width=ROWS))
    if extra := extra_rows(run):
        boxes.append(Box("beyond", ROWS, 2, "whatever comes next", "slack", width=extra))
    return Diagram(title, boxes, arrows, rows=["block", "row"])


def mechanism(bench: Bench) -> Html:
    meant, done = (bench.check(variant=one, expert=0, **TOY) for one in ("fixed", "shipped"))
    return figures.figure(
        [
            _blocks_and_rows("The host launches a block for each row", meant),
            _blocks_and_rows("But each block takes two", done),
        ],
        caption="Two tokens, and a matrix of four rows. Blocks 0 and 1 do all the work. Blocks 2 "
        "and 3 read four rows that are not the expert's, and store nothing.",
        alt="Four blocks should read rows 0 to 3, one each. They read two each, so blocks 2 and 3 "
        "read rows 4 to 7, past the end of the matrix.",
        where=done,
        legend={"read": "read, and its result stored", "fault": "read, and dropped", "slack": ""},
    )


def _scene(run: Run) -> Scene:
    blocks, start = rows_read(run), run.parameters["expert"] * ROWS
    end = EXPERTS * ROWS
    memory = ["idle"] * end + ["slack"] * ROWS
    boxes, arrows = [], []
    for block, rows in enumerate(blocks):
        boxes.append(Box(f"block {block}", start + rows[0], 0, block, width=len(rows)))
        for row in rows:
            at = start + row
            memory[at] = "read" if row < ROWS else "wrong" if at < end else "fault"
            arrows.append(Arrow(f"block {block}", f"row {at}"))
    boxes += [Box(f"row {at}", at, 1, "", role) for at, role in enumerate(memory)]
    boxes += [Box(f"expert {e}", e * ROWS, 2, f"expert {e}", width=ROWS) for e in range(EXPERTS)]
    boxes.append(Box("outside", end, 2, "outside", "slack", width=ROWS))
    if not extra_rows(run):
        outcome = "Every read is inside the expert."
    elif "fault" in memory:
        outcome = "The surplus blocks leave the allocation, so a GPU may stop with an error."
    else:
        outcome = "The surplus blocks read the next expert, so a GPU sees nothing wrong."
    return Scene(
        f"The host launches {len(blocks)} blocks, and each takes {plural(len(blocks[0]), 'row')}. "
        f"{outcome}",
        [Diagram("Each block, over the rows that it reads", boxes, arrows)],
    )


def explorer(bench: Bench) -> Explorer:
    def scene(variant: str, tokens: int, expert: int) -> Scene:
        run = bench.check(variant=variant, tokens=tokens, expert=expert, **TOY)
        assert not wrong_items(run)
        return _scene(run)

    return Explorer(
        "When does a read leave the allocation?",
        [
            Choice("variant", "Code", {"shipped": "as shipped", "fixed": "with the fix"}),
            Slider("tokens", "Tokens", range(1, 6)),
            Choice("expert", "Expert", {0: "the first", 1: "the last"}),
        ],
        scene,
        opening={"variant": "shipped", "tokens": 2, "expert": 0},
        presets={
            "writing a reply": {"variant": "shipped", "tokens": 1, "expert": 1},
            "hidden": {"variant": "shipped", "tokens": 2, "expert": 0},
            "the crash": {"variant": "shipped", "tokens": 2, "expert": 1},
        },
        alt="Four blocks read the first expert's four rows, and then the second expert's four.",
        where=bench.check(expert=0, **TOY),
        caption="Two experts of four rows, in one allocation. On the checker, which carries on "
        "after a stray read, the results are right in every state.",
        legend=LEGEND,
    )


def calls(run: Run) -> dict[str, str]:
    """What each CUDA call of the C++ program returned, in order."""
    lines = str(run.outputs[cpp.PRINTED]).splitlines()
    said = (line.partition(": ") for line in lines if not line.startswith("cudaError"))
    return {call: answer for call, _, answer in said if answer}


def calls_list(run: Run) -> str:
    """As Markdown, for a claim about hardware."""
    lines = [f"1. {call.capitalize()}: `{answer}`" for call, answer in calls(run).items()]
    return "\n".join(lines)


def sweep(bench: Bench) -> Html:
    rows = []
    for tokens in TOKENS:
        extra = extra_rows(bench.check(f"shipped, {tokens}"))
        on_gpu = (bench.hardware(f"{variant}, {tokens}") for variant in ("shipped", "fixed"))
        stray = Tag(str(extra), "fault" if extra else "right")
        rows.append([tokens, stray, *map(tables.outcome, on_gpu)])
    return tables.table(
        ["Tokens", "Stray rows", "Shipped", "Fixed"],
        rows,
        caption="The last expert, which has 64 rows. The checker counted the shipped code's stray "
        "rows. The last two columns are the numba program on a GPU "
        f"({bench.hardware_label('shipped, 2')}).",
    )
