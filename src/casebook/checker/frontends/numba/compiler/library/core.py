"""Python's built-in functions, `operator`, numpy's iterators, and the methods of numbers."""

import ast
import operator
from dataclasses import replace
from functools import reduce

import numpy as np

from casebook.checker.frontends.numba.compiler import (
    operators,
    prelude,
    rules,
    sequences,
    subscripts,
)
from casebook.checker.frontends.numba.compiler.builder import registers
from casebook.checker.frontends.numba.compiler.library.registry import (
    Call,
    Entry,
    implements,
    method,
)
from casebook.checker.frontends.numba.compiler.rules import (
    BOOL,
    FLOAT32,
    FLOAT64,
    INT32,
    INT64,
    REAL,
    Table,
    alike,
)
from casebook.checker.frontends.numba.compiler.values import (
    NONE,
    Array,
    Flat,
    ItemType,
    Range,
    Scalar,
    Static,
    Tuple,
    Value,
    describe,
    unwrapped,
)
from casebook.checker.ir import operations as ops

_RANGE = Table(*(alike([kind], n) for kind in (INT32, *rules.MACHINE) for n in (1, 2, 3)))
_DIVMOD = Table(alike(rules.MACHINE + REAL, 2))
_ROUND = Table(alike(REAL))
_CLASSES: dict[object, np.dtype] = {
    int: INT64,
    float: FLOAT64,
    bool: BOOL,
    complex: rules.COMPLEX128,
}


def _operator(name: str) -> Entry:
    def entry(call: Call, *operands: Value) -> Value:
        if len(operands) != (1 if name in ("neg", "pos", "invert", "abs") else 2):
            raise call.mismatch(*operands)
        return operators.apply(call.b, name, *operands)

    return entry


for _name in operators.SYMBOLS:
    implements(getattr(operator, _name))(_operator(_name))
implements(abs)(_operator("abs"))
implements(pow)(_operator("pow"))


def number(call: Call, value: Value, kinds: str = "biufc") -> Scalar:
    value = unwrapped(value)
    if not isinstance(value, Scalar) or value.dtype.kind not in kinds:
        raise call.mismatch(value)
    return Scalar(value.dtype, value.register)


def _plain(call: Call, value: Value, kinds: str) -> Scalar:
    """A number, for the functions that take no member of an IntEnum."""
    if getattr(value, "member", None):
        raise call.mismatch(value)
    return number(call, value, kinds)


@implements(operator.not_)
def _not(call: Call, value: Value, /) -> Value:
    return operators.negation(call.b, value)


@implements(bool)
def _bool(call: Call, value: Value, /) -> Value:
    return operators.truth(call.b, value)


@implements(int)
def _int(call: Call, value: Value, /) -> Value:
    given = _plain(call, value, "biuf")
    return given if given.dtype.kind in "iu" else call.b.cast(given, INT64)


@implements(float)
def _float(call: Call, value: Value, /) -> Value:
    if isinstance(value, Static) and isinstance(value.value, str):
        try:
            return call.b.constant(float(value.value), FLOAT64)
        except ValueError:
            raise call.b.refusal(f"{value.value!r} is not a number") from None
    given = _plain(call, value, "iuf")
    return given if given.dtype.kind == "f" else call.b.cast(given, FLOAT64)


@implements(complex)
def _complex(call: Call, real: Value, imaginary: Value | None = None, /) -> Value:
    parts = [number(call, part, "iufc") for part in (real, imaginary) if part is not None]
    if any(part.dtype == rules.FLOAT16 for part in parts):
        raise call.mismatch(*parts, advice="Cast it to float32.")
    single = all(part.dtype == FLOAT32 for part in parts)
    whole, half = (rules.COMPLEX64, FLOAT32) if single else (rules.COMPLEX128, FLOAT64)
    if imaginary is None:
        return call.b.cast(parts[0], whole)
    return call.b.compute("complex", whole, *(call.b.cast(part, half) for part in parts))


@implements(type)
def _type(call: Call, value: Value, /) -> Value:
    dtype = number(call, value).dtype
    return Static(dtype, dtype.name)


@implements(isinstance)
def _isinstance(call: Call, value: Value, classes: Value, /) -> Value:
    kinds = [getattr(each, "value", None) for each in getattr(classes, "items", [classes])]
    if not isinstance(value, Scalar) or not all(
        isinstance(k, np.dtype) or k in _CLASSES for k in kinds
    ):
        raise call.b.unmodelled("isinstance on anything but numbers")
    matches = any(value.dtype == (k if isinstance(k, np.dtype) else _CLASSES[k]) for k in kinds)
    return call.b.constant(matches, BOOL)


@implements(len)
def _len(call: Call, value: Value, /) -> Value:
    value = unwrapped(value)
    if type(value) is Tuple:
        # numba drops branches by the length of an argument, and not of a global or a shape.
        given = getattr(call.node, "args", [None])[0]
        is_local = isinstance(given, ast.Name) and given.id in call.scope.variables
        return replace(call.b.constant(len(value.items)), fixed=is_local)
    if isinstance(value, Range):
        return call.b.cast(sequences.iteration(call.b, value)[0], value.scalars()[0].dtype)
    if isinstance(value, Flat):
        return sequences.iteration(call.b, value)[0]
    if isinstance(value, Array) and value.shape:
        return value.shape[0]
    if isinstance(value, Static) and isinstance(value.value, str):
        return call.b.constant(len(value.value))
    raise call.mismatch(value)


@implements(range)
def _range(call: Call, *bounds: Value) -> Value:
    b = call.b
    dtype, given = operators.matched(b, _RANGE, call.name, bounds)
    zero, one = b.constant(0, dtype), b.constant(1, dtype)
    start, stop, step = [zero, *given, one] if len(given) == 1 else [*given, one][:3]
    b.throw_if(b.compute("eq", BOOL, step, zero), ValueError("range() arg 3 must not be zero"))
    return Range((start, stop, step))


@implements(enumerate)
def _enumerate(call: Call, items: Value, start: Value | None = None, /) -> Value:
    first = call.b.constant(0) if start is None else call.b.cast(number(call, start, "iu"), INT64)
    return sequences.Enumerated((_iterable(call, items), first))


@implements(zip)
def _zip(call: Call, /, *given: Value) -> Value:
    if not given:
        raise call.b.unmodelled("zip of nothing")
    return sequences.Zipped(tuple(_iterable(call, each) for each in given))


def _iterable(call: Call, value: Value) -> Value:
    if isinstance(value, Scalar):
        raise call.b.refusal(
            f"{describe(value)} cannot be looped over", "Use range(), an array or a tuple."
        )
    return value


@implements(np.ndindex)
def _ndindex(call: Call, /, *given: Value) -> Value:
    b, lengths = call.b, given
    if len(given) == 1 and type(shape := given[0]) is Tuple:
        subscripts.require_alike(b, shape, "used as a shape here")
        lengths = shape.items

    def turns(length: Value) -> Scalar:
        """numba goes once round an axis whose length is negative."""
        whole = b.cast(number(call, length, "iu"), INT64)
        negative = b.compute("lt", BOOL, whole, b.constant(0))
        return b.compute("select", INT64, negative, b.constant(1), whole)

    return sequences.Indices(tuple(map(turns, lengths)))


@implements(np.ndenumerate)
def _ndenumerate(call: Call, array: Value, /) -> Value:
    if type(array := unwrapped(array)) is not Array:
        raise call.mismatch(array)
    return sequences.Zipped((sequences.Indices(array.shape), Flat((array,))))


@implements(np.dtype)
def _dtype(call: Call, dtype: Value, align: Value = NONE, copy: Value = NONE) -> Value:
    named = dtype.value if type(dtype) is Static else None
    if not isinstance(named, str | np.dtype):
        advice = "Give it a type such as float32, or text such as 'f4'. A dtype needs no call."
        raise call.mismatch(dtype, advice=advice)
    try:
        return ItemType(made := np.dtype(named), str(made))
    except (TypeError, ValueError, SyntaxError):
        raise call.b.refusal(f"{named!r} names no type") from None


@implements("literal_unroll")
def _literal_unroll(call: Call, items: Value, /) -> Value:
    # numba looks for it only by a bare name, and not as `cuda.literal_unroll`.
    if type(items) is Tuple and "." not in call.name:
        return sequences.Unrolled(items.items)
    return items


@implements(tuple)
def _tuple(call: Call, items: Value = Tuple(()), /) -> Value:  # noqa: B008 (it is frozen)
    if type(items) is not Tuple:
        raise call.mismatch(items)
    return items


@implements(divmod)
def _divmod(call: Call, *pair: Value) -> Value:
    _, operands = operators.matched(call.b, _DIVMOD, call.name, pair)
    return Tuple(tuple(operators.apply(call.b, name, *operands) for name in ("floordiv", "mod")))


@implements(round)
def _round(call: Call, value: Value, digits: Value | None = None, /) -> Value:
    b = call.b
    dtype, (real,) = operators.matched(b, _ROUND, call.name, [value])
    if digits is None:
        return b.cast(b.compute("rint", FLOAT64, b.cast(real, FLOAT64)), INT64)
    return b.cast(call.inline(prelude.rounded, real, b.cast(digits, INT64)), dtype)


@implements(sum)
def _sum(call: Call, iterable: Value, start: Value | None = None) -> Value:
    start = start or call.b.constant(0)
    if type(iterable) is Tuple:  # its items may differ, but the total has one type throughout
        iterable = sequences.Unrolled(iterable.items)
        total = call.inline(prelude.total, iterable, start)
        start = call.b.cast(start, total.dtype) if isinstance(total, Scalar) else start
    return call.inline(prelude.total, iterable, start)


def _extreme(op: str, builtin: object) -> Entry:
    def entry(call: Call, first: Value, /, *others: Value) -> Value:
        if not others and isinstance(
            first, Range | sequences.Zipped | sequences.Enumerated | sequences.Indices
        ):
            raise call.b.unmodelled(f"{call.name} of {describe(first)}")
        if not others and isinstance(first, Array | Flat):
            return call.inline(prelude.extreme, first, Static(builtin, call.name))
        given = (first, *others) if others else first.items if type(first) is Tuple else ()
        if not given:
            raise call.mismatch(first)
        numbers = [_plain(call, value, "biuf") for value in given]
        if len({each.dtype == BOOL for each in numbers}) > 1:
            raise call.mismatch(*numbers, advice="Turn the boolean into 0 or 1 with int().")
        best = reduce(lambda one, other: _better(call, op, one, other), numbers)
        # numba types it narrowest first, and computes it in the order given.
        dtypes = sorted((each.dtype for each in numbers), key=lambda dtype: dtype.itemsize)
        if best.dtype != reduce(rules.unify, dtypes):
            raise call.mismatch(*numbers, advice="Cast them to one type.")
        return best

    return entry


def _better(call: Call, op: str, one: Scalar, other: Scalar) -> Scalar:
    dtype = rules.unify(one.dtype, other.dtype)
    return call.b.compute(op, dtype, call.b.cast(one, dtype), call.b.cast(other, dtype))


implements(max)(_extreme("fmax", max))
implements(min)(_extreme("fmin", min))


@implements(print)
def _print(call: Call, *values: Value) -> Value:
    numbers: list[Scalar] = []

    def template(value: Value) -> str:
        value = unwrapped(value)
        if isinstance(value, Static) and isinstance(value.value, str):
            return value.value.replace("{", "{{").replace("}", "}}")
        if type(value) is Tuple:
            return f"({', '.join(map(template, value.items))}{',' * (len(value.items) == 1)})"
        if isinstance(value, Static) and value != NONE:
            raise call.b.unmodelled(f"printing {value.name}")
        numbers.append(call.b.as_printed(_plain(call, value, "biuf")))
        return "{:f}" if numbers[-1].dtype.kind == "f" else "{}"

    text = " ".join(map(template, values))
    call.b.emit(ops.Print, registers(numbers), text)
    return NONE


@implements(np.iinfo, np.finfo)
def _type_facts(call: Call, kind: Value, /) -> Value:
    dtype = kind.dtype if isinstance(kind, Scalar) else getattr(kind, "value", None)
    if not isinstance(dtype, np.dtype) or dtype.kind not in "iufc":
        raise call.mismatch(kind)
    return Static((np.iinfo if dtype.kind in "iu" else np.finfo)(dtype), call.name)


@implements(ord)
def _ord(call: Call, text: Value, /) -> Value:
    if not (isinstance(text, Static) and isinstance(text.value, str) and len(text.value) == 1):
        raise call.b.unmodelled(f"{call.name} of anything but one letter that is written out")
    return call.b.constant(ord(text.value))


@method("conjugate")
def _conjugate(call: Call, value: Value, /) -> Value:
    given = number(call, value, "iufc")
    return call.b.compute("conjugate", given.dtype, given)


@method("item")
def _item(call: Call, value: Value, /) -> Value:
    if not isinstance(value, Array):
        return number(call, value)
    b = call.b
    several = b.compute("ne", BOOL, subscripts.size(b, value), b.constant(1))
    b.throw_if(several, ValueError("item(): can only convert an array of size 1"))
    return subscripts.get(b, value, Tuple((b.constant(0),) * len(value.shape)), None)


@method("bit_count")
def _bit_count(call: Call, value: Value, /) -> Value:
    given = number(call, value, "iu")
    return call.b.compute("popc", given.dtype, given)
