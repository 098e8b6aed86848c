from itertools import product

from casebook.book.bench import Bench
from casebook.book.draw import figures, tables
from casebook.book.draw.explorer import Choice, Explorer, Slider
from casebook.book.draw.scene import Arrow, Box, Cells, Diagram, Scene, Table
from casebook.cases.stale_graph_pointers import FORMATS
from casebook.cases.stale_graph_pointers.slots import Slot, landings, right_slots
from casebook.model.run import Run
from casebook.report.markup import Html

_CODE = {"unpatched": "with no patching", "shipped": "as shipped", "fixed": "with the fix"}
_BITS = {(8, 16): "8 and 16", (16, 16): "both 16", (8, 8): "both 8"}


def _named(row: int) -> str:
    return f"layer {row // 2}'s {'value' if row % 2 else 'key'}"


def the_cache(run: Run, token: int) -> Html:
    """Of a program that is right."""
    rows, tokens, _ = run.outputs["got"].shape
    assert all(meant == slot for meant, slot in landings(run).items())
    roles = ["data"] * token + ["write"] + ["idle"] * (tokens - token - 1)
    labels = [f"token {at}" if at <= token else "" for at in range(tokens)]
    names = [Slot(row, 0).letters for row in range(rows)]
    title = f"The cache, as token {token} goes through two layers"
    return figures.figure(
        [Cells(title, roles * rows, labels * rows, columns=tokens, rows=names, ticks=False)],
        caption="K0 is the row of layer 0's keys, and V0 is the row of its values. Each token "
        "fills the next slot of every row.",
        alt=f"Four rows of {tokens} slots. Token {token} writes one slot in each row.",
        where=run,
        legend={"data": "kept from earlier", "write": "written now", "idle": "still empty"},
    )


def plain_replays(run: Run) -> Html:
    """The first copy of a graph that is never patched."""
    tokens = run.outputs["got"].shape[1]
    assert {slot for meant, slot in landings(run).items() if meant.row == 0} == {Slot(0, 0)}
    boxes = [Box("node", 0, 1, "the recorded copy, whose destination is slot 0", width=tokens)]
    arrows = [Arrow("node", "slot 0", role="write")]
    for token in range(tokens):
        held = ("empty", "idle") if token else (f"written {tokens} times", "fault")
        boxes += [
            Box(f"token {token}", token, 0, f"token {token}'s key", "read"),
            Box(f"slot {token}", token, 2, f"slot {token}:\n{held[0]}", held[1]),
        ]
        arrows.append(Arrow(f"token {token}", "node", role="read"))
    return figures.figure(
        [Diagram(f"One graph, launched for {tokens} tokens with no patching", boxes, arrows)],
        caption="Each launch of the graph reads a new key, because the memory at the copy's "
        "source has changed. It writes to the old slot, because the destination has not. This is "
        "drawn from the numba program below, which keeps a list in place of a graph.",
        alt="Three tokens' keys pass through one recorded copy, which writes them all to slot 0.",
        where=run,
        legend={"read": "", "idle": "", "fault": "overwritten"},
    )


def mechanism(run: Run) -> Html:
    """Token 1's copies, between the destinations that were captured and those that are listed."""
    rows, boxes, arrows = len(run.outputs["got"]), [], []
    went = {meant.row: slot for meant, slot in landings(run).items() if meant.token == 1}
    for row in range(rows):
        kernel = run.launches[3 * (row // 2) + 1 + row % 2].kernel
        role = "right" if went[row] == Slot(row, 1) else "fault"
        boxes.append(Box(f"copy {row}", 1, row, f"{_named(row)}\n{kernel}", role))
        arrows.append(Arrow(f"copy {row}", str(went[row]), role=role))
        for token, slot in enumerate((Slot(row, 0), Slot(row, 1))):
            used = "write" if slot in went.values() else "idle"
            boxes.append(Box(str(slot), 2 * token, row, f"{slot.letters}, slot {token}", used))
    columns = ["as captured", "the graph's copies", "the new list"]
    return figures.figure(
        [Diagram("Where the four copies of token 1 write", boxes, arrows, columns)],
        caption="Only the two launches of `copy_8` are patched, and they take the first two "
        "destinations in the list. The two launches of `copy_16` keep those of token 0. This is "
        "drawn from the numba program, which leaves the same cache as the real graph.",
        alt="Layer 0's key goes to its own slot, and layer 1's key goes to the slot of layer 0's "
        "value. Both values go to slot 0, as they were captured.",
        where=run,
        legend={"right": "goes to its own slot", "fault": "goes astray", "idle": "not written"},
    )


def _cache_after(token: int, went: dict[Slot, Slot]) -> Cells:
    held = {slot: meant for meant, slot in went.items() if meant.token <= token}
    slots, roles, labels = sorted(went), [], []
    for slot in slots:
        if meant := held.get(slot):
            roles.append("right" if meant == slot else "wrong")
        else:
            roles.append("unwritten" if slot.token <= token else "idle")
        labels.append(f"{meant.letters}:{meant.token}" if meant else "")
    names = [slot.letters for slot in slots if slot.token == 0]
    columns = len(slots) // len(names)
    return Cells("The cache afterwards", roles, labels, columns=columns, rows=names, ticks=False)


def explorer(bench: Bench) -> Explorer:
    def run_of(variant: str, bits: tuple[int, int]) -> Run:
        return bench.check(variant=variant, layers=3, key_bits=bits[0], value_bits=bits[1])

    def scene(variant: str, bits: tuple[int, int], token: int) -> Scene:
        went = landings(run_of(variant, bits))
        own = {meant: slot for meant, slot in went.items() if meant.token == token}
        stale = sum(slot.token != token for slot in own.values())
        astray = sum(slot.row != meant.row for meant, slot in own.items())
        if stale == len(own):
            sentence = f"All {stale} of token {token}'s copies overwrite slot 0."
        elif stale:
            sentence = f"Of token {token}'s {len(own)} copies, {stale} overwrite slot 0"
            sentence += f", and {astray} write to another copy's row." if astray else "."
        elif token:
            sentence = f"All {len(own)} copies are patched, and each writes to its own slot."
        else:
            sentence = "The graph is captured for token 0, so every copy is right."
        rows = [
            [_named(meant.row), tables.verdict(slot == meant, f"{slot.letters}, slot {slot.token}")]
            for meant, slot in own.items()
        ]
        return Scene(sentence, [Table("", ["Copy", "Writes to"], rows), _cache_after(token, went)])

    def shipped(bits: tuple[int, int], token: int) -> dict[str, object]:
        return {"variant": "shipped", "bits": bits, "token": token}

    return Explorer(
        "Where does each copy write?",
        [
            Choice("variant", "Code", _CODE),
            Choice("bits", "Bits of keys and values", _BITS),
            Slider("token", "Token", range(4)),
        ],
        scene,
        opening=shipped((8, 16), 1),
        presets={
            "the first replay": shipped((8, 16), 1),
            "the report": shipped((8, 16), 3),
            "the default formats": shipped((16, 16), 3),
            "the first token": shipped((8, 16), 0),
        },
        alt="After token 1, layer 0's keys are right. Two keys are in other rows, and all three "
        "values have overwritten slot 0.",
        where=run_of("shipped", (8, 16)),
        caption="Three layers, in the numba program. A slot shows what was last written to it: "
        "K2:1 is layer 2's key for token 1.",
        legend={"wrong": "holds something else", "unwritten": "left empty", "idle": "not yet due"},
    )


def sweep(bench: Bench, layers: int, tokens: int) -> Html:
    rows = {bits: list[object](bits) for bits in FORMATS}
    for (keys, values), variant in product(FORMATS, ("shipped", "fixed")):
        shape = {"layers": layers, "tokens": tokens, "key_bits": keys, "value_bits": values}
        right = right_slots(run := bench.check(variant=variant, trace=False, **shape))
        assert right.all() == (variant == "fixed" or keys == values)
        rows[keys, values].append(tables.verdict(bool(right.all()), str(right.sum())))
    return tables.table(
        ["Bits of a key", "Bits of a value", "Shipped", "Fixed"],
        rows.values(),
        caption=f"How many of the {right.size} slots are right, with {layers} layers and {tokens} "
        "tokens, in the numba program.",
        where=run,
    )
