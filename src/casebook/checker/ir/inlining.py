"""Where an operation stands, when it comes from a chain of inlined calls."""

from collections.abc import Callable, Sequence

from casebook.checker.stops import Site

# A front end's rule for the code that it or its toolkit supplies, which a user cannot change.
IsLibrary = Callable[[Site], bool]


def place(chain: Sequence[Site], is_library: IsLibrary) -> tuple[Site, tuple[Site, ...]]:
    """An operation's `site` and `calls`, from every line that leads to it, outermost first.

    The library's lines are left out, so a finding stands on the innermost line of the program's
    own. They stay only if there is no other, as in a kernel that is all the library's.
    """
    *calls, site = [line for line in chain if not is_library(line)] or chain
    return site, tuple(calls)
