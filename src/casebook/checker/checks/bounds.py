"""out-of-bounds: an index outside its own axis, wherever in memory it lands."""

from typing import TYPE_CHECKING

from casebook.checker.state import Site, now

if TYPE_CHECKING:
    from casebook.checker.view import View


def report(operation: str, array: "View", index: tuple[int, ...], site: Site, at: int) -> None:
    item, details = array.describe(index, site)
    shape = array.shape
    extent = f"has {shape[0]} items" if len(shape) == 1 else f"has shape {shape}"
    now.session.report(
        "out-of-bounds",
        "error",
        site,
        f"{operation} of {item}, but this {array.allocation.space} array {extent}",
        _cause(array, index, at),
        **details,
    )


def report_wrap(array: "View", index: tuple[int, ...], site: Site) -> None:
    item, details = array.describe(index, site)
    now.session.report(
        "out-of-bounds",
        "warning",
        site,
        f"{item} has a negative index, which wraps round to the end",
        "numba wraps as Python does. If that was not meant, the lower edge needs a guard.",
        **details,
    )


def _cause(array: "View", index: tuple[int, ...], at: int) -> str:
    if any(i < 0 or i >= 2**32 - 1024 for i in index):
        return "The index fell below zero. Guard the lower edge; an unsigned index does not wrap."
    if 0 <= at < array.allocation.size:
        return (
            "It lands on another item of the same allocation, so no GPU tool would object. "
            "Guard each axis against its own length, with < and not <=."
        )
    if array.allocation.space == "global":
        return "The launch may have more threads than items. Guard the index with < and not <=."
    return "The array is smaller than the range of this index. Compare its size with the block's."
