from itertools import groupby

from casebook.book.bench import Bench
from casebook.book.draw import figures
from casebook.book.draw.explorer import Choice, Explorer, Slider, Toggle
from casebook.book.draw.scene import Arrow, Box, Cells, Diagram, Scene, Span
from casebook.cases.negative_padding_index import CASE, SHIPPED_TILES
from casebook.model.run import Run
from casebook.model.trace import Access
from casebook.report.markup import Html, plural

LEGEND = {
    "a": "left halo",
    "b": "tile",
    "c": "right halo",
    "data": "zero",
    "fault": "read from before the row",
}


def sources(run: Run, block: int) -> dict[int, Access | None]:
    """For each slot of a block's window: the read of the signal that filled it, if any did."""
    assert run.trace is not None
    signal, window = run.trace.buffer("signal").id, run.trace.buffer("window").id
    held: dict[int, Access] = {}
    filled: dict[int, Access | None] = {}
    for access in sorted(run.trace.select(block=block), key=lambda a: (a.phase, a.thread)):
        if access.buffer == signal:
            held[access.thread] = access
        elif access.buffer == window and access.operation == "write":
            filled[access.index] = held.pop(access.thread, None)
    return dict(sorted(filled.items()))


def _part(run: Run, slot: int) -> str:
    """The role of a slot of the window: in the left halo, the tile or the right halo."""
    padding, tile = run.parameters["padding"], run.parameters["tile"]
    return "a" if slot < padding else "b" if slot < padding + tile else "c"


def _held(reads: list[Access | None]) -> str:
    items = [read.index for read in reads if read]
    if not items:
        return "zeros"
    named = f"items {items[0]} to {items[-1]}" if items[1:] else f"item {items[0]}"
    return named if reads[0] else f"zeros, {named}"


def window(run: Run, block: int) -> Cells:
    filled = sources(run, block)
    roles = [
        "data" if read is None else "fault" if read.fault else _part(run, slot)
        for slot, read in filled.items()
    ]
    parts = [list(slots) for _, slots in groupby(filled, lambda slot: _part(run, slot))]
    spans = [Span(part[0], part[-1] + 1, _held([filled[slot] for slot in part])) for part in parts]
    return Cells(f"The shared window of tile {block}", roles, columns=64, spans=spans)


def how_it_works(run: Run) -> Html:
    width, tile, padding = (run.parameters[name] for name in ("width", "tile", "padding"))
    items = {slot: read.index for slot, read in sources(run, block=1).items() if read}
    boxes = [Box(f"item {slot}", slot, 0, item) for slot, item in items.items()]
    boxes += [Box(f"slot {slot}", slot, 1, item, _part(run, slot)) for slot, item in items.items()]
    boxes += [Box(f"out {t}", padding + t, 2, tile + t) for t in range(tile)]
    arrows = [Arrow(f"item {slot}", f"slot {slot}") for slot in items]
    arrows += [Arrow(f"slot {tap}", "out 0") for tap in range(width)]
    first = f"Output {tile} is made from items {items[0]} to {items[width - 1]}"
    return figures.figure(
        [
            Diagram(
                "What the block for tile 1 does", boxes, arrows, rows=["row", "window", "output"]
            )
        ],
        caption=f"Tiles of {tile}, a filter of width {width} and a padding of {padding}. Tiles and "
        f"items are numbered from 0, and each box shows its item's number. {first}, and each later "
        "output from items one further to the right.",
        alt=f"Items of the row are copied to a window: two halos, and the tile between. {first}.",
        where=run,
        legend={role: LEGEND[role] for role in "abc"},
    )


def _left_halo(run: Run, title: str, columns: int) -> Diagram:
    """Tile 1's left halo under the items that it is read from, ending in the last column."""
    tile, padding = run.parameters["tile"], run.parameters["padding"]
    before = columns - tile
    boxes = [
        Box("before", 0, 0, "before the row", "blank", width=before),
        Box("tile", before, 0, "tile 0", "blank", width=tile),
    ]
    boxes += [
        Box(f"item {item}", before + item, 1, item, "slack" if item < 0 else "data")
        for item in range(-before, tile)
    ]
    arrows = []
    for slot, read in sources(run, block=1).items():
        if read and slot < padding:
            role = "fault" if read.fault else "a"
            boxes.append(Box(f"slot {slot}", before + read.index, 2, read.index, role))
            arrows.append(Arrow(f"item {read.index}", f"slot {slot}", role=role))
    return Diagram(f"A padding of {padding} {title}", boxes, arrows, rows=["", "memory", "halo"])


def mechanism(narrow: Run, wide: Run) -> Html:
    columns = wide.parameters["padding"]
    return figures.figure(
        [
            _left_halo(narrow, "fits within tile 0", columns),
            _left_halo(wide, "reaches past tile 0", columns),
        ],
        caption=f"Where tile 1 gets its left halo, with tiles of {wide.parameters['tile']}. The "
        "slots that lie before the start of the row should get zeros, but they are read from "
        "memory like the others.",
        alt="A narrow halo is read from tile 0. A wide halo starts at negative indices, in the "
        "memory before the row.",
        where=wide,
        legend={role: LEGEND[role] for role in ("a", "fault")} | {"slack": "not part of the row"},
    )


def _unlucky(title: str, early: Access, late: Access, steps: tuple[str, str, str]) -> Diagram:
    """Two threads that share a slot, with time running down."""
    first, second, outcome = steps
    return Diagram(
        title,
        [
            Box("early", 0, 0, first, early.operation),
            Box("late", 1, 1, second, late.operation),
            Box("outcome", 0, 2, outcome, "fault", width=2),
        ],
        [Arrow("early", "late", "no barrier"), Arrow("late", "outcome", role="fault")],
        columns=[f"thread {early.thread}, early", f"thread {late.thread}, late"],
    )


def races(run: Run) -> Html:
    assert run.trace is not None
    select, tile, padding = run.trace.select, run.parameters["tile"], run.parameters["padding"]
    stores = select("window", line=CASE.line("TILE"))
    clear = select("window", line=CASE.line("FAULT clear"))[0]
    shift = select("window", line=CASE.line("FAULT shift"), operation="read")[0]
    wiped, ahead = (
        next(one for one in stores if (one.index, one.phase) == (other.index, other.phase))
        for other in (clear, shift)
    )
    old, new = ahead.thread, tile + ahead.thread
    clearing = (
        f"stores item {wiped.thread} in slot {wiped.index}",
        f"clears slot {clear.index}",
        f"The window holds 0 in place of item {wiped.thread}",
    )
    shifting = (
        f"stores item {new} over item {old}, in slot {ahead.index}",
        f"copies slot {shift.index} to the left halo",
        f"The halo holds item {new} in place of item {old}",
    )
    return figures.figure(
        [
            _unlucky("The clearing, as tile 0 is loaded", wiped, clear, clearing),
            _unlucky("The shift, as tile 1 is loaded", ahead, shift, shifting),
        ],
        caption=f"The unlucky order of each race, with time running down. With tiles of {tile} and "
        f"a padding of {padding}, the tile lies in slots {padding} to {padding + tile - 1}. In the "
        "opposite order, the window ends up right. The threads and slots come from a run, and we "
        "worked out what this order would do to them.",
        alt="A late clearing wipes out an item that another thread has stored. A late shift "
        "copies an item of the new tile, which another thread has stored over the old one.",
        where=run,
    )


def load(bench: Bench, width: int, tile: int, padding: int, variant: str = "shipped") -> Run:
    return bench.check(
        variant=variant, width=width, tile=tile, padding=padding, length=3 * tile, load_only=True
    )


def lowest_read(run: Run, block: int) -> int:
    return min(read.index for read in sources(run, block).values() if read)


def _outcome(cells: Cells, padding: int) -> str:
    halo = cells.roles[:padding]
    if strays := halo.count("fault"):
        return f"reads {plural(strays, 'item')} from before the start of the row"
    if zeros := halo.count("data"):
        return f"rightly has {plural(zeros, 'zero')} for what lies before the start of the row"
    return "finds all of its left halo inside the row"


def explorer(bench: Bench) -> Explorer:
    def scene(width: int, tile: int, causal: bool, block: int, fixed: bool) -> Scene:
        padding = width - 1 if causal else width // 2
        cells = window(load(bench, width, tile, padding, "fixed" if fixed else "shipped"), block)
        return Scene(
            f"With tiles of {tile} and a padding of {padding}, tile {block} "
            f"{_outcome(cells, padding)}. For a filter of this width, fairseq uses tiles of "
            f"{SHIPPED_TILES[width]}.",
            [cells],
        )

    faulty = {"width": 127, "tile": 64, "causal": True, "block": 1, "fixed": False}
    return Explorer(
        "Where does each slot of the window come from?",
        [
            Slider("width", "Filter width", list(SHIPPED_TILES)),
            Slider("tile", "Tile size", (32, 64, 128, 256)),
            Choice("causal", "Padding", {False: "width // 2", True: "width - 1"}),
            Choice("block", "Tile to show", range(3)),
            Toggle("fixed", "With the fix"),
        ],
        scene,
        opening=faulty,
        presets={
            "the question": faulty | {"width": 7, "block": 0},
            "fairseq's tile": faulty | {"tile": 128},
            "a smaller tile": faulty,
            "the fix": faulty | {"fixed": True},
        },
        alt="With tiles of 64 and a padding of 126, the first 62 slots come from before the row.",
        where=bench.check("asked about"),
        legend=LEGEND,
    )
