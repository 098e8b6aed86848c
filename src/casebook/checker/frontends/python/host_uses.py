"""What one step of the program's Python does to memory that queued work is using.

What a `HostArray` sees for itself is left to it. Where there is no telling, as when the memory is
given to compiled code, the runtime is told that the host may touch it.
"""

import ast
import builtins
import contextlib
import copy
import functools
import gc
import math
import sys
import weakref
from collections.abc import Iterable, Iterator
from types import (
    BuiltinFunctionType,
    FrameType,
    FunctionType,
    MethodType,
    ModuleType,
)
from typing import Any, NamedTuple

import numpy as np

from casebook.checker.frontends.python import ambient, host_arrays, kept_addresses
from casebook.checker.frontends.python.host_arrays import HostArray, plain
from casebook.checker.frontends.python.host_values import (
    BUFFERS,
    NUMBERS,
    OTHER,
    UNKNOWN,
    VIEWS,
    Values,
    is_index,
    is_numpys,
    locals_of,
)
from casebook.checker.frontends.python.kept_addresses import pointee
from casebook.checker.runtime.host_memory import HostMemory
from casebook.checker.stops import Site

# Functions and methods, by name, that read all of each array that they are given.
_READERS = frozenset(
    """all allclose any argmax argmin argsort array array_equal assert_allclose assert_array_equal
    astype bytearray bytes clip concatenate copy count_nonzero crc32 cumsum dot flatten float hex
    histogram hstack int isclose max md5 mean median min nonzero norm openssl_md5 openssl_sha1
    openssl_sha256 print prod repr round save sort stack std str sum tobytes tofile tolist unique
    unpack var vstack write abs bool complex deepcopy divmod dump dumps format fsum pow
    """.split()  # noqa: SIM905
)
# Those of the standard library that only iterate: to the end, and perhaps not so far.
_ITERATORS = frozenset(
    "deque enumerate extend frozenset list max min reversed set sorted tuple".split()  # noqa: SIM905
)
_LAZY_ITERATORS = frozenset(["chain", "cycle", "islice", "iter", "zip", "zip_longest"])
_WRITERS = frozenset(["fill", "partition", "sort"])  # methods
_FILLERS = frozenset(["readinto", "recv_into", "pack_into", "shuffle"])
# Modules of the standard library that use the bytes of what they are given.
_BUFFER_USERS = frozenset(
    """_ctypes _hashlib _io _socket _struct base64 binascii bz2 ctypes gzip hashlib lzma posix
    zlib""".split()  # noqa: SIM905
)
# Those that otherwise only hold an array, or hand it on.
_HOLDERS = frozenset(
    """_asyncio _collections _contextvars _queue _weakref asyncio atexit builtins collections
    concurrent contextlib dataclasses functools gc inspect queue sys threading types typing
    weakref""".split()  # noqa: SIM905
)
_MOST_ITEMS = 64  # a longer container is searched for arrays only if it starts with one
_STANDARD = sys.stdlib_module_names
_CODE = (type, ModuleType, FunctionType)
_INERT = (*NUMBERS, complex, str, range, type(None), np.ufunc)
_HARMLESS = host_arrays.SHAPE_ONLY | VIEWS | {"release", "setflags", "byte_bounds"}


class _Lent(NamedTuple):
    memory: HostMemory
    items: np.ndarray
    is_watched: bool  # it is a HostArray


def _lent(value: Any) -> _Lent | None:
    if not issubclass(type(value), BUFFERS):
        return None
    if isinstance(value, HostArray):
        memory, items = value.memory, plain(value)
    else:
        try:
            items = np.asarray(
                value if isinstance(value, np.ndarray | np.void) else memoryview(value)
            )
        except (ValueError, TypeError):  # a released buffer, or one that numpy cannot read
            return None
        memory = HostMemory.under(ambient.session(), items)
    if memory and memory.is_lent and memory.holds(items):
        return _Lent(memory, items, isinstance(value, HostArray))
    return None


def _all_lent(value: Any, depth: int = 4) -> Iterator[_Lent]:
    if type(value) in (list, tuple, dict):
        items = value.values() if type(value) is dict else value
        nests = issubclass(type(next(iter(items), None)), (*BUFFERS, list, tuple))
        for item in list(items) if depth and (nests or len(items) <= _MOST_ITEMS) else ():
            yield from _all_lent(item, depth - 1)
    elif lent := _lent(value):
        yield lent


def _pointed_at(value: Any) -> _Lent | None:
    lent = _lent(pointee(value))
    # A bare address says nothing of how far it will be followed.
    is_bare = lent is not None and lent.items.size == 1
    return lent._replace(items=lent.memory.allocation.data) if lent and is_bare else lent


def _locked_memory_in(value: Any) -> Iterator[HostMemory]:
    if type(value) in (list, tuple, dict):
        for item in list(value.values() if type(value) is dict else value)[:_MOST_ITEMS]:
            yield from _locked_memory_in(item) if type(item) not in (list, tuple, dict) else ()
        return
    is_view = isinstance(value, np.ndarray | memoryview)
    with contextlib.suppress(ValueError, TypeError):  # as in `_lent`
        items = np.asarray(plain(value)) if is_view else pointee(value)
        if items is not None and (memory := HostMemory.under(ambient.session(), items)):
            yield memory


def _within(values: Values, node: ast.AST) -> list[_Lent]:
    """What an expression of unknown value might be: all that its variables hold, a few steps in."""
    level = [
        values.of(each) for each in ast.walk(node) if isinstance(each, ast.Name | ast.Attribute)
    ]
    found: list[_Lent] = []
    for _ in range(4):
        found += filter(None, map(_lent, level))
        level = gc.get_referents(*(each for each in level if not isinstance(each, _CODE)))
    return found


class Uses:
    """Of one frame."""

    def __init__(self) -> None:
        self._results: dict[ast.AST, Any] = {}
        self._within: dict[ast.AST, list[_Lent]] = {}
        self._inert: dict[int, Any] = {}  # weakly, arrays that were not lent when so much was
        self._borrowing: object = None

    @staticmethod
    def pair(target: ast.expr, source: ast.expr) -> None:
        """Notes on the target of an assignment what it is given."""
        if isinstance(target, ast.Tuple) and isinstance(source, ast.Tuple):
            for each in zip(target.elts, source.elts, strict=False):
                Uses.pair(*each)
        if isinstance(target, ast.Subscript):
            vars(target)["source"], vars(source)["is_stored"] = source, True

    def note_result(self, node: ast.AST | None, value: Any) -> None:
        """An object is held weakly, so that it is freed when the program expects."""
        if node is None or value is None or not ambient.sessions:
            return
        if type(value) in (int, slice, str) or isinstance(value, np.integer) or _lent(value):
            self._results[node] = value
        elif type(value) in (list, tuple):
            self._results[node] = value if any(_all_lent(value)) else OTHER
        else:
            self._results[node] = weakref.ref(value) if type(value).__weakrefoffset__ else OTHER

    def are_inert(self, frame: FrameType, names: Iterable[str]) -> bool:
        """Whether these variables cannot lead to lent memory. It keeps a loop of sums quick."""
        if self._borrowing is not (borrowing := ambient.session().timeline.borrowing):
            self._inert, self._borrowing = {}, borrowing
        own, shared = locals_of(frame), frame.f_globals
        for name in names:
            value = own[name] if name in own else shared.get(name)
            if isinstance(value, _INERT) or self._inert.get(id(value), object)() is value:
                continue
            if type(value) is np.ndarray and not value.dtype.hasobject and not _lent(value):
                self._inert[id(value)] = weakref.ref(value)
            elif value is not np and value is not math:
                return False
        return True

    def before(self, frame: FrameType, method: str, node: ast.AST) -> None:
        if ambient.sessions:
            self._site = Site(frame.f_code.co_filename, frame.f_lineno)
            getattr(self, f"_{method}")(Values(frame, self._results), node)

    def _read(self, values: Values, node: ast.AST, verb: str = "read") -> None:
        lent = _lent(value := values.of(node))
        if lent and not lent.is_watched:
            lent.memory.touch(self._site, verb, lent.items)
        elif not isinstance(value, int):
            self._follow_pointer(value)

    def _read_all(self, values: Values, node: ast.AST) -> None:
        """The arrays within a container, too."""
        if type(value := values.of(node)) not in (list, tuple, dict):
            return self._read(values, node)
        for lent in _all_lent(value):
            lent.memory.touch(self._site, "read", lent.items)

    def _may_read_within(self, values: Values, node: ast.AST) -> None:
        if _may_hold_arrays(values, node):
            for lent in self._within.pop(node, None) or _within(values, node):
                if not lent.is_watched:
                    lent.memory.may_touch(self._site, "read", lent.items)

    def _iterate(self, values: Values, node: ast.AST) -> None:
        if not _has_rows(values.of(node)):
            self._read(values, node)

    def _test(self, values: Values, node: ast.AST) -> None:
        if type(value := values.of(node)) is np.ndarray and value.size == 1:
            self._read(values, node)

    def _follow_kept_addresses(self, library: str | None, given: Iterable[Any] = ()) -> None:
        if library:
            memories = [memory for value in given for memory in _locked_memory_in(value)]
            kept_addresses.of_session().enter(library, self._site, memories)

    def _attribute(self, values: Values, node: ast.Attribute) -> None:
        if not isinstance(owner := values.of(node.value), ModuleType | np.ndarray):
            self._follow_pointer(owner if kept_addresses.has_fields(owner) else None)
            self._follow_kept_addresses(kept_addresses.library_of(owner, is_called=False))

    def _follow_pointer(self, value: Any) -> None:
        if lent := _pointed_at(value):
            lent.memory.may_touch(self._site, "read", lent.items)

    def _evaluate(self, values: Values, node: ast.AST) -> None:
        match node:
            case ast.Subscript():
                self._results.pop(node, None)
                self._subscript(values, node, "read")
            case ast.Call():
                self._results.pop(node, None)
                self._call(values, node)
                pops = getattr(node.func, "attr", "").startswith("pop")
                if (pops or "is_stored" in vars(node)) and values.of(node) is UNKNOWN:
                    self._within[node] = _within(values, node)  # before `pop` takes it out
            case ast.AugAssign(target, _, value):
                self._read(values, value)
                self._read(values, target, "write")
            case ast.BinOp(left, _, right) | ast.Compare(left, _, [right]):
                for one, other in ((left, right), (right, left)):
                    is_converted = isinstance(values.of(other), np.ndarray)
                    (self._read_all if is_converted else self._read)(values, one)

    def _store(self, values: Values, node: ast.AST) -> None:
        if not isinstance(node, ast.Subscript):
            return
        self._subscript(values, node, "write")
        target, source = values.of(node.value), values.of(getattr(node, "source", None))
        takes_items = isinstance(target, BUFFERS) and not (
            isinstance(target, np.ndarray) and target.dtype.hasobject
        )
        if takes_items or isinstance(node.slice, ast.Slice):
            for lent in _all_lent(source) if takes_items else filter(None, [_lent(source)]):
                if not (lent.is_watched and isinstance(target, HostArray)):
                    lent.memory.touch(self._site, "read", lent.items)
        unseen = takes_items and source is UNKNOWN and not isinstance(target, HostArray)
        if unseen and isinstance(values.of(node), BUFFERS):
            given = vars(node)["source"]
            for lent in self._within.pop(given, None) or _within(values, given):
                lent.memory.may_touch(self._site, "read", lent.items)

    def _subscript(self, values: Values, node: ast.Subscript, verb: str) -> None:
        lent = _lent(owner := values.of(node.value))
        self._follow_pointer(owner)
        self._follow_kept_addresses(kept_addresses.library_of(owner, is_called=False))
        self._read(values, node.slice)
        if not lent or lent.is_watched:
            return
        if not is_index(index := values.of(node.slice)):
            lent.memory.may_touch(self._site, verb, lent.items)
        elif verb == "write" or not _is_view(values.of(node), lent):
            with contextlib.suppress(IndexError, ValueError):  # the program is about to raise it
                host_arrays.touch_part(lent.memory, self._site, verb, lent.items, index)

    def _call(self, values: Values, node: ast.Call) -> None:
        nodes = [*node.args, *(keyword.value for keyword in node.keywords)]
        given = [(each, lent) for each in nodes for lent in _all_lent(values.of(each))]
        if isinstance(node.func, ast.Attribute) and (own := _lent(values.of(node.func.value))):
            self._method(own, node.func.attr)
        function = values.of(node.func)
        if isinstance(node.func, ast.Attribute):
            self._follow_pointer(values.of(node.func.value))
        for value in map(values.of, nodes):
            if value is not OTHER and _is_compiled(function):
                self._follow_pointer(value)
        library = kept_addresses.library_of(function)
        if (function is OTHER or function is UNKNOWN) and isinstance(node.func, ast.Attribute):
            library = kept_addresses.library_of(values.of(node.func.value))
        self._follow_kept_addresses(library, map(values.of, nodes))
        if type(function) is np.ufunc or (
            is_numpys(function) and getattr(function, "__name__", "") in _READERS
        ):
            for each in nodes:
                self._may_read_within(values, each)
        if not given:
            return
        if function is OTHER or function is UNKNOWN:
            # The method of an object that was made on the spot, such as a file.
            for _, lent in given if getattr(node.func, "attr", "") in ("write", *_FILLERS) else ():
                lent.memory.may_touch(self._site, "read", lent.items)
            return
        while isinstance(function, MethodType | functools.partial):
            function = function.__func__ if isinstance(function, MethodType) else function.func
        name = str(getattr(function, "__name__", ""))
        outs = [keyword.value for keyword in node.keywords if keyword.arg == "out"]
        outs += node.args[function.nin :] if type(function) is np.ufunc else []
        outs += node.args[:1] if name == "copyto" else []
        masked = any(keyword.arg == "where" for keyword in node.keywords)
        keys = [keyword.value for keyword in node.keywords if keyword.arg == "key"]
        for each, lent in given:
            verb = "write" if each in outs or name in _FILLERS else "read"
            if name in _ITERATORS | _LAZY_ITERATORS and _package(function) in _STANDARD:
                if _lent(value := values.of(each)) and not (lent.is_watched or _has_rows(value)):
                    touch = lent.memory.touch if name in _ITERATORS else lent.memory.may_touch
                    touch(self._site, "read", lent.items)
                elif not lent.is_watched and not all(_is_followed(values.of(k), k) for k in keys):
                    lent.memory.may_touch(self._site, "read", lent.items)
                continue
            if function is copy.copy and not _lent(values.of(each)):  # which copies no item
                continue
            if (function is map or function is filter) and not lent.is_watched:
                if _lent(value := values.of(each)) and not _has_rows(value):
                    lent.memory.touch(self._site, "read", lent.items)
                elif not _is_followed(values.of(node.args[0]), node.args[0]):
                    lent.memory.may_touch(self._site, "read", lent.items)
                continue
            if _leaves_alone(function, name, lent):
                continue
            known = name in _READERS or name == "copyto" or type(function) is np.ufunc
            if known and not masked and _is_native(function):
                lent.memory.touch(self._site, verb, lent.items)
            else:
                lent.memory.may_touch(self._site, verb, lent.items)

    def _method(self, lent: _Lent, name: str) -> None:
        if name in _HARMLESS or (lent.is_watched and name in host_arrays.SEEN_METHODS):
            return
        if name in _WRITERS or name in _READERS:
            lent.memory.touch(self._site, "write" if name in _WRITERS else "read", lent.items)
        else:
            lent.memory.may_touch(self._site, "write" if name == "put" else "read", lent.items)


def _has_rows(value: Any) -> bool:
    """To iterate over it gives views, and reads nothing."""
    return isinstance(value, np.ndarray) and (value.ndim > 1 or value.dtype.names is not None)


def _may_hold_arrays(values: Values, node: ast.AST) -> bool:
    """Whether it might be, or be a list of, arrays that exist already, and there is no telling."""
    if not isinstance(node, ast.ListComp):
        return values.of(node) is UNKNOWN
    match node.elt:
        case ast.Name():
            source = values.of(node.generators[-1].iter)
        case ast.Subscript(owner):
            source = values.of(owner)
        case ast.Attribute(_, name):
            return name == "T" or not hasattr(np.ndarray, name)
        case _:
            return False
    return not isinstance(source, np.ndarray) or _has_rows(source)


def _is_followed(function: Any, node: ast.AST) -> bool:
    return isinstance(node, ast.Lambda) or function is len or _is_the_programs(function)


def _is_the_programs(function: Any) -> bool:
    function = function.__func__ if isinstance(function, MethodType) else function
    return type(function) is FunctionType and ambient.is_the_programs(function.__code__.co_filename)


def _is_view(value: Any, of: _Lent) -> bool:
    if isinstance(value, BUFFERS) and not np.size(value):
        return True
    return (lent := _lent(value)) is not None and lent.memory is of.memory


def _package(function: Any) -> str:
    owner = function.__self__ if type(function) is BuiltinFunctionType else None
    kind = function if owner is None or type(owner) is type(sys) else type(owner)
    return str(getattr(kind, "__module__", None) or type(function).__module__).partition(".")[0]


def _is_compiled(function: Any) -> bool:
    """Or at least not followed: neither the program's Python, nor ours."""
    ours = _package(function) in ("casebook", "functools", "builtins")
    return not (ours or _is_the_programs(function))


def _is_native(function: Any) -> bool:
    """numpy's or the standard library's, so that its name says what it does."""
    return is_numpys(function) or _package(function) in {"numpy", *_STANDARD}


def _leaves_alone(function: Any, name: str, lent: _Lent) -> bool:
    """Or whatever it does is seen elsewhere."""
    if _is_the_programs(function):
        return True
    package = _package(function)
    if package == "casebook":
        return True
    if is_numpys(function):
        return name in _HARMLESS or (lent.is_watched and host_arrays.sees_function(function))
    if name in _HARMLESS:
        return _is_native(function)
    if package in _STANDARD:
        uses_buffer = function in (builtins.bytes, builtins.bytearray) or package != "builtins"
        if name in _READERS or name in _FILLERS or package in _BUFFER_USERS:
            return lent.is_watched and not uses_buffer
        in_a_pool = getattr(function, "__module__", "") == "multiprocessing.pool"
        return lent.is_watched or package in _HOLDERS or in_a_pool
    # One of the program's classes, or an object of one. Their methods are followed.
    kind = function if isinstance(function, type) else type(function)
    file = getattr(sys.modules.get(kind.__module__), "__file__", "<frozen")
    return kind.__module__ == "__main__" or ambient.is_the_programs(str(file))
