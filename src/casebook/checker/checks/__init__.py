"""One file for each kind of finding. A check listens for events, and reports."""

from casebook.checker.checks import (
    aliasing,
    alignment,
    barriers,
    bounds,
    compiling,
    copies,
    launches,
    overflow,
    races,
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
)
