"""Finds a function's syntax tree, in a file, a notebook's cell or text that `exec` was given."""

import ast
import functools
import linecache
from collections import defaultdict
from collections.abc import Iterator, Sequence
from types import CodeType, FunctionType
from typing import NamedTuple

from casebook.checker.frontends.python.syntax import file_of, parse
from casebook.checker.stops import NotModelled, Site

Definition = ast.FunctionDef | ast.Lambda

DEEPEST = 2000  # Python's own compiler gives up at about 3,000
TOO_DEEP = f"code that nests over {DEEPEST:,} deep, such as a longer sum or chain of `elif`,"


class Found(NamedTuple):
    node: Definition
    file: str  # under which linecache has its text


def definition(function: FunctionType, executed: Sequence[str]) -> Found:
    """`executed` holds the texts that the program has compiled, oldest first."""
    code = function.__code__
    file = file_of(code, function.__globals__)
    lines = linecache.getlines(file, function.__globals__)
    if lines and (node := _tree_of(file, lines).find(code)):
        return Found(node, file)
    for number in reversed(range(len(executed))):
        text = executed[number]
        if code.co_name.strip("<>") in text and _essence(code) in _essences(text):
            file, lines = f"<generated code {number + 1}>", text.splitlines(keepends=True)
            linecache.cache[file] = (len(text), None, lines, file)
            if node := _tree(text).find(code):
                return Found(node, file)
    where = Site(code.co_filename, code.co_firstlineno)
    raise NotModelled(f"a function whose source it cannot read, as with {code.co_name}", where)


def spelling(node: ast.expr) -> str | None:
    """The name that a subscript or a field goes by in a message."""
    if isinstance(node, ast.Subscript):
        return ast.unparse(node)
    if isinstance(node, ast.Attribute):
        return f"{owner}.{node.attr}" if (owner := spelling(node.value)) else None
    return node.id if isinstance(node, ast.Name) else None


@functools.lru_cache(1024)
def depth(node: ast.AST) -> int:
    """Each `elif` lies within the one before, and so does each term of a sum."""
    level, count = [node], 0
    while level:
        level, count = [part for each in level for part in ast.iter_child_nodes(each)], count + 1
    return count


class _Tree:
    """A file's functions, by name and first line."""

    def __init__(self, source: str) -> None:
        self._module = parse(source.lstrip(" \t"))

    def find(self, code: CodeType) -> Definition | None:
        if code.co_name != "<lambda>":
            return self._functions.get((code.co_name, code.co_firstlineno))
        found = self._lambdas[code.co_firstlineno]
        if len(found) > 1:
            ends = {(line, column) for _, line, _, column in code.co_positions()}
            found = [node for node in found if (node.end_lineno, node.end_col_offset) in ends][-1:]
        return found[0] if found else None

    @functools.cached_property
    def _functions(self) -> dict[tuple[str, int], ast.FunctionDef]:
        found = {}
        statements: list[ast.AST] = [self._module]
        while statements:  # and not expressions, which are most of a file
            node = statements.pop()
            if isinstance(node, ast.FunctionDef):
                found[node.name, min([node.lineno, *(d.lineno for d in node.decorator_list)])] = (
                    node
                )
            for field in ("body", "orelse", "handlers", "finalbody", "cases"):
                statements += getattr(node, field, ())
        return found

    @functools.cached_property
    def _lambdas(self) -> dict[int, list[ast.Lambda]]:
        found = defaultdict(list)
        for node in ast.walk(self._module):
            if isinstance(node, ast.Lambda):
                found[node.lineno].append(node)
        return found


_tree = functools.lru_cache(32)(_Tree)
_by_file: dict[str, tuple[list[str], _Tree]] = {}


def _tree_of(file: str, lines: list[str]) -> _Tree:
    # Joining a long file's lines for each of its kernels would be quadratic.
    if file not in _by_file or _by_file[file][0] is not lines:
        _by_file[file] = lines, _tree("".join(lines))
    return _by_file[file][1]


def _essence(code: CodeType) -> tuple[object, ...]:
    constants = [_essence(c) if isinstance(c, CodeType) else repr(c) for c in code.co_consts]
    return code.co_firstlineno, code.co_code, code.co_names, code.co_varnames, *constants


@functools.lru_cache(256)
def _essences(text: str) -> set[tuple[object, ...]]:
    try:
        return set(map(_essence, _nested(compile(text.lstrip(" \t"), __file__, "exec"))))
    except (SyntaxError, ValueError):
        return set()


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)
