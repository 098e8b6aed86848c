"""Expressions: `evaluate(scope, node)` emits one, and returns its Value."""

import ast
import contextlib
import operator
from dataclasses import replace
from typing import Any

from casebook.checker.frontends.numba.compiler import (
    attributes,
    calls,
    host,
    operators,
    prelude,
    subscripts,
)
from casebook.checker.frontends.numba.compiler.builder import Path, Unreachable
from casebook.checker.frontends.numba.compiler.scope import RESULT, Scope, result_of
from casebook.checker.frontends.numba.compiler.sequences import contains
from casebook.checker.frontends.numba.compiler.source import spelling
from casebook.checker.frontends.numba.compiler.values import (
    NONE,
    Flat,
    ItemType,
    Scalar,
    Static,
    Tuple,
    Value,
    computed,
)

OPERATORS: dict[type, str] = {
    **{ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "truediv", ast.Mod: "mod"},
    **{ast.FloorDiv: "floordiv", ast.Pow: "pow", ast.LShift: "lshift", ast.RShift: "rshift"},
    **{ast.BitAnd: "and_", ast.BitOr: "or_", ast.BitXor: "xor", ast.Invert: "invert"},
    **{ast.USub: "neg", ast.UAdd: "pos", ast.Lt: "lt", ast.LtE: "le", ast.Gt: "gt"},
    **{ast.GtE: "ge", ast.Eq: "eq", ast.NotEq: "ne", ast.Not: "not_"},
}
_MOST_FOLDED_BITS, _MOST_FOLDED_ITEMS = 128, 256  # as in CPython


def evaluate(scope: Scope, node: ast.expr) -> Value:
    b = scope.b
    scope.at(node)
    match node:
        case ast.Name():
            return scope.look_up(node.id)
        case ast.Constant():
            return host.frozen(b, node.value, "this constant")
        case ast.Attribute():
            owner = evaluate(scope, node.value)
            scope.at(node)
            b.variant("attribute", f".{node.attr}", owner, Static(node.attr))
            return attributes.get(b, owner, node.attr, spelling(node.value))
        case ast.Subscript():
            owner, index = evaluate(scope, node.value), evaluate(scope, node.slice)
            scope.at(node)
            b.variant("index", "a subscript", owner, index)
            item = subscripts.get(b, owner, index, spelling(node.value))
            return computed(item) if isinstance(owner, Tuple) else item
        case ast.Call():
            return calls.call_node(scope, node)
        case ast.UnaryOp(op=ast.Not()):
            b.variant("not", "`not`", operand := evaluate(scope, node.operand))
            return operators.negation(b, operand)
        case ast.BinOp(op=ast.MatMult()):
            raise operators.needs_heap(b, "`@`")
        case ast.BinOp() | ast.UnaryOp():
            if (folded := _folded(node)) is not None:
                return host.frozen(b, folded, "this constant")
            parts = [node.left, node.right] if isinstance(node, ast.BinOp) else [node.operand]
            operands = [evaluate(scope, part) for part in parts]
            scope.at(node)
            outcome = operators.apply(b, OPERATORS[type(node.op)], *operands)
            return _pruning(scope, outcome, *operands) if operands[1:] else outcome
        case ast.Compare():
            return _comparisons(scope, node, evaluate(scope, node.left), 0)
        case ast.BoolOp():
            return _either(scope, node.op, node.values)
        case ast.IfExp():
            arms = zip(branch(scope, node.test), (node.body, node.orelse), strict=True)
            return result_of(scope, [end for arm in arms for end in _ending(scope, *arm)])
        case ast.Tuple():
            return Tuple(tuple(spread(scope, node.elts)))
        case ast.Slice():
            parts_given = (node.lower, node.upper, node.step)
            return subscripts.Slice(tuple(evaluate(scope, p) if p else NONE for p in parts_given))
        case ast.NamedExpr():
            scope.variables[node.target.id] = value = evaluate(scope, node.value)
            return value
        case ast.Lambda():
            return Static(calls.Closure(node, scope), "a lambda")
        case ast.List() | ast.ListComp() | ast.Dict() | ast.Set():
            raise operators.needs_heap(b, "a list, a set or a dict")
        case ast.GeneratorExp():
            raise b.refusal("a kernel cannot use a generator expression", "Write a `for` loop.")
        case ast.JoinedStr():
            raise operators.needs_heap(b, "an f-string")
    raise b.unmodelled(f"this kind of expression ({type(node).__name__})")


def sequence(scope: Scope, node: ast.expr) -> Value:
    """Python makes a tuple of a list that is only looped over or searched."""
    if isinstance(node, ast.List | ast.Set):
        return Tuple(tuple(spread(scope, node.elts)))
    return evaluate(scope, node)


def spread(scope: Scope, nodes: list[ast.expr]) -> list[Value]:
    """The values, with each `*tuple` opened."""
    values: list[Value] = []
    for node in nodes:
        if not isinstance(node, ast.Starred):
            values.append(evaluate(scope, node))
        elif isinstance(opened := evaluate(scope, node.value), Tuple):
            values += opened.items
        else:
            raise operators.mismatch(scope.b, "`*`", [opened])
    return values


def branch(scope: Scope, node: ast.expr) -> tuple[list[Path], list[Path]]:
    """The paths on which a condition is true, and those on which it is false."""
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
        return branch(scope, node.operand)[::-1]
    if not isinstance(node, ast.BoolOp):
        return fork(scope, evaluate(scope, node))
    deciding = int(isinstance(node.op, ast.And))
    decided: list[Path] = []
    going_on = [scope.path]
    for part in node.values:
        if going_on:
            scope.enter(going_on)
            outcomes = branch(scope, part)
            decided += outcomes[deciding]
            going_on = outcomes[1 - deciding]
    return (going_on, decided) if deciding else (decided, going_on)


def fork(scope: Scope, value: Value) -> tuple[list[Path], list[Path]]:
    scope.b.variant("condition", "a condition", value)
    condition = operators.truth(scope.b, value)
    if _is_fixed(value) or getattr(value, "prunes", False):
        return ([scope.path], []) if scope.b.known(condition) else ([], [scope.path])
    yes, no = (Path(block, dict(scope.variables)) for block in scope.b.fork(condition))
    return [yes], [no]


def giving(paths: list[Path], value: Value) -> list[Path]:
    return [Path(path.block, {**path.variables, RESULT: value}) for path in paths]


def _ending(scope: Scope, paths: list[Path], node: ast.expr) -> list[Path]:
    with contextlib.suppress(Unreachable):
        scope.enter(paths)
        value = evaluate(scope, node)
        return giving([scope.path], value)
    return []


def _either(scope: Scope, op: ast.boolop, parts: list[ast.expr]) -> Value:
    first = evaluate(scope, parts[0])
    stopping, going_on = fork(scope, first)[:: 1 if isinstance(op, ast.Or) else -1]
    rest = ast.copy_location(ast.BoolOp(op, parts[1:]), parts[1]) if parts[2:] else parts[1]
    return result_of(scope, giving(stopping, first) + _ending(scope, going_on, rest))


def _comparisons(scope: Scope, node: ast.Compare, left: Value, position: int) -> Value:
    b, op = scope.b, node.ops[position]
    right = sequence(scope, node.comparators[position])
    scope.at(node)
    outcome: Value
    if isinstance(op, ast.In | ast.NotIn):
        b.variant("in", "`in`", left, right)
        if len(getattr(right, "shape", ())) > 1:
            right = Flat((right,))
        outcome = contains(b, right, left) or calls.call_ours(scope, prelude.contains, right, left)
    elif isinstance(op, ast.Is | ast.IsNot):
        b.variant("is", "`is`", left, right)
        outcome = operators.is_same(b, left, right)
    else:
        outcome = operators.apply(b, OPERATORS[type(op)], left, right)
    if isinstance(op, ast.NotIn | ast.IsNot):
        outcome = operators.negation(b, outcome)
    outcome = _pruning(scope, outcome, left, right)
    if position + 1 == len(node.ops):
        return outcome
    going_on, stopping = fork(scope, outcome)
    ends = giving(stopping, outcome)
    if going_on:
        scope.enter(going_on)
        rest = _comparisons(scope, node, right, position + 1)
        ends += giving([scope.path], rest)
    return result_of(scope, ends)


def _pruning(scope: Scope, outcome: Value, left: Value, right: Value) -> Value:
    """numba drops a branch that one operator on two constants rules out, as in `if MODE & 2`."""
    constants = _is_fixed(left) and _is_fixed(right)
    if NONE in (left, right):  # with which it also compares an argument that is a literal
        constants |= any(getattr(each, "literal", False) for each in (left, right))
    if constants and isinstance(outcome, Scalar) and scope.b.known(outcome) is not None:
        return replace(outcome, prunes=True)
    return outcome


def _is_fixed(value: Value) -> bool:
    if isinstance(value, Static):
        return not isinstance(value, ItemType)
    return isinstance(value, Scalar) and value.fixed


def _folded(node: ast.expr) -> Any:
    """What Python itself makes of arithmetic on numbers that are written out, or None."""
    if isinstance(node, ast.Constant):
        return node.value if isinstance(node.value, int | float | complex) else None
    if isinstance(node, ast.Tuple):
        items = tuple(map(_folded, node.elts))
        return None if None in items else items
    if not isinstance(node, ast.BinOp | ast.UnaryOp) or type(node.op) not in OPERATORS:
        return None
    numbers: list[Any] = []
    for part in [node.right, node.left] if isinstance(node, ast.BinOp) else [node.operand]:
        if (number := _folded(part)) is None:
            return None
        numbers.insert(0, number)
    if isinstance(node, ast.BinOp) and _is_too_large_to_fold(node.op, *numbers):
        return None
    with contextlib.suppress(ArithmeticError, TypeError, ValueError):
        return getattr(operator, OPERATORS[type(node.op)])(*numbers)
    return None


def _is_too_large_to_fold(op: ast.operator, left: Any, right: Any) -> bool:
    """The kernel then computes it, in 64 bits."""
    match op, left, right:
        case (ast.Mult(), tuple(items), int(times)) | (ast.Mult(), int(times), tuple(items)):
            return len(items) * times > _MOST_FOLDED_ITEMS
        case ast.Pow(), int(), int():
            return left.bit_length() * right > _MOST_FOLDED_BITS
        case ast.LShift(), int(), int():
            return left.bit_length() + right > _MOST_FOLDED_BITS
    return False
