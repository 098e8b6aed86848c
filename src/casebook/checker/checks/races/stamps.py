"""An access as one integer: when, by which thread, and at which instruction. 0 is no access."""

from collections.abc import Callable, Hashable
from typing import Any

from casebook.checker.ir.operations import Addressing, Atomic
from casebook.checker.stops import LimitReached

_INSTRUCTION_BITS, THREAD_BITS, TIME_BITS = 14, 27, 22
THREAD_SHIFT = _INSTRUCTION_BITS
TIME_SHIFT = THREAD_SHIFT + THREAD_BITS
WHO_AND_WHERE = (1 << TIME_SHIFT) - 1


def thread_of(stamps: Any) -> Any:
    return stamps >> THREAD_SHIFT & (1 << THREAD_BITS) - 1


def time_of(stamps: Any) -> Any:
    return stamps >> TIME_SHIFT


def instruction_of(stamps: Any) -> Any:
    return stamps & (1 << _INSTRUCTION_BITS) - 1


def pairs_of(ones: Any, others: Any) -> Any:
    """A number for each pair of instructions."""
    return instruction_of(ones) << _INSTRUCTION_BITS | instruction_of(others)


class Instructions:
    """Numbers for a launch's instructions. Copies of one inlined access share theirs."""

    def __init__(self, sent_at: Callable[[Addressing], Hashable]) -> None:
        """Two reads on one line differ if only one goes into some shuffle or vote."""
        self._sent_at = sent_at
        self.known: list[Addressing] = []
        self._by_identity: dict[Addressing, int] = {}
        self._by_source: dict[object, int] = {}

    def number(self, instruction: Addressing) -> int:
        if (number := self._by_identity.get(instruction)) is None:
            function = instruction.function if isinstance(instruction, Atomic) else ""
            source = instruction.site, instruction.verb, function, instruction.address.name
            key = source, self._sent_at(instruction)
            number = self._by_source.setdefault(key, len(self.known))
            if number == len(self.known):
                if number >> _INSTRUCTION_BITS:
                    raise LimitReached(
                        f"a kernel's source may have {number:,} accesses at most", instruction.site
                    )
                self.known.append(instruction)
            self._by_identity[instruction] = number
        return number
