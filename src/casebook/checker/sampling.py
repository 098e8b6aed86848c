"""Checking some blocks of a huge launch, without blaming them for what the others left undone."""

from collections.abc import Iterable, Sequence

from casebook.checker.memory import UNKNOWN, Allocation


def choose_blocks(count: int, most: int | None) -> Sequence[int]:
    """The first, the last and an even spread."""
    if most is None or count <= most:
        return range(count)
    return [step * (count - 1) // (most - 1) for step in range(most)]


def doubt_skipped_blocks(arguments: Iterable[Allocation]) -> None:
    """Mark what the skipped blocks might have changed: in the arrays that the others changed,
    all but the items that those stored plainly, and in any array, what is still unwritten."""
    for allocation in arguments:
        shadow, marks = allocation.shadow, allocation.marks
        assert shadow is not None
        if shadow.writes or shadow.atomics:
            stored = {at: marks[at] for cells in shadow.writes.values() for at in cells}
            allocation.mark_all(UNKNOWN)
            for at, mark in stored.items():
                if all(at not in cells for cells in shadow.atomics.values()):
                    marks[at] = mark  # a load looks at an item's first byte only
        allocation.doubt_unwritten()
