from collections.abc import Iterator

from casebook.book.bench import Bench
from casebook.book.case import wrong_items
from casebook.book.draw import figures, panels, tables
from casebook.book.draw.explorer import Choice, Explorer, Slider
from casebook.book.draw.scene import Arrow, Box, Diagram, Scene, Tag
from casebook.cases.late_async_copy import CASE, ENDINGS
from casebook.model.run import Run
from casebook.model.trace import Access
from casebook.report.markup import Html, plural

STAGES, TILE = 3, 64

_COLUMNS = [f"stage {stage}" for stage in range(STAGES)]


def how_it_works(turns: int = 3) -> Html:
    boxes = [Box(f"begin {tile}", tile, 0, f"ask for tile {tile}", "write") for tile in (0, 1)]
    for turn in range(turns):
        ahead = turn + STAGES - 1
        boxes += [
            Box(f"use {turn}", turn % STAGES, turn + 1, f"multiply tile {turn}", "read"),
            Box(f"begin {ahead}", ahead % STAGES, turn + 1, f"ask for tile {ahead}", "write"),
        ]
    arrows = [Arrow(f"begin {tile}", f"use {tile}", role="write") for tile in range(turns)]
    rows = ["first", *(f"turn {turn}" for turn in range(turns))]
    return figures.figure(
        [Diagram("A ring of three stages. Time runs down", boxes, arrows, _COLUMNS, rows)],
        caption="Each arrow is a copy in flight. In turn 1, stage 0 is free again, and is chosen "
        "for tile 3.",
        alt="Tiles 0 and 1 are asked for first. Each turn then multiplies one tile, and asks for "
        "the tile two further on, in the stage that the turn before has finished with.",
        where="derived",
        legend={"write": "a copy begins", "read": "the stage is read"},
    )


def _first_slots(run: Run, variant: str) -> Iterator[tuple[str, Access]]:
    """What the model did to the first slot of each stage, in order: its mark, and the access."""
    assert run.trace is not None
    marks = {CASE.line(mark, variant): mark for mark in ("LAND", "LOAD")}
    for access in run.trace.select("ring", thread=0):
        if access.index % TILE == 0 and (access.line in marks or access.operation == "write"):
            yield marks.get(access.line, "STORE"), access


def mechanism(run: Run) -> Html:
    """Of the shipped model, when the copy lands between the store and the load."""
    *_, (_, store), (_, land), (_, load) = _first_slots(run, "shipped")
    answer, stray, loaded = (f"{access.value.real:g}" for access in (store, land, load))
    boxes = [
        Box("ask", 0, 0, "last turn: ask for a tile that nobody needs"),
        Box("flight", 2, 0, "is in flight", "idle", height=3),
        Box("end", 0, 1, "pass the barrier, and leave the loop", "barrier"),
        Box("store", 0, 2, f"store the answer, {answer}", "write"),
        Box("answer", 1, 2, f"holds {answer}", "right"),
        Box("land", 2, 3, f"lands with {stray}", "fault"),
        Box("stray", 1, 3, f"holds {stray}", "wrong", height=2),
        Box("load", 0, 4, f"load {loaded}, and write it out", "read"),
    ]
    arrows = [
        Arrow("ask", "flight"),
        Arrow("store", "answer", role="write"),
        Arrow("land", "stray", role="fault"),
        Arrow("stray", "load", role="read"),
    ]
    columns = ["the threads", "slot 0 of stage 0", "the copy"]
    return figures.figure(
        [Diagram("The end of the kernel. Time runs down", boxes, arrows, columns)],
        caption=f"One of the {TILE} results, with the numbers of the numba model. A number "
        "from the input takes the place of the answer.",
        alt=f"The threads begin a copy, leave the loop and store {answer}. The copy then writes "
        f"{stray} over it, and the threads load {loaded}.",
        where=run,
        legend={"idle": "", "write": "", "read": "", "right": "", "wrong": "", "fault": ""},
    )


def _ending(run: Run, variant: str) -> tuple[Diagram, int]:
    """The last copy, the store and the load in the order that they came, and the copy's stage."""
    last_three = list(_first_slots(run, variant))[-3:]
    words = {"LAND": "the last copy lands", "STORE": "the answer is stored"}
    is_spoilt = bool(wrong_items(run))
    boxes = []
    for row, (mark, access) in enumerate(last_three):
        loaded = "input is loaded instead" if is_spoilt else "the answer is loaded"
        role = {"LAND": "fault" if is_spoilt else "data", "STORE": "write"}.get(mark, "read")
        boxes.append(Box(mark, access.index // TILE, row, words.get(mark, loaded), role))
    stage = next(box.column for box in boxes if box.name == "LAND")
    taken = {(box.column, box.row) for box in boxes}
    boxes += [
        Box(f"{column} {row}", column, row, "", "idle")
        for column in range(STAGES)
        for row in range(len(last_three))
        if (column, row) not in taken
    ]
    return Diagram("After the last turn. Time runs down", boxes, columns=_COLUMNS), stage


def explorer(bench: Bench) -> Explorer:
    def scene(variant: str, tiles: int, lands: str) -> Scene:
        run = bench.check(variant, tiles=tiles, lands=lands)
        ending, stage = _ending(run, variant)
        if wrong := len(wrong_items(run)):
            outcome = f"It covers the answer, and {plural(wrong, 'result is', 'results are')} wrong"
        elif variant == "fixed":
            outcome = "The loop waits for it, so it can only land before the store"
        elif stage:
            outcome = "The answer is in stage 0, so the copy does no harm"
        else:
            outcome = f"It lands too {'early' if lands == 'before' else 'late'} to do harm, by luck"
        got, expected = run.outputs["got"], run.outputs["expected"]
        return Scene(
            f"With {plural(tiles, 'tile')}, the last copy goes to stage {stage}. {outcome}.",
            [ending, panels.compare("The results", got, expected, labels=False)],
        )

    def shipped(tiles: int, lands: str) -> dict[str, object]:
        return {"variant": "shipped", "tiles": tiles, "lands": lands}

    moments = {
        "before": "before the store",
        "between": "between the two",
        "after": "after the load",
    }
    return Explorer(
        "When does the last copy spoil the answer?",
        [
            Choice("variant", "Code", {"shipped": "as shipped", "fixed": "with the fix"}),
            Slider("tiles", "Tiles", range(1, 7)),
            Choice("lands", "The copy would land", moments),
        ],
        scene,
        opening=shipped(5, "between"),
        presets={
            "a spoilt answer": shipped(5, "between"),
            "right by luck": shipped(5, "before"),
            "a size that hides it": shipped(6, "between"),
        },
        alt="With 5 tiles, the answer is stored in stage 0, the last copy lands there, and all "
        f"{TILE} results are wrong.",
        where=bench.check("shipped"),
        caption="These are runs of the numba model. On a GPU, nobody chooses the moment.",
        legend={"idle": "", "data": "", "write": "", "read": "", "fault": ""},
    )


def endings(bench: Bench) -> Html:
    """The C++ program with each way to end its loop."""
    rows = []
    for name, label in ENDINGS.items():
        checked, many = bench.check_cpp(name), bench.cpp(f"{name}, many")
        on_checker = tables.found(checked) if isinstance(checked, Run) else Tag("no nvcc", "idle")
        small = bench.cpp(name)
        if isinstance(small, Run) and isinstance(many, Run):
            wrong = tables.wrong_count(int(many.outputs["wrong"].item()))
            rows.append([label, on_checker, _racecheck(small), wrong])
        else:
            rows.append([label, on_checker, *[Tag("no result", "unwritten")] * 2])
    last = bench.cpp("fixed, many")
    return tables.table(
        ["The loop's end", "The checker", "racecheck", "The GPU, with many blocks"],
        rows,
        caption="The C++ program. The checker and racecheck had one block. The GPU's columns:",
        where=last if isinstance(last, Run) else last.LABEL,
    )


def _racecheck(run: Run) -> Tag:
    if run.findings:
        return tables.found(run)
    ran = any(one.status == "ran" for one in run.sanitizer)
    return Tag("clean", "right") if ran else Tag("no verdict", "unwritten")
