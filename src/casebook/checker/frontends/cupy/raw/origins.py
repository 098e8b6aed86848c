"""Where each line of a kernel's C++ is written: in a string of the program's, or in a file.

The text may have been formatted, joined and dedented on its way. So it is compared, line by line,
with the program's strings and with the C++ files that the program has opened.
"""

import ast
import difflib
import functools
import linecache
import os
import re
import sys
import weakref
from collections.abc import Iterator
from types import FrameType
from typing import Any

from casebook.checker.frontends.cupy import standin
from casebook.checker.frontends.python import ambient
from casebook.checker.frontends.python.syntax import file_of, parse
from casebook.checker.runtime.session import Session
from casebook.checker.stops import Remark, Site

Passage = list[tuple[str, Site]]  # each line's gist, and where it is

_SUFFIXES = (".cu", ".cuh", ".c", ".cc", ".cpp", ".h", ".hpp", ".inc", ".j2", ".jinja", ".tmpl")
_LAYOUT = re.compile(r"""\\+[nt]|(?<!\w)[rRfFuU]{1,2}(?=["'])|[\s"'\\]""")
_LEAST_ALIKE = 0.6
_SHORT = 8  # characters. Many kernels share such a line, so it tells nothing

_opened: weakref.WeakKeyDictionary[Session, dict[str, None]] = weakref.WeakKeyDictionary()


def _note_opened(event: str, details: tuple[Any, ...]) -> None:
    if event == "open" and ambient.sessions and isinstance(details[0], str | os.PathLike):
        name = os.fspath(details[0])
        if name.endswith(_SUFFIXES) and not ambient.is_ours(name):
            _opened.setdefault(ambient.session(), {})[os.path.abspath(name)] = None


sys.addaudithook(_note_opened)


def callers() -> list[Site]:
    """The lines that lead to this call, the innermost first."""
    frame: FrameType | None = sys._getframe()
    found: list[Site] = []
    while frame:
        if ambient.is_ours(name := frame.f_code.co_filename):
            if found:
                break  # the rest is whoever asked for this check
        elif not found or ambient.is_the_programs(name):
            found.append(Site(file_of(frame.f_code, frame.f_globals), frame.f_lineno))
        frame = frame.f_back
    return found


def _gist(line: str) -> str:
    """Without what differs between a string as it is written and its value."""
    return re.sub(r"([{}%])\1+", r"\1", _LAYOUT.sub("", line))


@functools.lru_cache(64)
def _strings(file: str, text: str) -> list[Passage]:
    lines, passages = text.split("\n"), []
    for node in _outermost_strings(parse(text)):
        first, last = node.lineno, node.end_lineno or node.lineno
        held = [line.encode() for line in lines[first - 1 : last]]  # columns count bytes
        held[-1] = held[-1][: node.end_col_offset]
        held[0] = held[0][node.col_offset :]
        passage = []
        for number, line in enumerate(held, first):
            is_raw = held[0][:2].lower().strip(b"f").startswith(b"r")
            pieces = [line.decode()] if is_raw else re.split(r"(?<!\\)\\n", line.decode())
            passage += [(gist, Site(file, number)) for gist in map(_gist, pieces) if gist]
        passages.append(passage)
    return passages


def _outermost_strings(tree: ast.AST) -> Iterator[ast.expr]:
    waiting = [tree]
    while waiting:
        node = waiting.pop()
        if isinstance(node, ast.JoinedStr | ast.Constant):
            if isinstance(getattr(node, "value", ""), str):
                yield node
        else:
            waiting += ast.iter_child_nodes(node)


def _passages(stack: list[Site]) -> Iterator[Passage]:
    """Of two that are alike, the first wins: the nearest before the call, in the nearest file."""
    session = ambient.session()
    modules = (getattr(each, "__dict__", {}).get("__file__") for each in standin.programs_modules())
    theirs = [name for name in modules if isinstance(name, str) and ambient.is_the_programs(name)]
    known = dict.fromkeys([*(site.file for site in stack), *sorted(session.files)[::-1], *theirs])
    for file in known:
        call = next((site.line for site in stack if site.file == file), sys.maxsize)
        text = "".join(linecache.getlines(file)) if not file.endswith(_SUFFIXES) else ""
        yield from sorted(
            filter(None, _strings(file, text)),
            key=lambda one: (one[0][1].line > call + 2, abs(one[0][1].line - call)),
        )
    for file in reversed(list(_opened.get(session, ()))):
        linecache.checkcache(file)
        lines = enumerate(map(_gist, linecache.getlines(file)), 1)
        yield [(gist, Site(file, number)) for number, gist in lines if gist]


def _aligned(lines: dict[int, str], passage: Passage) -> tuple[float, dict[int, Site]]:
    """How much of them it holds, and where. A line that was filled in stands on its template's."""
    numbers, gists, written = list(lines), list(lines.values()), [gist for gist, _ in passage]
    score, places = 0.0, {}
    steps = difflib.SequenceMatcher(None, gists, written, autojunk=False).get_opcodes()
    for verb, low, high, start, stop in steps:
        for at in range(low, high) if verb in ("equal", "replace") else ():
            if verb == "equal":
                match, likeness = start + at - low, 1.0
            else:
                near = range(start, stop) if high - low != stop - start else [start + at - low]
                likeness, match = max((_likeness(gists[at], written[n]), -n) for n in near[:50])
                match = -match
            is_between = low > 0 and high < len(gists) and high - low == stop - start
            if likeness >= _LEAST_ALIKE or is_between:
                places[numbers[at]] = passage[match][1]
                score += likeness * len(gists[at]) * (len(gists[at]) > _SHORT)
    return score, places


def _likeness(gist: str, written: str) -> float:
    return difflib.SequenceMatcher(None, gist, written, autojunk=False).ratio()


class Origins:
    def __init__(self, code: str, stack: list[Site]) -> None:
        self._lines, self._stack = code.split("\n"), stack

    @functools.cached_property
    def _places(self) -> dict[int, Site]:
        left = {n: gist for n, gist in enumerate(map(_gist, self._lines), 1) if gist}
        passages = [
            one for one in _passages(self._stack) if any(";" in g or "(" in g for g, _ in one)
        ]
        places: dict[int, Site] = {}
        while left:
            score, found = max(self._matches(left, passages), key=lambda pair: pair[0])
            if not score:
                break
            places |= found
            left = {number: gist for number, gist in left.items() if number not in found}
        return places

    def _matches(
        self, lines: dict[int, str], passages: list[Passage]
    ) -> Iterator[tuple[float, dict[int, Site]]]:
        """Another file's text must share a whole line, and be much the better match."""
        telling = [gist for gist in lines.values() if len(gist) > _SHORT]
        near = {site.file for site in self._stack}
        yield 0, {}
        for passage in passages:
            is_near = passage[0][1].file in near
            if is_near or not set(telling).isdisjoint(gist for gist, _ in passage):
                score, places = _aligned(lines, passage)
                is_whole = score >= sum(map(len, telling))
                yield score * (1 if is_near or is_whole else 0.75), places
                if is_whole:
                    return

    def site(self, line: int) -> Site:
        """For a line of the C++. If that is written nowhere, it is where the kernel is made."""
        if line in self._places:
            return self._places[line]
        if not 0 < line <= len(self._lines):
            return self._stack[0]
        said = f"at line {line} of the kernel's source: {self._lines[line - 1].strip()}"
        return Remark.on(self._stack[0], said)
