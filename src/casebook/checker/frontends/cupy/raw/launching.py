"""One launch of a raw kernel, and the finding argument-mismatch."""

import warnings
from collections.abc import Sequence
from math import prod
from typing import Any, NamedTuple

from casebook.checker import card
from casebook.checker.events import Queue, Terms, Undecided
from casebook.checker.frontends.cupy.api.names import CUDARuntimeError
from casebook.checker.frontends.cupy.raw import arguments, strides
from casebook.checker.frontends.cupy.raw.arguments import Argument, Mismatch
from casebook.checker.frontends.cupy.raw.loading import Function
from casebook.checker.frontends.ptx.faults import DeviceFault
from casebook.checker.frontends.ptx.language import CPP
from casebook.checker.frontends.python import ambient
from casebook.checker.runtime import launch
from casebook.checker.stops import Site
from casebook.model.run import Dim3

_LANGUAGE = CPP._replace(
    allocate="cupy.empty",
    dynamic_shared_size="the launch's shared_mem",
    more_shared_memory="Or opt in to more, by setting the kernel's max_dynamic_shared_size_bytes.",
)
_MISMATCHED = "its arguments do not match its parameters"
_NO_STRIDES = (
    "CuPy passes only the address of the first item. Pass cupy.ascontiguousarray(view), and "
    "copy it back if the kernel writes it. Or pass the strides too, and index with them."
)


class Request(NamedTuple):
    site: Site
    queue: Queue
    grid: Dim3
    block: Dim3
    shared_bytes: int
    is_cooperative: bool
    shared_opt_in: int | None


def skip(
    name: str,
    request: Request,
    given: Sequence[Argument],
    why: str,
    malformed: tuple[str, str] | None = None,
) -> None:
    """It is logged as a launch that did not run."""
    site, queue, grid, block, shared_bytes, _, opt_in = request
    arrays = {str(at): each.view.allocation for at, each in enumerate(given) if each.view}
    described, passed = (
        launch.described(name, grid, block, shared_bytes),
        launch.Arguments([], arrays),
    )
    terms = Terms(shared_opt_in=opt_in, malformed=malformed)
    launch.launch(ambient.session(), site, queue, described, None, passed, terms, why)


def run(function: Function, request: Request, given: Sequence[Argument]) -> None:
    session, (kernel, parameters) = ambient.session(), function
    declared: Sequence[Any] = parameters or [None] * len(kernel.parameter_sizes)
    for each, parameter in reversed(list(zip(given, parameters or (), strict=False))):
        if each.view and parameter.name:  # so that a finding uses this kernel's word for it
            each.view.allocation.name = parameter.name
    mismatches = _mismatches(function, request.site, given)
    if any(each.is_fatal for each in mismatches):
        skip(kernel.name, request, given, _MISMATCHED)
        return
    data = list(map(arguments.as_copied, given, declared, kernel.parameter_sizes))
    if request.is_cooperative:
        request = request._replace(grid=_resident(request, kernel.static_shared_bytes))
    with session.launching, session.speaking(_LANGUAGE):
        (touches := strides.touches(session)).begin(given)
        try:
            kernel.launch(*request[:5], data, request.is_cooperative, request.shared_opt_in)
        except DeviceFault as fault:
            session.cut_short = f"{kernel.name} ended with {fault}"
            raise CUDARuntimeError(str(fault)) from None
        finally:
            misused = touches.end(given)
    for at in misused:
        _report_gaps(function, request.site, at, given[at])
    if misused or any(each.severity == "error" for each in mismatches):
        for each in given:
            if each.view:
                each.view.allocation.written = None  # one finding is enough


def _resident(request: Request, static_shared_bytes: int) -> Dim3:
    """CuPy shrinks a flat cooperative grid to what the card holds."""
    most = card.resident_blocks(prod(request.block), static_shared_bytes + request.shared_bytes)
    if not 0 < most < request.grid[0] == prod(request.grid):
        return request.grid
    warnings.warn(f"The grid size will be reduced from {request.grid[0]} to {most}", stacklevel=2)
    return most, 1, 1


def _which(function: Function, at: int) -> str:
    name = function.parameters[at].name if function.parameters else ""
    return f"{function.kernel.name}'s parameter {name or at + 1}"


def _report(function: Function, site: Site, message: str, mismatch: Mismatch) -> Mismatch:
    ambient.session().findings.report(
        "argument-mismatch",
        mismatch.severity,
        site,
        message,
        mismatch.advice,
        kernel=function.kernel.name,
    )
    return mismatch


def _mismatches(function: Function, site: Site, given: Sequence[Argument]) -> list[Mismatch]:
    (kernel, parameters), found = function, []
    if len(given) != (count := len(kernel.parameter_sizes)):
        plural = "s" * (count != 1)
        message = f"{kernel.name} takes {count} argument{plural}, and is given {len(given)}"
        if len(given) < count:
            advice = "CuPy does not count them, so the driver takes whatever follows in memory."
            return [_report(function, site, message, Mismatch("error", advice, is_fatal=True))]
        advice = "CuPy does not count them, and the kernel never sees those at the end."
        found.append(_report(function, site, message, Mismatch("warning", advice)))
    if parameters is None and count:
        reason = f"the types of {kernel.name}'s parameters could not be had from a compiler"
        ambient.session().events.emit(Undecided(site, reason))
    for at, (each, parameter) in enumerate(zip(given, parameters or (), strict=False)):
        if mismatch := arguments.mismatch(each, parameter):
            message = f"{_which(function, at)} is {parameter.spelt}, and is given {each.said}"
            found.append(_report(function, site, message, mismatch))
        elif parameter.is_pointer and strides.is_transposed_in_vain(each, given):
            message = f"{_which(function, at)} is given a transpose, and sees it untransposed"
            found.append(_report(function, site, message, Mismatch("warning", _NO_STRIDES)))
    return found


def _report_gaps(function: Function, site: Site, at: int, given: Argument) -> None:
    assert given.view
    items = given.view.items
    message = (
        f"{_which(function, at)} is given a view of shape {items.shape} with strides "
        f"{items.strides}, and the kernel uses it as if it were packed"
    )
    _report(function, site, message, Mismatch("error", _NO_STRIDES))
