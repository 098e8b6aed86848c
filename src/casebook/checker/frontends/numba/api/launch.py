"""One launch: ask the checks about its configuration, and run its blocks."""

import operator
from dataclasses import replace
from math import prod
from typing import Any

from casebook.checker.checks.races import stamps
from casebook.checker.events import KernelQueued, Launching
from casebook.checker.frontends.numba.api import ambient
from casebook.checker.frontends.numba.api.arguments import Arguments
from casebook.checker.ir.program import Program
from casebook.checker.machine.events import LaunchBegan, LaunchEnded
from casebook.checker.machine.grid import WARP, Grid, choose_blocks
from casebook.checker.machine.launch import Machine
from casebook.checker.machine.memory import rounded_up
from casebook.checker.runtime.orders import Reruns
from casebook.checker.stops import LimitReached, Stop
from casebook.model.run import Dim3, Launch

MOST_THREADS = 2**stamps.THREAD_BITS  # counted in whole warps
NOT_COMPILED = "the kernel does not compile"


def dimensions(extent: Any, name: str) -> Dim3:
    sizes = list(extent) if isinstance(extent, tuple | list) else [extent]
    if len(sizes) > 3:
        raise ValueError(f"{name} must be a sequence of 1, 2 or 3 integers, got {sizes!r}")
    try:
        x, y, z = map(operator.index, [*sizes, 1, 1, 1][:3])
    except TypeError:
        raise TypeError(f"{name} must be a sequence of integers, got {sizes!r}") from None
    return x, y, z


def launch(
    request: Launch, program: Program | None, arguments: Arguments, bound: int | None = None
) -> None:
    """With no program, or a configuration that is refused, the launch is logged and skipped."""
    session, site = ambient.session(), ambient.caller_site()
    with session.launching:
        session.files.add(site.file)
        session.events.emit(asking := Launching(request, site, program, bound))
        refusal = asking.refusal or (None if program else NOT_COMPILED)
        count = 0 if refusal else prod(request.grid)
        blocks = choose_blocks(count, session.options.blocks)
        if len(blocks) * rounded_up(prod(request.block), WARP) > MOST_THREADS:
            raise ambient.stopping(
                LimitReached(
                    f"{request.kernel} is launched with {len(blocks) * prod(request.block):,} "
                    f"threads, and the most that are checked is {MOST_THREADS:,}, in whole warps. "
                    "Use a smaller input, or check a sample with --blocks 16",
                    site,
                )
            )
        session.launches.append(
            replace(request, line=site.line, error=refusal, blocks_skipped=count - len(blocks))
        )
        if refusal or program is None:
            for allocation in arguments.arrays.values():
                allocation.mark_unwritten_unknown()  # one finding is enough
            return
        for captured in program.captured:
            arguments.capture(*captured)
        timeline, used = session.timeline, list(arguments.arrays.values())
        with timeline.queued(request.kernel, site, arguments.queue, used) as work:
            exposed = [each for each in used if timeline.is_exposed(arguments.queue, each)]
            session.events.emit(KernelQueued(work, exposed))
            _run(
                program,
                Grid(session.launches[-1], blocks, session.options.schedule),
                arguments,
            )
        arguments.copy_back()


def _run(program: Program, grid: Grid, arguments: Arguments) -> None:
    session = ambient.session()
    options, number = session.options, len(session.launches) - 1
    session.events.emit(LaunchBegan(number, grid, arguments.arrays, program, arguments.values))
    try:
        reruns = Reruns(program, grid, arguments.values, session.heap) if options.orders else None
        machine = Machine(program, grid, arguments.values, options.schedule, session.device)
        try:
            machine.run()
        finally:
            session.events.emit(LaunchEnded())
        unchecked = machine.unchecked
        if machine.first_raised:
            unchecked = f"{unchecked}. {session.language.silent_exception}"
        session.launches[number] = replace(
            grid.launch, threads_dropped=machine.dropped, unchecked=unchecked
        )
        if reruns:
            reruns.compare(options.schedule, options.orders, session.device, session.findings)
    except Stop as stop:
        raise ambient.stopping(stop) from None
    except Exception as error:
        if not getattr(error, "__notes__", None):  # so it is not one that the kernel raised
            session.cut_short = f"the checker failed in {program.name}: {error!r}"
        raise
