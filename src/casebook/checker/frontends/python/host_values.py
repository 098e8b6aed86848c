"""The value of an expression that a frame of the program has just worked out.

Python does not show a frame's stack, so the expression is worked out again. That runs none of the
program's code: the result of a call is remembered from when it returned.
"""

import array
import ast
import collections
import ctypes
import inspect
import operator
import sys
import weakref
from types import BuiltinFunctionType, FrameType, FunctionType, MethodDescriptorType
from typing import Any

import numpy as np

from casebook.checker.frontends.python.host_arrays import HostArray, plain

OTHER = object()  # not one of the host's arrays, or a new one
UNKNOWN = object()  # it may be anything

BUFFERS = (np.ndarray, np.void, memoryview, bytearray, array.array)
# Functions and methods whose result is a view, if it can be.
VIEWS = frozenset(
    """asarray asanyarray ascontiguousarray frombuffer memoryview cast toreadonly view reshape ravel
    squeeze transpose swapaxes moveaxis expand_dims broadcast_to atleast_1d atleast_2d flip real
    imag diagonal split array_split hsplit vsplit""".split()  # noqa: SIM905
)
_LOSES_LOCALS = sys.version_info[:2] == (3, 12)
_CONTAINERS = (list, tuple, dict, collections.deque)
_ARITHMETIC: dict[type, Any] = {
    **{ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul},
    **{ast.FloorDiv: operator.floordiv, ast.Mod: operator.mod, ast.USub: operator.neg},
    **{ast.BitAnd: operator.and_, ast.BitXor: operator.xor, ast.RShift: operator.rshift},
    **{ast.LShift: operator.lshift, ast.Div: operator.truediv, ast.Pow: operator.pow},
}
_WHOLE = (int, np.integer)
NUMBERS = (int, float, np.number)


def is_index(value: Any) -> bool:
    if type(value) in (tuple, list):
        return all(map(is_index, value))
    if type(value) is slice:
        return is_index((value.start, value.stop, value.step))
    return value is None or value is ... or issubclass(type(value), (*_WHOLE, str, np.ndarray))


def is_numpys(function: Any) -> bool:
    return type(function) is np.ufunc or str(getattr(function, "__module__", "")).startswith(
        "numpy"
    )


def locals_of(frame: FrameType) -> Any:
    return frame.f_globals if _hides_locals(frame) else frame.f_locals


def _hides_locals(frame: FrameType) -> bool:
    """Outside a function, Python 3.12 loses a comprehension's variables if a tracer reads them."""
    code = frame.f_code
    return _LOSES_LOCALS and bool(code.co_varnames) and not code.co_flags & inspect.CO_OPTIMIZED


class Values:
    def __init__(self, frame: FrameType, results: dict[ast.AST, Any]) -> None:
        self._frame, self._results = frame, results

    def of(self, node: ast.AST | None) -> Any:
        try:
            return self._of(node)
        except Exception:  # the program will meet the same error, or else this is not its value
            return UNKNOWN

    def _of(self, node: ast.AST | None) -> Any:
        match node:
            case None:
                return None
            case ast.Name(id=name) | ast.NamedExpr(target=ast.Name(id=name)):
                frame = self._frame
                if "in_comprehension" in vars(node) and _hides_locals(frame):
                    return UNKNOWN
                for scope in (locals_of(frame), frame.f_globals):
                    if name in scope:
                        return scope[name]
                return frame.f_builtins[name]
            case ast.Constant(value):
                return value
            case ast.Tuple(items) | ast.List(items):
                return (tuple if isinstance(node, ast.Tuple) else list)(map(self.of, items))
            case ast.Dict(keys, items) if all(isinstance(key, ast.Constant) for key in keys):
                return dict(zip(map(self.of, keys), map(self.of, items), strict=True))
            case ast.Slice(lower, upper, step):
                return slice(self.of(lower), self.of(upper), self.of(step))
            case ast.Starred(value):
                return self.of(value)
            case ast.BinOp(left, op, right):
                return self._arithmetic(op, self.of(left), self.of(right))
            case ast.UnaryOp(op, operand):
                return self._arithmetic(op, self.of(operand))
            case ast.Attribute():
                return self._attribute(node)
            case ast.Subscript():
                return self._result(node) if node in self._results else self._item(node)
            case ast.Call():
                return self._call(node)
            case ast.IfExp(test, body, orelse) if isinstance(chosen := self.of(test), _WHOLE):
                return self.of(body if chosen else orelse)
            case ast.IfExp(_, body, orelse):
                return _one_of([self.of(body), self.of(orelse)])
            case ast.BoolOp(_, values):
                return _one_of(list(map(self.of, values)))
            case ast.Await():
                return self._result(node) if node in self._results else UNKNOWN
        return OTHER

    def _result(self, node: ast.AST) -> Any:
        found = self._results.get(node, OTHER)
        return found() if type(found) is weakref.ref else found

    def _arithmetic(self, op: ast.AST, *operands: Any) -> Any:
        known = type(op) in _ARITHMETIC and all(
            issubclass(type(each), NUMBERS) for each in operands
        )
        return _ARITHMETIC[type(op)](*operands) if known else OTHER

    def _attribute(self, node: ast.Attribute) -> Any:
        owner = self.of(node.value)
        if owner is OTHER or owner is UNKNOWN:
            return owner
        if issubclass(type(owner), (*BUFFERS, *_CONTAINERS)) and node.attr != "flat":
            return getattr(owner, node.attr) if _is_native(owner, node.attr) else self._result(node)
        if issubclass(type(owner), np.ndarray):
            return plain(owner).reshape(-1) if owner.flags.c_contiguous else UNKNOWN
        found = inspect.getattr_static(owner, node.attr, OTHER)
        if isinstance(found, property) or found is OTHER:
            return self._result(node)
        binds = inspect.ismemberdescriptor(found) or isinstance(found, MethodDescriptorType)
        return getattr(owner, node.attr) if binds else found

    def _item(self, node: ast.Subscript) -> Any:
        owner, index = self.of(node.value), self.of(node.slice)
        if issubclass(type(owner), BUFFERS):
            parts = index if type(index) is tuple else (index,)
            if not is_index(index):
                return UNKNOWN
            copies = any(type(part) is list or np.ndim(part) for part in parts)
            if copies or not isinstance(owner, np.ndarray | np.void | memoryview):
                return OTHER
            if isinstance(owner, HostArray):
                return np.ndarray.__getitem__(owner, index)
            return (np.asarray(owner) if isinstance(owner, np.ndarray) else owner)[index]
        if isinstance(owner, dict):
            return dict.__getitem__(owner, index) if index in owner else UNKNOWN
        if isinstance(owner, _CONTAINERS):
            return owner[index]
        return UNKNOWN if owner is UNKNOWN else OTHER

    def _call(self, node: ast.Call) -> Any:
        function = self.of(node.func)
        # What returns under a class or a builtin is some helper's result, and not the call's.
        if node in self._results and not isinstance(function, type | BuiltinFunctionType):
            return self._result(node)
        owner = function.__self__ if type(function) is BuiltinFunctionType else None
        if function is UNKNOWN or function is next or function is getattr:
            return UNKNOWN
        if isinstance(owner, _CONTAINERS):
            return list(function()) if function.__name__ == "values" else UNKNOWN
        if (function is list or function is tuple) and node.args:
            items = self.of(node.args[0])
            if type(items) is np.ndarray and items.ndim > 1:
                return function(items)
            return items if items is UNKNOWN or type(items) in (list, tuple) else OTHER
        native = function is memoryview or isinstance(owner, BUFFERS) or is_numpys(function)
        if any(function is each for each in (len, int, min, max, slice, round, abs)):
            given = list(map(self.of, node.args))
            safe = BUFFERS + _CONTAINERS if function is len else (*NUMBERS, type(None))
            return function(*given) if all(isinstance(each, safe) for each in given) else OTHER
        if any(function is each for each in (ctypes.c_void_p, ctypes.cast)) and node.args:
            return self.of(node.args[0])  # the same address
        if not native or function.__name__ not in VIEWS:
            return OTHER
        given = list(map(self.of, node.args))
        if owner is None and not isinstance(given[0], BUFFERS):
            return UNKNOWN if given[0] is UNKNOWN else OTHER
        return function(*plain(given), **{k.arg: self.of(k.value) for k in node.keywords if k.arg})


def _is_native(owner: Any, name: str) -> bool:
    """To get it runs no Python."""
    found = inspect.getattr_static(owner, name, None)
    return found is not None and (type(found) is FunctionType or not isinstance(found, property))


def _one_of(values: list[Any]) -> Any:
    return UNKNOWN if any(v is UNKNOWN or isinstance(v, BUFFERS) for v in values) else OTHER
