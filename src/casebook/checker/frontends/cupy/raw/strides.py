"""Whether a kernel uses a view with gaps as if it had none.

A kernel that is given the strides, or knows them, is right. So this looks at what it touches. One
that is wrong keeps to the bytes where a packed array would lie, and touches gaps among them.
"""

import weakref
from collections.abc import Sequence

import numpy as np

from casebook.checker.frontends.cupy.raw.arguments import Argument
from casebook.checker.listener import Listener
from casebook.checker.machine.events import Accesses, OutOfBounds, RegionReached
from casebook.checker.machine.memory import Allocation
from casebook.checker.runtime.memory import View
from casebook.checker.runtime.session import Session


def _is_packed(items: np.ndarray) -> bool:
    """In some order of its axes."""
    return items.transpose(np.argsort(items.strides)).flags.f_contiguous


def is_transposed_in_vain(given: Argument, arguments: Sequence[Argument]) -> bool:
    """A transposed view has no gaps to go by. So look for any sign that its order is known."""
    if not (given.view and given.of_c_array):
        return False
    items = given.view.items
    if items.flags.c_contiguous or not _is_packed(items):
        return False
    arrays = [each.view.items for each in arguments if each.view]
    numbers = [each.number for each in arguments if each.number is not None]
    grids = [each for each in arrays if each.ndim > 1]
    return not (
        any(n.dtype.kind in "iu" and int(n) in (1, items.itemsize) for n in numbers)  # a stride
        or any(each.dtype.kind in "iu" and each.shape == (items.ndim,) for each in arrays)
        or (len(grids) > 1 and not any(each.flags.c_contiguous for each in grids))
    )


class Touches(Listener):
    def __init__(self) -> None:
        self._touched: dict[Allocation, np.ndarray] = {}  # for each byte
        self._overrun: set[Allocation] = set()

    def begin(self, arguments: Sequence[Argument]) -> None:
        views = [each.view for each in arguments if each.view and not _is_packed(each.view.items)]
        self._touched = {v.allocation: np.zeros(len(v.allocation.data), bool) for v in views}
        self._overrun = set()

    def on_region_reached(self, event: RegionReached) -> None:
        event.region.watched |= event.region.allocation in self._touched

    def on_accesses(self, event: Accesses) -> None:
        for access in event.batch if self._touched else ():
            if access.region.allocation in self._touched and not access.out_of_bounds:
                self._touched[access.region.allocation][access.covered(1)] = True

    def on_out_of_bounds(self, event: OutOfBounds) -> None:
        if self._touched:
            self._overrun.add(event.indexed.region.allocation)

    def end(self, arguments: Sequence[Argument]) -> list[int]:
        """Returns the positions of the views that were misused."""
        misused = [
            at
            for at, each in enumerate(arguments)
            if each.view and each.view.allocation in self._touched
            if not _is_packed(each.view.items) and self._is_misused(each.view, arguments)
        ]
        self.begin(())
        return misused

    def _is_misused(self, view: View, arguments: Sequence[Argument]) -> bool:
        touched, items = self._touched[view.allocation].copy(), view.items
        packed, own, in_reach = _window(view), np.zeros_like(touched), np.zeros_like(touched)
        own[view.where()] = True
        for other in arguments:
            if other.view and other.view.allocation is view.allocation:
                in_reach[_window(other.view)] = True
                if _is_packed(other.view.items):
                    touched[_window(other.view)] = False
        if (touched & own & ~in_reach).any():
            return False  # it found items that only the strides lead to
        numbers = [each.number for each in arguments if each.number is not None]
        integers = {int(number) for number in numbers if number.dtype.kind in "iu"}
        steps = {step for each in items.strides for step in (each, each // items.itemsize)}
        if packed.stop > view.allocation.size and view.allocation in self._overrun:
            return True  # as when it is reversed, or broadcast
        if integers & (steps - {1, items.itemsize}) and not touched[packed][-1]:
            return False  # it has a stride, and used only the first part, and perhaps a border
        return bool((touched & ~own)[packed].any())


def _window(view: View) -> slice:
    return slice(view.start, view.start + view.items.nbytes)


_listeners: weakref.WeakKeyDictionary[Session, Touches] = weakref.WeakKeyDictionary()


def touches(session: Session) -> Touches:
    if session not in _listeners:
        _listeners[session] = Touches()
        _listeners[session].listen_to(session.events)
    return _listeners[session]
