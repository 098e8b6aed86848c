"""One file for each kind of finding. A check listens for events, and reports."""

from casebook.checker.checks import (
    active_masks,
    aliasing,
    alignment,
    barriers,
    bounds,
    compiling,
    copies,
    division,
    launches,
    nan,
    nan_fate,
    overflow,
    pointers,
    races,
    slices,
    stale,
    streams,
    uninitialized,
    unwritten,
    warps,
)
from casebook.checker.findings import Check

CHECKS: tuple[type[Check], ...] = (
    compiling.Compiling,
    launches.Launches,
    bounds.Bounds,
    pointers.Pointers,
    uninitialized.Uninitialized,
    races.Races,
    barriers.Barriers,
    warps.Warps,
    streams.StreamRaces,
    copies.Copies,
    unwritten.Unwritten,
    stale.StaleGlobals,
    alignment.Alignment,
    overflow.Overflow,
    aliasing.Aliasing,
    slices.Slices,
    active_masks.ActiveMasks,
    # After Uninitialized, whose findings they look at as a launch ends.
    nan.NotANumber,
    nan_fate.NanFate,
    division.DivisionByZero,
)
