"""Follows the program's own Python while queued work uses the host's memory.

A `HostArray` sees most of what is done to it. It cannot see `plain[:] = mapped`, a raw buffer, or
compiled code, and an array under `cuda.pinned` is no `HostArray` at all. So while such work is
pending, a trace function stops before each instruction that could touch memory, and hands its
syntax to `host_uses`. At other times nothing is traced, unless `kept_addresses` asks for it.
"""

import ast
import contextlib
import dis
import functools
import inspect
import linecache
import re
import sys
import weakref
from collections import defaultdict
from collections.abc import Iterator
from types import CodeType, FrameType
from typing import Any, NamedTuple

from casebook.checker.frontends.python import ambient, kept_addresses
from casebook.checker.frontends.python.host_uses import Uses
from casebook.checker.frontends.python.syntax import parse

_WITH_A_NODE = ("BINARY_", "STORE_SUBSCR", "STORE_SLICE", "CALL", "COMPARE_OP", "CONTAINS_OP")
# These use what the instruction before them left. Each pattern is under its method of `Uses`.
_USERS = re.compile(
    "(?P<iterate>GET_ITER|GET_YIELD_FROM_ITER|UNPACK_|LIST_EXTEND|SET_UPDATE)"
    "|(?P<read_all>FORMAT_|CONVERT_|UNARY_NEG|UNARY_INV)"
    "|(?P<test>TO_BOOL|UNARY_NOT|.*JUMP.*_IF_(?:TRUE|FALSE))"
)


class _Steps(NamedTuple):
    """Of one function. The first two are by the offset of an instruction."""

    stops: dict[int, tuple[str, ast.AST]]  # a method of `Uses`, and what to give it
    nodes: dict[int, ast.AST]
    names: dict[int, set[str]]  # by line: the variables that its stops depend on
    loops: set[int]  # lines that take new values from an iterator


_steps: weakref.WeakKeyDictionary[CodeType, tuple[int, _Steps]] = weakref.WeakKeyDictionary()


def watch() -> None:
    """Follow the calling thread from here on, if work that it has not waited for is pending."""
    tracer = sys.gettrace()
    if ambient.sessions and _is_pending():
        kept_addresses.of_session().look_for_threads()
        if not isinstance(tracer, _Tracer):
            _Tracer(tracer).start()


def watch_locked_memory() -> None:
    """The program has locked some."""
    kept_addresses.of_session().look_at_the_program()
    watch()


@contextlib.contextmanager
def paused() -> Iterator[None]:
    """Around a launch, which a trace function would slow down."""
    stop()
    try:
        yield
    finally:
        watch()


def stop() -> None:
    if isinstance(tracer := sys.gettrace(), _Tracer):
        tracer.stop()


def is_followed(frame: FrameType) -> bool:
    return ambient.is_the_programs(frame.f_code.co_filename)


def _is_pending() -> bool:
    if not ambient.sessions or not (timeline := ambient.sessions[-1].timeline).page_locked:
        return False
    return timeline.is_lent() or kept_addresses.of_session().may_be_called


class _Tracer:
    """One thread's trace function. A debugger's or coverage's is put back afterwards."""

    def __init__(self, displaced: Any) -> None:
        self._displaced = displaced
        self.is_on = True

    def start(self) -> None:
        for frame in _stack():
            if is_followed(frame):
                _Frame(self, frame)
        sys.settrace(self)

    def stop(self) -> None:
        self.is_on = False
        sys.settrace(self._displaced)
        for frame in _stack():
            if isinstance(frame.f_trace, _Frame):
                frame.f_trace.leave(frame)

    def __call__(self, frame: FrameType, *_: Any) -> Any:
        if is_followed(frame):
            return _Frame(self, frame)
        if frame.f_back and isinstance(frame.f_back.f_trace, _Frame):
            frame.f_trace_lines = False
            return _pass_on_result
        return None


class _Frame:
    def __init__(self, tracer: _Tracer, frame: FrameType) -> None:
        self._tracer, self._displaced = tracer, frame.f_trace
        self.steps, self.uses = _steps_of(frame.f_code), Uses()
        frame.f_trace = self  # Python 3.13 heeds the next line only once this is set
        frame.f_trace_opcodes = True

    def leave(self, frame: FrameType) -> None:
        frame.f_trace, frame.f_trace_opcodes = self._displaced, False

    def __call__(self, frame: FrameType, event: str, value: Any) -> Any:
        if not self._tracer.is_on or not ambient.sessions:
            self.leave(frame)
        elif event == "opcode":
            if not (step := self.steps.stops.get(frame.f_lasti)):
                return
            if not self.uses.are_inert(frame, self.steps.names.get(frame.f_lineno, ())):
                self.uses.before(frame, *step)
        elif event == "return":
            _pass_on_result(frame, event, value)
        elif not _is_pending():
            self._tracer.stop()
        elif not self.uses.are_inert(frame, self.steps.names.get(line := frame.f_lineno, ())):
            frame.f_trace_opcodes = True
        else:
            frame.f_trace_opcodes = line in self.steps.loops
        # Python copies f_locals back into the frame. Another thread may have set a shared variable
        # since they were read, so read them again, last of all.
        if frame.f_code.co_flags & inspect.CO_OPTIMIZED:
            frame.f_locals  # noqa: B018


def _pass_on_result(frame: FrameType, event: str, value: Any) -> None:
    if event == "return" and frame.f_back and isinstance(caller := frame.f_back.f_trace, _Frame):
        caller.uses.note_result(caller.steps.nodes.get(frame.f_back.f_lasti), value)


def _stack() -> Iterator[FrameType]:
    frame: FrameType | None = sys._getframe()
    while frame:
        yield frame
        frame = frame.f_back


parsed = functools.lru_cache(16)(parse)


@functools.lru_cache(16)
def _by_place(source: str) -> dict[tuple[Any, ...], ast.AST]:
    """By start and end. A method call over several lines has a later start, so also by its end."""
    found: dict[tuple[Any, ...], ast.AST] = {}
    for node in ast.walk(parsed(source)):
        if isinstance(node, ast.expr | ast.AugAssign):
            found[node.lineno, node.end_lineno, node.col_offset, node.end_col_offset] = node
        if isinstance(node, ast.Call):
            found[node.end_lineno, node.end_col_offset] = node
            vars(node.func)["is_called"] = True
        if generators := getattr(node, "generators", None):
            bound = {name.id for each in generators for name in _names_in(each.target)}
            for name in _names_in(node):
                if name.id in bound:
                    vars(name)["in_comprehension"] = True
        if isinstance(node, ast.Assign):
            for target in node.targets:
                Uses.pair(target, node.value)
    return found


def _names_in(node: ast.AST) -> list[ast.Name]:
    return [each for each in ast.walk(node) if isinstance(each, ast.Name)]


def _steps_of(code: CodeType) -> _Steps:
    if _steps.get(code, (None,))[0] != id(code):  # equal code may come from another file
        _steps[code] = id(code), _read_steps(code)
    return _steps[code][1]


def _read_steps(code: CodeType) -> _Steps:
    places = _by_place("".join(linecache.getlines(code.co_filename)))
    steps, offsets, previous = _Steps({}, {}, defaultdict(set), set()), [], None
    for instruction in dis.get_instructions(code):
        name, place = instruction.opname, tuple(instruction.positions or [None] * 4)
        offsets.append(instruction.offset)
        if name == "EXTENDED_ARG":  # Python may stop there, and not at the instruction itself
            continue
        node = places.get(place[1::2] if "CALL" in name else place)
        if node and (place[0], place[2]) < (vars(node)["lineno"], vars(node)["col_offset"]):
            node = None  # a call of Python's own, as at the end of a `with`
        if node:
            steps.nodes.update(dict.fromkeys(range(offsets[0], offsets[-1] + 24), node))
        line = place[0] or 0
        if name == "FOR_ITER":
            steps.loops.add(line)
        if previous and (user := _USERS.match(name)):
            steps.stops.update(dict.fromkeys(offsets, (str(user.lastgroup), previous)))
        elif name.startswith(_WITH_A_NODE) and node:
            method = "store" if name.startswith("STORE") else "evaluate"
            steps.stops.update(dict.fromkeys(offsets, (method, node)))
        elif name == "LOAD_ATTR" and type(node) is ast.Attribute and "is_called" not in vars(node):
            steps.stops.update(dict.fromkeys(offsets, ("attribute", node)))
        if node:
            names = _names_in(node) + _names_in(vars(node).get("source", node))
            steps.names[line].update(each.id for each in names)
        offsets, previous = [], node
    return steps
