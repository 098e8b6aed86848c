"""A script whose loops report each turn, so that an endless one can be stopped.

A page has no signals or threads to do that with, and `sys.settrace` would slow the checker too.
Kernels are untouched, since they are translated from the text.
"""

import ast
import functools
from collections.abc import Callable
from types import CodeType
from typing import Any

from casebook.checker.stops import Site

_REPORT = "__casebook_turn__"


def execute(
    source: str, file: str, namespace: dict[str, Any], listener: Callable[[Site], None]
) -> None:
    def report(line: int) -> bool:
        listener(Site(file, line))
        return True

    namespace[_REPORT] = report
    exec(_compiled(source, file), namespace)


@functools.lru_cache(1)  # a grader runs one script many times
def _compiled(source: str, file: str) -> CodeType:
    def call(place: ast.expr | ast.stmt) -> ast.Call:
        made = ast.Call(ast.Name(_REPORT, ast.Load()), [ast.Constant(place.lineno)], [])
        return ast.copy_location(made, place)

    tree = ast.parse(source, file)
    for node in list(ast.walk(tree)):
        if isinstance(node, ast.While | ast.For):
            node.body.insert(0, ast.copy_location(ast.Expr(call(node)), node))
        elif isinstance(node, ast.comprehension):
            node.ifs.insert(0, call(node.iter))
    return compile(ast.fix_missing_locations(tree), file, "exec", dont_inherit=True)
