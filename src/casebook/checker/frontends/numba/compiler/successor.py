"""Where numba-cuda-mlir's kernels mean what numba-cuda's do, and what they mean elsewhere.

It has numba's type inference, with rules of its own on top and a new back end. So a construct is
run only if it has a rule here, which tests/checker/exact/test_successor.py holds to a GPU.
"""

import ast
import builtins
import functools
import inspect
import math
import warnings
from collections.abc import Callable, Hashable
from types import FunctionType
from typing import Any

import numpy as np

from casebook.checker.frontends.numba.compiler import host, operators, prelude, rules, subscripts
from casebook.checker.frontends.numba.compiler.builder import Builder, Refusal
from casebook.checker.frontends.numba.compiler.names import DeviceName
from casebook.checker.frontends.numba.compiler.rules import BOOL, FLOAT32, INT32, INT64, UINT32
from casebook.checker.frontends.numba.compiler.subscripts import Slice
from casebook.checker.frontends.numba.compiler.values import (
    NONE,
    Array,
    Maybe,
    Range,
    Record,
    Scalar,
    Static,
    Tuple,
    Value,
    describe,
)
from casebook.checker.ir.operations import Subscript
from casebook.checker.stops import NotModelled

# Given the builder and the operands: whether numba-cuda's meaning holds, or else the value.
Rule = Callable[..., bool | Value]

_RULES: dict[Hashable, Rule] = {}
_LEN_IS_SIZE = (
    "numba-cuda-mlir 0.6.1 gives the number of items, and not of rows, as the len() of an array "
    "with several axes, and so does the checker. For the rows, use .shape[0]"
)
_NAN_IGNORED = {"max": "nanmax", "min": "nanmin"}


class Successor(Builder):
    VERSION = "0.6.1"
    lanes = UINT32

    def variant(self, construct: Hashable, what: str, *values: Value) -> Value | None:
        if self.line.file in self.library:
            return None
        rule = _cast if isinstance(construct, np.dtype) else _RULES.get(construct)
        outcome = rule is not None and _takes(rule, len(values)) and rule(self, *values)
        if outcome is False:
            shown = [describe(v) for v in values if v == NONE or not isinstance(v, Static)]
            raise self._differs(f"{what} on {' and '.join(shown)}" if shown else what)
        return None if outcome is True else outcome

    def fresh(self, dtype: np.dtype) -> Scalar:
        if dtype.kind == "c" or dtype == rules.FLOAT16:
            raise self._differs(str(dtype))
        return super().fresh(dtype)

    def as_atomic(self, function: str, address: Subscript) -> tuple[str, Subscript]:
        """A negative index does not count from the end, and `max` and `min` pass over a NaN."""
        axes = tuple(axis._replace(kind="unsigned") for axis in address.axes)
        return _NAN_IGNORED.get(function, function), address._replace(axes=axes)

    def refused(self, refusal: Refusal) -> BaseException:
        """It compiles some of what numba-cuda refuses."""
        feature = f"what numba-cuda-mlir makes of a kernel that numba-cuda refuses: {refusal}"
        return NotModelled(feature, refusal.sites[-1])

    def _differs(self, feature: str) -> NotModelled:
        return NotModelled(
            f"{feature} in numba-cuda-mlir, which may not treat it as numba-cuda does", self.site
        )


@functools.cache
def _takes(rule: Rule, count: int) -> bool:
    try:
        inspect.signature(rule).bind(*[None] * (count + 1))
    except TypeError:
        return False
    return True


def _rule(*constructs: Hashable) -> Callable[[Rule], Rule]:
    def register(rule: Rule) -> Rule:
        _RULES.update(dict.fromkeys(constructs, rule))
        return rule

    return register


def _cuda(names: str) -> list[DeviceName]:
    return [DeviceName(name) for name in names.split()]


def _math(names: str) -> list[Any]:
    return [getattr(math, name) for name in names.split()]


def _are(kinds: str, *values: Value) -> bool:
    """Whether all are plain numbers of these kinds, in numpy's letters."""
    return all(isinstance(v, Scalar) and v.dtype.kind in kinds and not v.member for v in values)


def _of_kinds(kinds: str) -> Rule:
    return lambda _, *values: _are(kinds, *values)


def _alike(*values: Any) -> bool:
    return len({value.dtype for value in values}) == 1


# Operators.

_rule("add", "mul", "sub")(_of_kinds("biuf"))
_rule("truediv")(_of_kinds("iuf"))
_rule("floordiv", divmod)(_of_kinds("iu"))
_rule("invert")(_of_kinds("biu"))
_rule("lshift", "rshift")(_of_kinds("iu"))
_rule("abs", abs, min, max)(_of_kinds("iuf"))
_rule("not")(_of_kinds("biuf"))


_rule("pos")(lambda _, value: _are("iuf", value) and Scalar(value.dtype, value.register))


@_rule("lt", "le", "gt", "ge", "eq", "ne")
def _comparison(_: Builder, left: Value, right: Value) -> bool:
    """Beside a float, it takes an unsigned number for a signed one."""
    return _are("biu", left, right) or _are("if", left, right)


def _bitwise(function: str) -> Rule:
    """It does not widen to 64 bits. The result is signed if either operand is."""

    def rule(b: Builder, left: Scalar, right: Scalar) -> bool | Value:
        if _are("b", left, right) or not _are("biu", left, right):
            return _are("b", left, right)
        kind = "i" if "i" in (left.dtype.kind, right.dtype.kind) else "u"
        dtype = np.dtype(f"{kind}{max(left.dtype.itemsize, right.dtype.itemsize)}")
        return b.compute(function, dtype, b.cast(left, dtype), b.cast(right, dtype))

    return rule


for _name in ("and_", "or_", "xor"):
    _rule(_name)(_bitwise(_name))


@_rule("condition")
def _condition(b: Builder, value: Scalar) -> bool:
    """Where it inlines a function, a constant argument can rule out a branch and its types."""
    is_pruned = getattr(value, "fixed", False) or getattr(value, "prunes", False)
    return _are("biuf", value) and (is_pruned or not b.callers or b.known(value) is None)


@_rule("mod")
def _remainder(b: Builder, x: Scalar, y: Scalar) -> bool | Value:
    """Of floats it is exact, as in Python."""
    if _are("iu", x, y) or not _are("iuf", x, y):
        return _are("iu", x, y)
    case = rules.operator_case("mod", (x.dtype, y.dtype))
    assert case
    real, zero = case.result, b.constant(0, case.result)
    y = b.cast(y, real)
    rest = b.compute("fmod", real, b.cast(x, real), y)
    signs = (b.compute("lt", BOOL, each, zero) for each in (rest, y))
    wraps = b.compute("and_", BOOL, b.compute("ne", BOOL, *signs), b.cast(rest, BOOL))
    rest = b.compute("select", real, wraps, b.compute("add", real, rest, y), rest)
    return b.compute("copysign", real, rest, y)


@_rule("neg")
def _negative(_: Builder, value: Scalar) -> bool:
    """It negates an int32 in 32 bits, and may then widen it without its sign."""
    return _are("uf", value) or (_are("i", value) and value.dtype == INT64)


@_rule("pow", pow)
def _power(b: Builder, base: Scalar, exponent: Value) -> bool:
    """An integer's power wraps at that integer's width, and a negative one stops the kernel."""
    if _are("f", base):
        return _are("iuf", exponent)
    return _are("iu", base, exponent) and base.dtype.itemsize == 8 and (b.known(exponent) or -1) > 0


@_rule("in place")
def _in_place(b: Builder, name: Static, old: Value, operand: Value) -> bool | Value:
    return operators.apply(b, name.value, old, operand)


@_rule("is")
def _is(_: Builder, left: Value, right: Value) -> bool:
    return NONE in (left, right) and not isinstance(left, Maybe)


@_rule("in")
def _in(_: Builder, wanted: Value, items: Value) -> bool:
    return type(items) is Tuple and _are("iu", wanted, *items.items) and _alike(*items.items)


# Functions of numbers.

_cast = _of_kinds("biuf")
_rule(int, bool)(_cast)
_rule(float)(_of_kinds("iuf"))
_rule(round)(lambda _, value, *digits: _are("f", value) and not digits)
_rule(*_cuda("libdevice.double_as_longlong"))(_of_kinds("f"))
_rule(*_math("isnan isinf isfinite"))(_of_kinds("iuf"))


@_rule(*_math("sqrt sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh exp exp2 expm1"))
@_rule(*_math("log log2 log10 log1p erf erfc gamma lgamma degrees radians fabs"))
@_rule(*_math("pow atan2 hypot fmod copysign"), *_cuda("fma"))
def _of_one_float_type(_: Builder, *values: Value) -> bool:
    """The result has the first operand's type, even if that is an integer."""
    return _are("f", *values) and _alike(*values)


def _to_whole(function: str) -> Rule:
    def rule(b: Builder, value: Scalar) -> bool | Value:
        if not _are("f", value):
            return False
        whole = INT32 if value.dtype == FLOAT32 else INT64
        return b.cast(b.compute(function, value.dtype, value), whole)

    return rule


for _name in ("ceil", "floor", "trunc"):
    _rule(getattr(math, _name))(_to_whole(_name))


def _counting(function: str) -> Rule:
    """The result is an int32, or for `brev` has the operand's type."""

    def rule(b: Builder, value: Scalar) -> bool | Value:
        if not _are("iu", value) or value.dtype.itemsize < 4:
            return False
        if function == "brev":
            bits = b.bitcast(value, np.dtype(f"u{value.dtype.itemsize}"))
            return b.bitcast(b.compute(function, bits.dtype, bits), value.dtype)
        return b.cast(
            b.compute(function, UINT32 if function == "ffs" else value.dtype, value), INT32
        )

    return rule


for _name in ("popc", "clz", "ffs", "brev"):
    _rule(*_cuda(_name))(_counting(_name))

_rule(*_cuda("selp"))(_of_kinds("biuf"))


# Threads.

_rule(*_cuda("grid gridsize syncthreads syncwarp activemask nanosleep"))(_of_kinds("iu"))
_rule(*_cuda("cg.this_grid cg.grid_group.sync"))(_of_kinds(""))
_rule(*_cuda("syncthreads_count syncthreads_and syncthreads_or"))(_of_kinds("iu"))
_rule(*_cuda("all_sync any_sync eq_sync ballot_sync"))(_of_kinds("biu"))
_rule(*_cuda("shfl_sync shfl_up_sync shfl_down_sync shfl_xor_sync"))(_of_kinds("iuf"))


@_rule(*_cuda("match_any_sync match_all_sync"))
def _match(_: Builder, mask: Value, value: Scalar) -> bool:
    return _are("iu", mask, value) and value.dtype.itemsize >= 4


# Arrays, tuples and loops.


def _is_index(value: Value) -> bool:
    """It extends the sign of an unsigned index, so that uint8(200) is -56."""
    return isinstance(value, Scalar) and (
        _are("i", value) or (_are("u", value) and value.dtype.itemsize >= 4)
    )


def _axes(index: Value) -> tuple[Value, ...]:
    return index.items if type(index) is Tuple else (index,)


@_rule("index")
def _index(_: Builder, owner: Value, index: Value) -> bool:
    if type(owner) is Tuple:
        return _is_index(index)
    if isinstance(owner, Record):
        return isinstance(index, Static)
    parts = [p for axis in _axes(index) for p in (axis.items if type(axis) is Slice else [axis])]
    return type(owner) is Array and all(each == NONE or _is_index(each) for each in parts)


@_rule("store")
def _store(b: Builder, owner: Value, index: Value, value: Value) -> bool:
    if not (isinstance(owner, Array) and _index(b, owner, index) and _are("biuf", value)):
        return False
    axes = _axes(index)
    is_item = len(axes) == len(owner.shape) and Slice not in map(type, axes)
    return is_item or isinstance(owner, Record) or len(owner.shape) == 1


@_rule("attribute")
def _attribute(_: Builder, owner: Value, name: Static) -> bool:
    if isinstance(owner, Record):
        return name.value in (owner.dtype.names or ())
    if type(owner) is Array:
        return name.value in ("shape", "size", "ndim", "strides", "dtype", "T")
    return isinstance(owner, Static) or (type(owner) is Tuple and name.value in owner.fields)


@_rule("loop")
def _loop(_: Builder, source: Value) -> bool:
    if type(source) is Array:
        return len(source.shape) == 1 and not source.dtype.names
    return type(source) is Range or (type(source) is Tuple and _are("iuf", *source.items))


_rule("unpack")(lambda _, value: type(value) is Tuple)
_rule(range)(_of_kinds("iu"))
_rule(*_cuda("const.array_like local.array"))(lambda *_: True)


@_rule(len)
def _length(b: Builder, value: Value) -> bool | Value:
    """Of an array with several axes, it is the number of items, and not of rows."""
    if type(value) is Array and len(value.shape) > 1:
        warnings.warn_explicit(_LEN_IS_SIZE, UserWarning, b.site.file, b.site.line)
        return subscripts.size(b, value)
    return type(value) in (Array, Tuple)


@_rule(*_cuda("shared.array"))
def _shared(b: Builder, *_: Value) -> bool:
    """It inlines a short device function, and then each call has an array of its own."""
    return not b.callers


@_rule(builtins.print)
def _print(_: Builder, *values: Value) -> bool:
    return all(isinstance(getattr(v, "value", 0), str) or _are("biuf", v) for v in values)


def _is_known(b: Builder, value: Value) -> bool:
    return b.known(value) is not None and b.known(value) >= 0


def _converts(value: Scalar, dtype: np.dtype) -> bool:
    if value.dtype.kind == "i":
        return dtype.kind == "f" or value.dtype.itemsize >= dtype.itemsize
    return (value.dtype.kind == "f") == (dtype.kind == "f")


def _atomic(kinds: str) -> Rule:
    def rule(b: Builder, array: Value, index: Value, *values: Scalar) -> bool:
        if type(array) is not Array or array.dtype.kind not in kinds:
            return False
        # It widens a signed value without its sign, and an unsigned one to a float with one.
        fit = all(_is_known(b, v) or _converts(v, array.dtype) for v in values)
        return all(map(_is_index, _axes(index))) and _are("iuf", *values) and fit

    return rule


_rule(*_cuda("atomic.add atomic.sub atomic.exch"))(_atomic("iuf"))
_rule(*_cuda("atomic.and_ atomic.or_ atomic.xor atomic.cas"))(_atomic("iu"))
_rule(*_cuda("atomic.max atomic.min atomic.nanmax atomic.nanmin"))(_atomic("if"))
_rule(*_cuda("atomic.compare_and_swap"))(lambda _, array, *values: _are("iu", *values))


# The program's own functions.


@_rule("function")
def _function(_: Builder, callee: Static, call: Static, *arguments: Value) -> bool:
    function = callee.value
    if isinstance(function, host.Jitted):
        code = function.py_func.__code__
        is_plain = not function.py_func.__defaults__ and code.co_argcount == len(arguments)
        is_recursive = code.co_name in (*code.co_names, *code.co_freevars)
        # It ignores the signatures of a function that is short enough to inline.
        return (
            function.builder is Successor and is_plain and not (is_recursive or function.declared)
        )
    # An overload is a plain function. If its arguments branch, it can lose stores.
    branches = any(isinstance(node, _BRANCHING) or _is_chain(node) for node in ast.walk(call.value))
    is_overload = isinstance(function, FunctionType) and function.__module__ != prelude.__name__
    return is_overload and not branches


_BRANCHING = (ast.IfExp, ast.BoolOp)


def _is_chain(node: ast.AST) -> bool:
    return isinstance(node, ast.Compare) and len(node.ops) > 1
