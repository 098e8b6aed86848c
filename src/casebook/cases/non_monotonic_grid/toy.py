"""A split with a launch rule that aims for 4 blocks, which is small enough to draw whole."""

import numpy as np

from casebook.book.draw import figures
from casebook.book.draw.scene import Arrow, Box, Diagram
from casebook.report.markup import Html

AIM = 4
DATASET = 10
LEAF = "ABCDEFGH"
GOES_LEFT = np.isin(list(LEAF), list("ACDH"))


def blocks(rows: int, aim: int = AIM) -> list[range]:
    """The rows of each block, by the reproducer's rule."""
    threads = 2
    while threads * aim < rows:
        threads *= 2
    return [range(first, min(first + threads, rows)) for first in range(0, rows, threads)]


def how_it_works() -> Html:
    sides = ["a" if left else "c" for left in GOES_LEFT]
    order = np.argsort(~GOES_LEFT, kind="stable")
    split = Diagram(
        "A split moves the left rows in front of the right rows",
        [Box(name, at, 0, name, sides[at]) for at, name in enumerate(LEAF)]
        + [Box(f"to {LEAF[row]}", at, 1, LEAF[row], sides[row]) for at, row in enumerate(order)],
        [Arrow(name, f"to {name}", role=sides[at]) for at, name in enumerate(LEAF)],
        rows=["before", "after"],
    )
    own = blocks(len(LEAF))
    counts = [0, *(int(GOES_LEFT[rows].sum()) for rows in own)]
    starts = np.cumsum(counts)
    counting = Diagram(
        "Four blocks count their left rows, in a buffer of five slots",
        [Box(f"block{b}", b + 1, 0, f"{b}: {LEAF[r.start : r.stop]}") for b, r in enumerate(own)]
        + [Box(f"count{s}", s, 1, n, "write" if s else "idle") for s, n in enumerate(counts)]
        + [Box(f"start{s}", s, 2, start) for s, start in enumerate(starts)],
        [Arrow(f"block{b}", f"count{b + 1}", role="write") for b in range(len(own))]
        + [Arrow(f"count{s}", f"start{s}") for s in range(len(counts))],
        columns=[f"slot {s}" for s in range(len(counts))],
        rows=["block", "counts", "summed"],
    )
    return figures.figure(
        [split, counting],
        caption="Block 1 has rows C and D, which both go left, so it writes 2 to slot 2. After the "
        f"prefix sum, slot 1 says that {starts[1]} left row comes before them, so they go to "
        f"places {starts[1]} and {starts[1] + 1}, counting from 0. The last slot says where the "
        "right rows begin.",
        alt="Rows A, C, D and H move to the front. Four blocks write their counts of left rows, "
        f"{counts[1:]}, to slots 1 to 4, and the prefix sum makes them {starts.tolist()}.",
        where="derived, with blocks of 2",
        legend={"a": "goes left", "c": "goes right", "write": "written by a block"},
    )


def overflow() -> Html:
    slots = len(blocks(DATASET)) + 1

    def launch(subject: str, rows: int) -> Diagram:
        own = blocks(rows)
        roles = ["idle"] + ["write" if b + 1 < slots else "fault" for b in range(len(own))]
        return Diagram(
            f"{subject} of {rows} rows gets {len(own)} blocks of {len(own[0])} threads",
            [Box(f"block{b}", b + 1, 0, f"{len(mine)} rows") for b, mine in enumerate(own)]
            + [Box(f"slot{s}", s, 1, s, role) for s, role in enumerate(roles)],
            [Arrow(f"block{b}", f"slot{b + 1}", role=roles[b + 1]) for b in range(len(own))],
            columns=[""] * (slots + 1),  # so that both launches are drawn to one scale
            rows=["block", "slot"],
        )

    return figures.figure(
        [launch("A dataset", DATASET), launch("A leaf", len(LEAF))],
        caption=f"The buffer is made for the dataset's launch, so it has {slots} slots. The leaf "
        "has fewer rows but one more block, and that block has no slot.",
        alt="Three blocks write slots 1 to 3 of a buffer of four. Then four smaller blocks write "
        "slots 1 to 4, and slot 4 is past the end.",
        where=f"derived, with an aim of {AIM} blocks",
        legend={"write": "written by a block", "fault": "past the end of the buffer"},
    )
