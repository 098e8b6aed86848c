"""What a Fix exercise requires beside right answers, so that its fault cannot be stepped round.

One thread never races, and nor does a launch for each item. Each demand is judged by what the
launches did, and its sentence is both printed in the task and quoted in a refusal.

    Fix(..., demands=(launches(1), share(64)))
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from math import prod
from typing import Any, Literal, Protocol

from casebook.checker.listener import Listener
from casebook.lab.activity import Launched
from casebook.lab.handoffs import Handoffs
from casebook.model.run import Run
from casebook.report.markup import plural

Launches = Sequence[Launched]
Arguments = Mapping[str, Any]  # of a trial


class Rerun(Protocol):
    def __call__(self, *listeners: Listener, data: Any = None, blocks: int | None = None) -> Run:
        """The trial again: perhaps with other data, or with only so many blocks of each launch."""


@dataclass(frozen=True)
class Demand:
    sentence: str
    breach: Callable[[Launches, Arguments], str | None]  # what was seen, if that breaks it
    any_size: bool = True  # or else a Fix's `further` trials are too large for it
    probe: Callable[[Rerun, Arguments], str | None] = lambda *_: None  # likewise, in further runs


def launches(most: int) -> Demand:
    def breach(seen: Launches, _: Arguments) -> str | None:
        return f"the program made {len(seen):,} launches" if len(seen) > most else None

    allowed = "a single launch" if most == 1 else f"at most {most} launches"
    return Demand(f"The work must be done in {allowed}.", breach)


def share(most: int, *, reads: bool = True) -> Demand:
    """Barriers count too, since threads that take turns are no quicker than one.

    Without `reads`, only writes to global memory count, for work that rightly reads many items.
    """

    def breach(seen: Launches, _: Arguments) -> str | None:
        for launch in seen:
            items, array = launch.busiest("thread", results=not reads)
            if items > most:
                did = "used" if reads else "wrote"
                return f"one thread of “{launch.kernel}” {did} {items:,} items of “{array}”"
            if launch.barriers > most:
                return f"one thread of “{launch.kernel}” waited at {launch.barriers:,} barriers"
        return None

    limit = (
        f"read or write more than {most:,} items of any one array"
        if reads
        else f"write more than {most:,} of the results"
    )
    waits = f"wait at more than {most:,} barriers"
    return Demand(f"The threads must share the work: none may {limit}, or {waits}.", breach, False)


def spread(unit: Literal["warp", "block"], most: int) -> Demand:
    """For a fault between warps or blocks. Some trial must have more than `most` items."""

    def breach(seen: Launches, _: Arguments) -> str | None:
        for launch in seen:
            items, array = launch.busiest(unit, inputs=True)
            if items > most:
                return f"one {unit} of “{launch.kernel}” took {items:,} items of “{array}”"
        return None

    sentence = (
        f"A long input must be spread over several {unit}s: no {unit} may take more than "
        f"{most:,} of its items."
    )
    return Demand(sentence, breach)


def block_size(fewest: int) -> Demand:
    def breach(seen: Launches, _: Arguments) -> str | None:
        for launch in seen:
            if (threads := prod(launch.grid.launch.block)) < fewest:
                return f"“{launch.kernel}” had blocks of {plural(threads, 'thread')}"
        return None

    return Demand(f"Each block must have at least {fewest:,} threads.", breach)


def ordered_handoffs() -> Demand:
    def probe(rerun: Rerun, _: Arguments) -> str | None:
        rerun(handoffs := Handoffs())
        return handoffs.unfenced

    sentence = (
        "A value that one block hands to another must be kept in order with the count that "
        "announces it. Making its store or its read atomic does not do that."
    )
    return Demand(sentence, lambda *_: None, probe=probe)
