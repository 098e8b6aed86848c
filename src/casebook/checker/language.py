"""What a front end tells the checks about its language, so that advice uses the reader's words.

A check reads `self.language.block_barrier`, and never spells a call itself. The defaults name no
language, and serve programs that are built by hand.
"""

from collections.abc import Callable
from typing import NamedTuple

from casebook.checker.stops import Site


class Language(NamedTuple):
    # Calls, as they stand inside a sentence.
    block_barrier: str = "a block barrier"
    warp_barrier: str = "a warp barrier"
    copy_wait: str = "a wait for its group"
    warp_prefix: str = ""  # before the name of a warp call, such as shfl_sync
    fence: str = "a fence"
    atomic: str = "an atomic"
    allocate: str = "A new allocation"  # of global memory; it begins a sentence
    dynamic_shared_size: str = "the launch's size of shared memory"
    cooperative_limit: str = "the driver"  # says how many blocks fit on the card at once

    float_types: tuple[str, str, str] = ("float16", "float32", "float64")

    # The language's own rules, as whole sentences.
    negative_index: str = "A negative index counts from the end."
    division_by_zero: str = "A GPU gives no error for that."
    unset_variable: str = "Its value is undefined."
    silent_exception: str = "A GPU says nothing of that"  # ends a note, so it has no full stop
    tell_thread: str = "Tell it through a lock, a queue or a join"  # likewise
    frozen_global: str = "A global's value is taken once, when the kernel is compiled."
    more_shared_memory: str = "A kernel must opt in to the larger limit of recent cards."
    large_static_shared: str = "It must be compiled for that one architecture, as with sm_90a."

    # Whether a line is in the toolkit's headers, which a user cannot change.
    is_library: Callable[[Site], bool] | None = None

    def type_name(self, name: str) -> str:
        """For a type as numpy names it."""
        return dict(zip(Language().float_types, self.float_types, strict=True)).get(name, name)

    def spelt(self, advice: str) -> str:
        """Fills in fields, as in "Put {fence} here"."""
        return advice.format_map(self._asdict())
