"""`while` and `for`. A loop is emitted again until the types that it carries stop widening."""

import ast
import functools
from collections.abc import Callable, Mapping

from casebook.checker.frontends.numba.compiler import expressions, sequences, statements
from casebook.checker.frontends.numba.compiler.builder import Path, Refusal, Unreachable
from casebook.checker.frontends.numba.compiler.rules import BOOL, INT64
from casebook.checker.frontends.numba.compiler.scope import LoopExits, Scope, assigned, mentions
from casebook.checker.frontends.numba.compiler.source import spelling
from casebook.checker.frontends.numba.compiler.values import (
    UNSET,
    Clash,
    Scalar,
    Value,
    join,
    type_of,
    varying,
)
from casebook.checker.ir import operations as ops
from casebook.checker.ir.program import Block

# Given the turn's number, it emits the test: the paths into the body, and those out of the loop.
Test = Callable[[Scalar], tuple[list[Path], list[Path]]]

_MOST_PASSES = 50


def loop(scope: Scope, node: ast.While | ast.For) -> None:
    if isinstance(node, ast.While):
        finished, broken = _repeat(
            scope, node, lambda _: expressions.branch(scope, node.test), None
        )
    else:
        finished, broken = _over(scope, node, expressions.sequence(scope, node.iter))
    scope.enter(statements.following(scope, finished, node.orelse) + broken)


def _over(scope: Scope, node: ast.For, source: Value) -> tuple[list[Path], list[Path]]:
    scope.at(node)
    scope.b.variant("loop", "a loop", source)
    if isinstance(source, sequences.Unrolled):
        return _unrolled(scope, node, source.items)
    length, item = sequences.iteration(scope.b, source, spelling(node.iter))

    def test(turn: Scalar) -> tuple[list[Path], list[Path]]:
        going_on, finished = expressions.fork(scope, scope.b.compute("lt", BOOL, turn, length))
        scope.enter(going_on)
        statements.assign(scope, node.target, item(turn))
        return [scope.path], finished

    return _repeat(scope, node, test, length)


def _unrolled(
    scope: Scope, node: ast.For, items: tuple[Value, ...]
) -> tuple[list[Path], list[Path]]:
    exits, paths = LoopExits(), [scope.path]
    scope.loops.append(exits)
    try:
        for item in items:
            if paths:
                scope.enter(paths)
                statements.assign(scope, node.target, item)
                paths = statements.following(scope, [scope.path], node.body) + exits.continues
                exits.continues = []
    finally:
        scope.loops.pop()
    if exits.refusals:
        raise exits.refusals[0]
    return paths, exits.breaks


def _repeat(
    scope: Scope, node: ast.While | ast.For, test: Test, length: Scalar | None
) -> tuple[list[Path], list[Path]]:
    """The paths on which the loop runs out, and those that break out of it."""
    b, entry, names = scope.b, scope.path, _carried_names(scope.node, node)
    marks = len(b.blocks), len(b.block.operations), len(scope.returns)
    # An enclosing loop's earlier pass has found these types already.
    carried = _widened(scope.carried.get(node, {}), entry.variables, names)
    for _ in range(_MOST_PASSES):
        b.rewind(entry.block, marks[0])
        del entry.block.operations[marks[1] :], scope.returns[marks[2] :]
        scope.at(node)
        turn = b.fresh(INT64)
        header = {name: b.placed(value) for name, value in carried.items()} | {"<turn>": turn}
        b.assign(header, entry.variables)
        b.end(ops.Jump, [top := Block()])
        b.start(top)
        scope.variables = {**entry.variables, **header}
        del scope.variables["<turn>"]
        exits, finished = _one_pass(scope, node, test, turn)
        wider = carried
        for path in exits.continues:
            wider = _widened(wider, path.variables, names)
        if _types(wider) == _types(carried):
            break
        carried = scope.carried[node] = wider
    else:
        raise b.unmodelled("a loop whose variables never settle on a type")
    if exits.refusals:
        raise exits.refusals[0]
    if exits.continues:
        scope.at(node)
        scope.enter(exits.continues)
        next_turn = b.compute("add", INT64, turn, b.constant(1))
        b.assign(header, scope.variables | {"<turn>": next_turn})
        leaves = bool(exits.breaks or scope.returns[marks[2] :])
        may_wait = length is None or _retries(b.blocks[marks[0] :], leaves)
        trips = ops.Trips(turn.register, length.register) if length else None
        b.end(ops.Loop, [top], may_wait=may_wait, trips=trips)
    return finished, exits.breaks


def _retries(body: list[Block], leaves: bool) -> bool:
    """Whether a `for` may be a wait with a limit on its tries: it has an atomic and a way out."""
    return (leaves or any(isinstance(block.end, ops.Exit) for block in body)) and any(
        isinstance(one, ops.Atomic) for block in body for one in block.operations
    )


def _one_pass(
    scope: Scope, node: ast.While | ast.For, test: Test, turn: Scalar
) -> tuple[LoopExits, list[Path]]:
    exits = LoopExits()
    scope.loops.append(exits)
    try:
        going_on, finished = test(turn)
        ends = statements.following(scope, going_on, node.body)
        exits.continues += ends
    except Refusal as refusal:
        exits.refusals.append(refusal)
        finished = []
    except Unreachable:
        finished = []
    finally:
        scope.loops.pop()
    return exits, finished


def _widened(
    carried: dict[str, Value], variables: Mapping[str, Value], names: list[str]
) -> dict[str, Value]:
    joined = {n: join(carried.get(n, UNSET), variables.get(n, UNSET)) for n in names}
    return {name: varying(value) for name, value in joined.items() if value is not UNSET}


def _types(carried: dict[str, Value]) -> dict[str, object]:
    return {
        n: Clash if isinstance(value, Clash) else type_of(value) for n, value in carried.items()
    }


@functools.lru_cache(1024)
def _carried_names(function: ast.AST, node: ast.While | ast.For) -> list[str]:
    """Those that the loop assigns, but for any that each turn sets first and keeps to itself."""
    first = node.iter if isinstance(node, ast.For) else node.test
    seen, private = set(mentions(first)), set()
    steps: list[ast.AST] = [node.target] if isinstance(node, ast.For) else []
    for step in steps + node.body:
        if isinstance(step, ast.Name):
            private |= {step.id} - seen
        elif isinstance(step, ast.Assign):
            private |= assigned(step).keys() - seen - mentions(step.value).keys()
        seen |= mentions(step).keys()
    inside, everywhere = mentions(node), mentions(function)
    return [
        name
        for name in assigned(node)
        if name not in private or inside[name] < everywhere[name] or node.orelse
    ]
