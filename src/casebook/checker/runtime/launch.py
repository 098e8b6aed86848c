"""One launch: ask the checks about its configuration, and run its blocks."""

from dataclasses import replace
from functools import lru_cache, partial
from math import prod
from typing import Any, NamedTuple

from casebook.checker.checks.races import stamps
from casebook.checker.events import KernelQueued, Launching, Queue, Terms
from casebook.checker.ir.program import Program
from casebook.checker.machine.events import LaunchBegan, LaunchEnded
from casebook.checker.machine.grid import WARP, Grid, choose_blocks
from casebook.checker.machine.launch import Machine
from casebook.checker.machine.memory import Allocation, rounded_up
from casebook.checker.runtime.orders import Reruns
from casebook.checker.runtime.session import Session
from casebook.checker.stops import LimitReached, Site, Stop
from casebook.model.run import Launch

MOST_THREADS = 2**stamps.THREAD_BITS  # counted in whole warps
NOT_COMPILED = "the kernel does not compile"
_USUAL = Terms()

# Most launches repeat an earlier one, and a frozen dataclass is slow to make.
described = lru_cache(256)(Launch)


class Arguments(NamedTuple):
    values: list[Any]  # a numpy scalar or an Allocation for each of the program's parameters
    arrays: dict[str, Allocation]  # those in global memory, by name


def launch(
    session: Session,
    site: Site,
    queue: Queue,
    request: Launch,
    program: Program | None,
    arguments: Arguments,
    terms: Terms = _USUAL,
    why: str = NOT_COMPILED,
) -> bool:
    """Returns whether it ran. It is skipped if it is refused, or for `why` if it has no program."""
    with session.launching:
        session.files.add(site.file)
        session.events.emit(asking := Launching(request, site, program, terms))
        refusal = asking.refusal or (None if program else why)
        count = 0 if refusal else prod(request.grid)
        blocks = choose_blocks(count, session.options.blocks)
        if len(blocks) * rounded_up(prod(request.block), WARP) > MOST_THREADS:
            raise session.stopping(
                LimitReached(
                    f"{request.kernel} is launched with {len(blocks) * prod(request.block):,} "
                    f"threads, and the most that are checked is {MOST_THREADS:,}, in whole warps. "
                    "Use a smaller input, or check a sample with --blocks 16",
                    site,
                )
            )
        shape = request.kernel, request.grid, request.block, request.shared_bytes
        session.launches.append(described(*shape, site.line, refusal, count - len(blocks)))
        if refusal or program is None:
            for allocation in arguments.arrays.values():
                allocation.mark_unwritten_unknown()  # one finding is enough
            return False
        with session.timeline.queued(request.kernel, site, queue) as work:
            session.events.emit(KernelQueued(work, partial(session.timeline.is_exposed, queue)))
            grid = Grid(session.launches[-1], blocks, session.options.schedule)
            _run(session, site, program, grid, arguments)
    return True


def _run(session: Session, site: Site, program: Program, grid: Grid, arguments: Arguments) -> None:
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
        if machine.dropped or unchecked:
            session.launches[number] = replace(
                grid.launch, threads_dropped=machine.dropped, unchecked=unchecked
            )
        if reruns:
            reruns.compare(options.schedule, options.orders, session.device, session.findings)
    except Stop as stop:
        raise session.stopping(stop) from None
    except Exception as error:
        if getattr(error, "__notes__", None):  # the kernel raised it
            raise
        if isinstance(error, MemoryError):
            reason = (
                f"this machine ran out of memory while checking {program.name}. Use a smaller "
                "input, or check a sample with --blocks 16"
            )
            raise session.stopping(LimitReached(reason, site)) from None
        session.cut_short = f"the checker failed in {program.name}: {error!r}"
        raise
