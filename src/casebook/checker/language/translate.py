"""Turns a kernel or a device function into one that the checker's threads can call.

As in numba, the globals that it names are frozen when it is first used.
"""

import ast
import builtins
import copy
import enum
import linecache
import sysconfig
from collections.abc import Callable, Hashable
from functools import lru_cache
from types import FunctionType, ModuleType
from typing import Any

import numpy as np
from numba.core import types as numba_types
from numba.np import numpy_support

from casebook.checker import access
from casebook.checker.language import library, operators, scalars
from casebook.checker.language.doubt import spreads
from casebook.checker.language.rewrite import PREFIX, Rewriter
from casebook.checker.state import NotModelled, Site, ThreadExit, is_ours, now
from casebook.checker.view import View, constant

_STANDARD_LIBRARY = sysconfig.get_path("stdlib")


class OnDevice:
    """Something of the host's that knows its own form in a kernel."""

    def on_device(self) -> Any:
        raise NotImplementedError


class PerThread:
    """A name, such as `cuda.laneid`, whose value depends on the thread that reads it."""

    def __init__(self, read: Callable[[], Any]) -> None:
        self.read = read


class _Unmodelled:
    """Harmless until the kernel really uses it."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __call__(self, *_: Any, **__: Any) -> Any:
        raise NotModelled(f"{self._name} in a kernel")

    __getattr__ = __getitem__ = __iter__ = __len__ = __bool__ = __call__


def _frozen_module(module: ModuleType) -> ModuleType:
    proxy = ModuleType(module.__name__)

    def first_use(name: str) -> Any:
        value = frozen(getattr(module, name), f"{module.__name__}.{name}")
        setattr(proxy, name, value)
        return value

    vars(proxy)["__getattr__"] = first_use
    return proxy


def dtype_of(kind: Any) -> np.dtype:
    """The dtype for a type named in any of the ways that numba accepts."""
    if isinstance(kind, numba_types.Type):
        return np.dtype(numpy_support.as_dtype(kind))
    return kind.dtype if isinstance(kind, library.Cast) else np.dtype(kind)


def frozen(value: Any, name: str) -> Any:
    """What a global, a default or a scalar argument is inside a kernel."""
    if isinstance(value, OnDevice):
        return value.on_device()
    if isinstance(value, np.number | np.bool_ | int | float | complex | str | enum.Enum | None):
        return scalars.from_host(value)
    if isinstance(value, tuple):
        items = [frozen(item, name) for item in value]
        return value._make(items) if hasattr(value, "_make") else tuple(items)
    if isinstance(value, np.ndarray):
        return constant(value, name)
    if isinstance(value, ModuleType):
        return _frozen_module(value)
    is_class = isinstance(value, type)
    if isinstance(
        value, numba_types.Number | numba_types.Boolean | numba_types.Record | np.dtype
    ) or (is_class and issubclass(value, np.number | np.bool_)):
        dtype = dtype_of(value)
        return dtype if dtype.names else library.cast(dtype)
    if is_class and issubclass(value, BaseException | tuple | enum.Enum):
        return value
    return _frozen_function(value, name)


def _frozen_function(value: Any, name: str) -> Any:
    if isinstance(value, Hashable) and value in library.REPLACEMENTS:
        return library.REPLACEMENTS[value]
    if (builtin := getattr(value, "__name__", "")) in library.BUILTINS and value is vars(builtins)[
        builtin
    ]:
        return library.BUILTINS[builtin]
    if type(value).__module__.startswith("casebook.checker"):
        return value
    function = getattr(value, "py_func", value)  # @njit functions can be called from a kernel
    if isinstance(function, FunctionType):
        file = function.__code__.co_filename
        if is_ours(file):
            return function
        package = (function.__module__ or "").partition(".")[0]
        if function.__name__ == "literal_unroll":
            return lambda items: items
        standard = file.startswith(_STANDARD_LIBRARY) and "site-packages" not in file
        if package not in ("numpy", "numba") and not standard:
            return _translated_when_called(function)
    return _Unmodelled(name)


def _translated_when_called(function: FunctionType) -> Callable[..., Any]:
    # Not before, or a function that calls itself would be translated without end.
    translated = lru_cache(lambda: translate(function))
    return lambda *args, **keywords: translated()(*args, **keywords)


def translate(function: FunctionType, on_made: Callable[[Any], None] | None = None) -> Any:
    """`on_made` gets the result before its globals are frozen, since they may refer back to it."""
    code = function.__code__
    now.session.files.add(code.co_filename)
    node = _definition(function)
    names = {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}
    local_names = (*code.co_varnames, *code.co_cellvars)
    rewriter = Rewriter(code.co_filename, local_names)
    rewriter.generic_visit(node)
    # A variable that no branch has set holds something in compiled code, and raises nothing.
    parameters = {part.arg for part in ast.walk(node.args) if isinstance(part, ast.arg)}
    if unset := [ast.Name(name, ast.Store()) for name in local_names if name not in parameters]:
        node.body.insert(0, ast.Assign([*unset], ast.Constant(0)))
    module = ast.fix_missing_locations(ast.Module([node], []))

    scope: dict[str, Any] = {"__builtins__": {}, **rewriter.constants}
    scope |= {PREFIX + name: helper for name, helper in _HELPERS.items()}
    exec(compile(module, code.co_filename, "exec"), scope)
    made = scope.pop(node.name)
    made.__defaults__ = frozen(function.__defaults__, "this default")
    if on_made:
        on_made(made)
    cells = zip(code.co_freevars, function.__closure__ or (), strict=True)
    visible = vars(builtins) | function.__globals__ | {n: cell.cell_contents for n, cell in cells}
    for name in (names - set(local_names)) & visible.keys():
        scope[name] = frozen(visible[name], name)
    return made


@lru_cache(16)
def _parsed(source: str) -> ast.Module:
    return ast.parse(source)


def _definition(function: FunctionType) -> ast.FunctionDef:
    """A copy of the function's syntax tree, without what was evaluated when it was defined."""
    code = function.__code__
    source = "".join(linecache.getlines(code.co_filename, function.__globals__))
    found: list[ast.FunctionDef | ast.Lambda] = [
        node
        for node in ast.walk(_parsed(source))
        if isinstance(node, ast.FunctionDef | ast.Lambda)
        and getattr(node, "name", "<lambda>") == code.co_name
        and min(n.lineno for n in [node, *getattr(node, "decorator_list", ())])
        == code.co_firstlineno
    ]
    if len(found) > 1:  # lambdas on one line
        starts = {(line, column) for line, _, column, _ in code.co_positions()}
        found = [
            n
            for n in found
            if isinstance(n, ast.Lambda) and (n.body.lineno, n.body.col_offset) in starts
        ]
    if not found:
        where = Site(code.co_filename, code.co_firstlineno)
        raise NotModelled(f"a function whose source it cannot read, as with {code.co_name}", where)
    node = copy.deepcopy(found[0])
    node.args.defaults = []
    for part in ast.walk(node):
        if isinstance(part, ast.arg):
            part.annotation = None
    body = [ast.Return(node.body)] if isinstance(node, ast.Lambda) else node.body
    plain = ast.parse("def f(): pass").body[0]
    assert isinstance(plain, ast.FunctionDef)
    plain.name, plain.args, plain.body = code.co_name, node.args, [*body]
    return ast.copy_location(plain, node)


def _named(value: Any, name: str) -> Any:
    if isinstance(value, View) and value.allocation.name is None:
        value.allocation.name = name
    return value


def _view(value: Any, kind: Any) -> Any:
    """An array or a number, with its bits read as another type."""
    if isinstance(value, View):
        return value.view(dtype_of(kind))
    return scalars.from_host(np.array(value, scalars.dtype_of(value)).view(dtype_of(kind))[()])


def _raised(error: Any) -> Any:
    """Without debug=True, numba ends the thread and tells no one."""
    return error if now.scheduler.debug else ThreadExit()


_HELPERS: dict[str, Any] = {
    **{
        name: getattr(operators, name)
        for name in (
            "divide",
            "floor_divide",
            "remainder",
            "power",
            "shift_left",
            "shift_right",
            "invert",
        )
    },
    "load": access.load,
    "store": access.store,
    "target": access.Target,
    "wrap": scalars.wrap,
    "int": int,
    "type": type,
    "slice": slice,
    "failed": AssertionError,
    "raised": _raised,
    "named": _named,
    "view": spreads(_view),
    "live": lambda value: value.read() if isinstance(value, PerThread) else value,
    "tick": lambda: now.scheduler.tick(),
}
