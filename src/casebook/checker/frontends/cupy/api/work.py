"""One of CuPy's own kernels. numpy does the sums, and the kernel is taken on trust.

It still has its place in a stream, reads and writes what it does, and passes flaws on.
"""

import contextlib
import warnings
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from casebook.checker.checks.footprints import Footprint
from casebook.checker.events import CopiedFrom, Touched
from casebook.checker.frontends.cupy.api import marks, pointers, streams
from casebook.checker.frontends.cupy.api.arrays import ndarray, supported
from casebook.checker.frontends.cupy.api.marks import Call, Rule
from casebook.checker.frontends.python import ambient, host_code
from casebook.checker.ir.arithmetic import converter
from casebook.checker.runtime.memory import View
from casebook.checker.sightings import Item

Part = tuple[ndarray, Any]  # an array, and an index of it or None for all


class Flawed(NamedTuple):
    """Each is a truth for all items, or an array of truths."""

    unwritten: Any = False
    unknown: Any = False
    cause: str | None = None


def flaws_of(call: Call, rule: Rule) -> Flawed:
    arrays, flawed = call.arrays(), Flawed()
    if any(each._view.allocation.unknown is not None for each in arrays):
        flawed = Flawed(unknown=rule(call, marks.unknown))
    for array in arrays:
        if array._view.allocation.written is not None and (blank := marks.unwritten(array)).any():
            return Flawed(rule(call, marks.unwritten), flawed.unknown, _cause(array, blank))
    return flawed


def _cause(array: ndarray, blank: np.ndarray) -> str | None:
    allocation = array._view.allocation
    if allocation.why_unwritten not in (None, pointers.NOT_CLEARED):
        return allocation.why_unwritten
    item = Item.at(allocation, int(array._view.offsets().flat[np.argmax(blank)]))
    return (
        f"Line {ambient.caller_site().line} made it from an array with unwritten items, of which "
        f"the first is {item}. {allocation.why_unwritten or 'New memory is not cleared.'}"
    )


def _bytes_of(view: View, index: Any) -> Any:
    """In runs, since an offset for each byte of a large view would take far more than the work."""
    items, width = view.items, view.items.itemsize
    if not items.size or (index is None and items.flags.forc):
        return view.where()
    if index is None:
        items = items.transpose(np.argsort(items.strides)[::-1])
        while items.ndim and items.strides[-1] == width:
            items, width = items[..., 0], width * items.shape[-1]
    firsts = view._replace(items=items).offsets()[... if index is None else index].ravel()
    return Footprint.of(firsts, width) or slice(0, 0)


@contextlib.contextmanager
def queued(name: str, reads: Iterable[Part], writes: Iterable[Part]) -> Iterator[None]:
    session, queue = ambient.session(), streams.queue_of()
    with session.timeline.queued(name, ambient.caller_site(), queue) as work:
        for verb, parts in (("read", reads), ("write", writes)):
            for array, index in parts:
                allocation = array._view.allocation
                session.timeline.lend(allocation, 0, len(allocation.data))
                session.events.emit(Touched(work, allocation, _bytes_of(array._view, index), verb))
        yield
    host_code.watch()


@contextlib.contextmanager
def silently() -> Iterator[None]:
    """A GPU warns of nothing."""
    with np.errstate(all="ignore"), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield


def cast(items: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """A float that is out of an integer's range saturates, as it does on a GPU."""
    with silently():
        if items.dtype.kind == "f" and dtype.kind in "iu":
            wide = items.astype(np.result_type(items, np.float32))
            word = np.dtype(f"{dtype.kind}{max(4, dtype.itemsize)}")
            items = np.asarray(converter(wide.dtype, word)(wide))
        return items.astype(dtype, copy=False)


def put(target: ndarray, values: Any, flawed: Flawed, index: Any = ...) -> None:
    """Within `queued`."""
    view, allocation = target._view, target._view.allocation
    view.items[index] = cast(np.asarray(values), target.dtype)
    unknown = flawed.unknown | ambient.session().host_is_unsure
    states = [np.logical_not(flawed.unwritten), np.asarray(unknown)]
    if index is not ...:
        if allocation.written is allocation.unknown is None and states[0].all() > states[1].any():
            return
        parts, states = (
            states,
            [np.array(~marks.unwritten(target)), np.array(marks.unknown(target))],
        )
        states[0][index], states[1][index] = parts
    view.mark(*(state[..., None] for state in states))
    if np.any(flawed.unwritten):
        allocation.why_unwritten = flawed.cause


def store(name: str, target: ndarray, values: Any, reads: list[Part], flawed: Flawed) -> ndarray:
    for array, index in reads:
        # A NaN that a kernel made matters if it goes on into the result.
        if (view := array._view).allocation.followed and target.dtype != bool:
            cleans = target.dtype.kind in "fc" and not np.any(values != values)
            ambient.session().events.emit(CopiedFrom(view.allocation, view.where(index), cleans))
    with queued(name, reads, [(target, None)]):
        put(target, values, flawed)
    return target


def room_for(values: Any, keeps_order: bool = False) -> ndarray:
    order = "F" if keeps_order and np.asarray(values).flags.fnc else "C"
    return ndarray(np.shape(values), supported(np.asarray(values).dtype), order=order)


def compute(name: str, call: Call, rule: Rule, out: Any = None, keeps_order: bool = False) -> Any:
    """Each array or number of numpy's in the result becomes CuPy's: a view, or else a new array."""
    with silently():
        result, arrays = call.result(), call.arrays()
    flawed: list[Flawed] = []
    targets = iter(out if isinstance(out, tuple) else [out])

    def on_device(values: Any) -> Any:
        if not isinstance(values, np.ndarray | np.generic):
            return values
        if (target := next(targets, None)) is None:
            for array in arrays if isinstance(values, np.ndarray) else ():
                if values is array._items:
                    return array
                if np.may_share_memory(values, array._items):
                    return array._derived(np.asarray(values))
            target = room_for(values, keeps_order)
        if not flawed:
            flawed.append(flaws_of(call, rule))
        return store(name, target, values, [(array, None) for array in arrays], flawed[0])

    return marks.mapped(on_device, result)


def steer_by(array: ndarray) -> None:
    """The size of a result depends on these items, so the host waits for what they give."""
    allocation = array._view.allocation
    if allocation.written is not None or allocation.unknown is not None:
        array._fetched()
    with queued("CuPy's count of the items", [(array, None)], []):
        pass
    streams.wait_for()
