"""Loads, stores and fences."""

from typing import Any

import numpy as np

from casebook.checker.frontends.ptx.context import Context, Slot
from casebook.checker.frontends.ptx.faults import Unsupported
from casebook.checker.frontends.ptx.instructions.registry import (
    DTYPES,
    Decoder,
    instruction,
    signless,
)
from casebook.checker.frontends.ptx.syntax import (
    Address,
    Operand,
    Register,
    Symbol,
    Variable,
    Vector,
)
from casebook.checker.ir import operations as ops
from casebook.model.trace import Space

_SPACES: dict[str | None, Space | None] = {
    **{None: None, "param": None, "global": "global", "const": "const", "local": "local"},
    **{"shared": "shared", "shared::cta": "shared"},
}
SCOPES: dict[str | None, ops.Scope] = {"cta": "block", "gpu": "device", "sys": "system"}
ORDERS: dict[str | None, ops.Order] = {
    **{"weak": "weak", "relaxed": "relaxed", "acq_rel": "acq_rel"},
    **{"acquire": "acquire", "release": "release"},
}
# These only advise the caches.
_HINTS = (
    *("ca", "cg", "cs", "lu", "cv", "wb", "wt", "nc", "L2::64B", "L2::128B", "L2::256B"),
    *(f"L{n}::evict_{how}" for n in (1, 2) for how in ("normal", "unchanged", "first", "last")),
    "L1::no_allocate",
)
_TYPES = [name for name in DTYPES if name != "pred"]


def take_space(i: Decoder) -> Space | None:
    return _SPACES[i.take(*filter(None, _SPACES))]


def take_hints(i: Decoder) -> None:
    while i.take(*_HINTS):
        pass
    if i.take("L2::cache_hint"):
        i.operands = i.operands[:-1]


def _semantics(i: Decoder, own: str) -> dict[str, Any]:
    """PTX's memory model takes a volatile access as relaxed, with the system's scope."""
    if i.take("volatile"):
        return {"order": "relaxed", "scope": "system", "is_volatile": True}
    if (order := i.take("weak", "relaxed", own)) in (None, "weak"):
        return {}
    return {"order": ORDERS[order], "scope": SCOPES[i.need("cta", "gpu", "sys")]}


def _items(i: Decoder, operand: Operand) -> tuple[Operand, ...]:
    items = operand.items if isinstance(operand, Vector) else (operand,)
    if len(items) != int((i.take("v2", "v4") or "v1")[1:]):
        raise Unsupported
    return items


def _parameter(b: Context, address: Operand) -> tuple[Variable, int] | None:
    """The parameter that it names, and an offset in it."""
    if isinstance(address, Address) and isinstance(address.base, Symbol):
        found = b.find(address.base)
        if isinstance(found, Variable) and found.space == "param":
            return found, address.offset
    return None


def item_pointers(pointer: ops.Pointer, dtype: np.dtype, count: int) -> list[ops.Pointer]:
    """A vector is moved an item at a time, but must be aligned as a whole."""
    size = dtype.itemsize
    others = [pointer._replace(offset=pointer.offset + at * size) for at in range(1, count)]
    return [pointer._replace(alignment=count * size * (count > 1)), *others]


@instruction("ld", "ldu")
def _load(b: Context, i: Decoder) -> None:
    take_hints(i)
    space, semantics, dtype = take_space(i), _semantics(i, "acquire"), i.dtype(_TYPES)
    target, address = i.exactly(2)
    targets = _items(i, target)
    if not any(isinstance(each, Register) and each.size > dtype.itemsize for each in targets):
        dtype = signless(dtype)
    elif dtype.kind == "i" and f"b{8 * dtype.itemsize}" in i.modifiers:
        dtype = np.dtype(f"u{dtype.itemsize}")
    if parameter := _parameter(b, address):
        (variable, start), function = parameter, b.frame.function
        if not 0 <= start <= variable.size - len(targets) * dtype.itemsize:
            raise Unsupported("a read past the end of a parameter")
        offsets = [start + at * dtype.itemsize for at in range(len(targets))]
        if function.is_kernel and variable in function.parameters:
            number = function.parameters.index(variable)
            values = [b.slot(Slot("bytes", number, offset, dtype)) for offset in offsets]
        else:
            values = [b.frame.parameter(variable).load(b, offset, dtype) for offset in offsets]
    else:
        values = []
        for pointer in item_pointers(b.pointer(address, space), dtype, len(targets)):
            values.append(value := b.result(dtype))
            b.emit(ops.Load, pointer, dtype, value.register, **semantics)
    for each, value in zip(targets, values, strict=True):
        b.write(each, value)


@instruction("st")
def _store(b: Context, i: Decoder) -> None:
    take_hints(i)
    space, semantics, dtype = take_space(i), _semantics(i, "release"), i.dtype(_TYPES)
    address, source = i.exactly(2)
    values = [b.read(each, _as_held(b, each, dtype)) for each in _items(i, source)]
    if parameter := _parameter(b, address):
        variable, start = parameter
        for at, value in enumerate(values):
            b.frame.parameter(variable).store(b, start + at * dtype.itemsize, value)
        return
    pointers = item_pointers(b.pointer(address, space), dtype, len(values))
    for pointer, value in zip(pointers, values, strict=True):
        b.emit(ops.Store, pointer, value.dtype, value.register, **semantics)


def _as_held(b: Context, source: Operand, dtype: np.dtype) -> np.dtype:
    """PTX stores a half as 16 bits. A trace reads better if it is still a half."""
    held = b.frame.homes.get(source) if isinstance(source, Register) else None
    is_real = held and held.dtype.kind == "f" and held.size == dtype.itemsize
    return held.dtype if held and is_real else signless(dtype)


@instruction("membar")
def _old_fence(b: Context, i: Decoder) -> None:
    b.emit(ops.Fence, SCOPES[i.need("cta", "gl", "sys").replace("gl", "gpu")])


@instruction("fence")
def _fence(b: Context, i: Decoder) -> None:
    i.take("sc", "acq_rel")
    b.emit(ops.Fence, SCOPES[i.need("cta", "gpu", "sys")])


@instruction("prefetch", "prefetchu")
def _prefetch(b: Context, i: Decoder) -> None:
    """It changes nothing, and cannot fault."""
    take_hints(i)
    take_space(i)
    i.take("L1", "L2")


@instruction("createpolicy")
def _cache_policy(b: Context, i: Decoder) -> None:
    """What it makes is opaque, and only advises the cache."""
    i.need("fractional", "range", "cvt")
    take_hints(i)
    i.take("global", "L2")
    i.need("b64")
    b.write(i.operands[0] if i.operands else None, b.constant(0, DTYPES["b64"]))


@instruction("applypriority")
def _cache_priority(b: Context, i: Decoder) -> None:
    i.take("global")
    i.need("L2::evict_normal")


@instruction("pmevent")
def _profiler_event(b: Context, i: Decoder) -> None:
    i.take("mask")
