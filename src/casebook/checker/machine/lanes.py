"""What lanes that meet work out together. `warps.py` decides who meets."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from casebook.checker.machine.grid import WARP

LANES = np.arange(WARP)
SHUFFLES = ("shfl_sync", "shfl_up_sync", "shfl_down_sync", "shfl_xor_sync")
VOTES: dict[str, Callable[[Any, Any], Any]] = {
    "all_sync": lambda yes, voters: yes == voters,
    "any_sync": lambda yes, voters: yes != 0,
    **dict.fromkeys(("eq_sync", "uni_sync"), lambda yes, voters: (yes == 0) | (yes == voters)),
    "ballot_sync": lambda yes, voters: yes,
}
REDUCTIONS: dict[str, np.ufunc] = {
    **{"reduce_add_sync": np.add, "reduce_min_sync": np.minimum, "reduce_max_sync": np.maximum},
    **{"reduce_and_sync": np.bitwise_and, "reduce_or_sync": np.bitwise_or},
    "reduce_xor_sync": np.bitwise_xor,
}


def sources(name: str, lanes: np.ndarray, given: Any, limits: Any = None) -> np.ndarray:
    """The lane that each reads in a shuffle. One that would go past its limit reads its own."""
    given, is_up = (given & 31).astype(np.intp), name == "shfl_up_sync"
    if limits is None:
        limits = np.int32(0 if is_up else WARP - 1)
    segment = limits >> 8 & 31
    first, within = lanes & segment, segment ^ 31
    limit = first | limits & within
    if is_up:
        return np.where(lanes - given >= limit, lanes - given, lanes)
    if name == "shfl_sync":
        wanted = first | given & within
    else:
        wanted = lanes + given if name == "shfl_down_sync" else lanes ^ given
    return np.where(wanted <= limit, wanted, lanes)


@lru_cache(1024)
def same_sources(name: str, given: Any, limits: Any) -> np.ndarray:
    """For a whole warp whose lanes all give the same."""
    return sources(name, LANES, given, limits)


def reduced(ufunc: np.ufunc, values: np.ndarray, meetings: np.ndarray) -> np.ndarray:
    """For each caller, the result of all that have its number in `meetings`."""
    order = np.argsort(meetings, kind="stable")
    begins = np.diff(meetings[order], prepend=-1) != 0
    result = np.empty_like(values)
    totals = ufunc.reduceat(values[order], np.flatnonzero(begins), dtype=values.dtype)
    result[order] = totals[begins.cumsum() - 1]
    return result
