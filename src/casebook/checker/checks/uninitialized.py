"""uninitialized: a read of memory that nothing has written. The checker's read gives 0."""

from typing import TYPE_CHECKING

from casebook.checker.state import Site, now

if TYPE_CHECKING:
    from casebook.checker.view import View

_CAUSES = {
    "global": "cuda.device_array does not clear memory. Fill it first, or copy zeros to it.",
    "shared": "Shared memory is not cleared for you. Write it, then syncthreads(), then read.",
    "local": "A local array starts with whatever was there. Write each item before reading it.",
}


def report(array: "View", at: int, site: Site) -> None:
    item, details = array.describe(array.index_of(at), site)
    space = array.allocation.space
    message = f"{item} is read, but nothing has written this {space} memory"
    now.session.report("uninitialized", "error", site, message, _CAUSES[space], **details)
