"""One check of one program: its options, its memory, and all that it has found so far."""

import _thread
import contextlib
import linecache
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from casebook.checker.causes import Causes
from casebook.checker.checks import CHECKS
from casebook.checker.events import ProgramEnded, Undecided
from casebook.checker.findings import Check, Findings
from casebook.checker.language import Language
from casebook.checker.listener import Listener
from casebook.checker.machine.clock import Clock
from casebook.checker.machine.events import Events
from casebook.checker.machine.execution import Device, Progress
from casebook.checker.machine.grid import Schedule
from casebook.checker.machine.memory import Heap
from casebook.checker.machine.taint import Origins
from casebook.checker.runtime.answers import UntriedAnswers
from casebook.checker.runtime.timeline import Timeline
from casebook.checker.stops import Relayed, Site, Stop
from casebook.checker.tracer import Tracer
from casebook.model.run import Launch, Run, Where
from casebook.model.schedules import INTERLEAVINGS, QUERIES

MOST_STEPS = 10_000_000  # with no thread finishing; see machine/budget.py
ORDERS = ("forward", "reverse")


@dataclass(frozen=True)
class Options:
    trace: bool = False
    blocks: int | None = None
    warp_order: str | Sequence[int] | None = None
    interleave: str | None = None
    steps: int = MOST_STEPS
    orders: int = 0  # seeded reruns of each launch
    order: int | None = None  # the seed of the one order to run in
    queries: str = "busy"  # the first answer, where CUDA allows either
    progress: Progress | None = None
    listeners: Sequence[Listener] = ()  # beside the checks
    checks: Sequence[type[Check]] = ()  # beside the usual ones
    on_host_loop: Callable[[Site], None] | None = None  # at each turn of a script's own loops

    def __post_init__(self) -> None:
        if self.blocks is not None and self.blocks < 2:
            raise ValueError("blocks must be at least 2, for the first block and the last")
        if self.steps < 1:
            raise ValueError("steps must be at least 1")
        if self.orders < 0 or not 0 <= (self.order or 0) < 2**32:
            raise ValueError("orders and order cannot be negative, and order must fit in 32 bits")
        if self.order is not None and (self.interleave or self.warp_order or self.orders):
            raise ValueError(
                "order fixes the order of threads, so it takes no other option for that"
            )
        order = self.schedule.warp_order
        if order not in ORDERS and not all(isinstance(w, int) and w >= 0 for w in order):
            raise ValueError(f"warp_order is forward, reverse or warp numbers, not {order!r}")
        if self.schedule.interleave not in INTERLEAVINGS:
            raise ValueError(f"interleave is none, lanes, warps or blocks, not {self.interleave!r}")
        if self.queries not in QUERIES:
            raise ValueError(f"queries is busy or done, not {self.queries!r}")

    @cached_property
    def schedule(self) -> Schedule:
        # An order of warps would mean little if they all ran in step.
        interleave = self.interleave or ("blocks" if self.warp_order is None else "none")
        return Schedule(
            interleave,
            "forward" if self.warp_order is None else self.warp_order,
            self.steps,
            self.order,
        )


class Session:
    def __init__(self, options: Options, language: Language | None = None) -> None:
        self.options, self.language = options, language or Language()
        self.heap, self.events = Heap(), Events()
        self.findings = Findings(self.events, self.language)
        self.tracer = Tracer() if options.trace else None
        checks = [check(self.findings) for check in (*CHECKS, *options.checks)]
        self.causes, self._untried = Causes(), UntriedAnswers()
        ours = filter(None, [self.tracer, self.findings, *checks, self.causes, self._untried])
        for listener in (*ours, *options.listeners):
            listener.listen_to(self.events)
        taints = tuple(taint for check in checks for taint in check.taints)
        self.device = Device(
            self.events, self.heap, taints, Origins(), options.progress, options.trace, Clock()
        )
        # A program's own threads take turns. A front end may watch `threading`'s locks, and this
        # one must order nothing for it.
        self.launching: Any = _thread.RLock()
        self.timeline = Timeline(self.events, self.launching, options.queries == "done")
        self.timeline.listen_to(self.events)
        self.events.subscribe(Undecided, self._undecided)
        self._undecided_at: set[Site] = set()
        # Each `HostMemory`, in the order of their addresses.
        self.host_memories: list[tuple[int, weakref.ref[Any]]] = []
        self.cleanup = contextlib.ExitStack()  # for when the check is over
        self.launches: list[Launch] = []
        self.stopped: Stop | None = None  # kept, since a bare `except:` could swallow it
        self.cut_short: str | None = None  # a launch failed, though the program may hide it
        # A sentence for each part that was not checked, with any exception that is the reason.
        self.unseen: dict[str, BaseException | None] = {}
        self.main: int | None = threading.get_ident()  # the first thread; None in a worker
        self.at_work = 0  # attempts that are not over
        self.on_change: Callable[[], None] = lambda: None  # a worker process tells its parent
        self.files: set[str] = set()  # that hold kernels or launches
        self.host_is_unsure = False  # the host has read what skipped blocks should have written

    @contextlib.contextmanager
    def attempt(self, kernel: str) -> Iterator[None]:
        """Around compiling or running a kernel. The program may swallow what ends it early."""
        self.at_work += 1
        self.on_change()
        try:
            yield
        except Stop:
            raise
        except BaseException as error:
            cause = getattr(error, "in_words", type(error).__name__)
            self.unseen[f"a launch of {kernel} was cut short by {cause}"] = error
            raise
        finally:
            self.at_work -= 1
            self.on_change()

    @contextlib.contextmanager
    def speaking(self, language: Language) -> Iterator[None]:
        """Around a launch of a kernel whose language is not the program's."""
        usual, self.findings.language = self.findings.language, language
        try:
            yield
        finally:
            self.findings.language = usual

    def stopping(self, stop: Stop) -> Stop:
        """Notes it, and returns what to raise."""
        self.stopped = self.stopped or stop
        self.on_change()
        return stop if threading.get_ident() == self.main else Relayed(str(stop))

    def _undecided(self, event: Undecided) -> None:
        if event.site not in self._undecided_at:
            self._undecided_at.add(event.site)
            self.unseen[f"{event.site.file}:{event.site.line}: {event.reason}"] = None

    def start_afresh(self) -> None:
        """Forget the results, and keep the memory."""
        self.launches = []
        self.findings.clear()
        self.causes.clear()
        self._untried.clear()
        self.unseen, self._undecided_at = {}, set()
        self.stopped = self.cut_short = None

    def let_go(self) -> None:
        """After the last `as_run`. Only a collection of garbage frees a session, and until then it
        would keep its trace and all that the checks remember."""
        self.events.unsubscribe_all()
        self.tracer = None

    def as_run(self, program: str, **result: Any) -> Run:
        """What has been seen so far. A Stop outranks the ending that the caller saw."""
        if self.cut_short and "ending" not in result:
            result |= {"ending": "exception", "error": self.cut_short}
        if self.stopped:
            result |= {"ending": self.stopped.ending, "error": str(self.stopped)}
        self.events.emit(ProgramEnded())
        findings = self.findings.in_order()
        return Run(
            program,
            Where("cpu"),
            launches=tuple(self.launches),
            findings=self.causes.grouped(findings),
            unseen=tuple(self.unseen),
            untried_answers=self._untried.in_order(),
            trace=self.tracer.finished(findings) if self.tracer else None,
            sources={file: "".join(linecache.getlines(file)) for file in sorted(self.files)},
            **result,
        )
