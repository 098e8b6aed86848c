"""Statements: `execute(scope, body)` emits them, and raises Unreachable if none falls through."""

import ast
import contextlib

from casebook.checker.frontends.numba.compiler import (
    attributes,
    calls,
    expressions,
    loops,
    operators,
    subscripts,
)
from casebook.checker.frontends.numba.compiler.builder import Path, Refusal, Unreachable
from casebook.checker.frontends.numba.compiler.scope import RESULT, Scope, assigned
from casebook.checker.frontends.numba.compiler.sequences import unpacked
from casebook.checker.frontends.numba.compiler.source import spelling
from casebook.checker.frontends.numba.compiler.values import (
    NONE,
    Array,
    Static,
    Tuple,
    Value,
    describe,
)
from casebook.checker.ir import operations as ops


def execute(scope: Scope, body: list[ast.stmt]) -> None:
    for node in body:
        scope.at(node)
        if not scope.loops:
            _statement(scope, node)
            continue
        before, depth = scope.path, len(scope.b.callers)
        try:
            _statement(scope, node)
        except Refusal as refusal:
            scope.loops[-1].refusals.append(refusal)
            del scope.b.callers[depth:]
            lost = assigned(node)
            scope.variables = {n: value for n, value in before.variables.items() if n not in lost}


def following(scope: Scope, paths: list[Path], body: list[ast.stmt]) -> list[Path]:
    """The open end after running `body` from where `paths` meet, if there is one."""
    if not body:
        return paths
    with contextlib.suppress(Unreachable):
        scope.enter(paths)
        execute(scope, body)
        return [scope.path]
    return []


def assign(scope: Scope, target: ast.expr, value: Value) -> None:
    match target:
        case ast.Name():
            scope.variables[target.id] = value
            if isinstance(value, Tuple):
                scope.b.use_as_typed(value)
            scope.b.name_declaration(value, target.id)
        case ast.Tuple() | ast.List():
            if any(isinstance(part, ast.Starred) for part in target.elts):
                raise scope.b.refusal("a kernel cannot unpack with `*`", "Name every item.")
            scope.b.variant("unpack", "unpacking", value)
            items = unpacked(scope.b, value, len(target.elts))
            for part, item in zip(target.elts, items, strict=True):
                assign(scope, part, item)
        case ast.Subscript() | ast.Attribute():
            _Place(scope, target).set(value)
        case _:
            raise scope.b.unmodelled("this kind of assignment")


class _Place:
    """An item or a field, whose owner and index are evaluated once."""

    def __init__(self, scope: Scope, node: ast.Subscript | ast.Attribute) -> None:
        self.scope, self.node = scope, node
        self.owner = expressions.evaluate(scope, node.value)
        self.name = spelling(node.value)
        if isinstance(node, ast.Subscript):
            self.index = expressions.evaluate(scope, node.slice)

    def get(self) -> Value:
        self.scope.at(self.node)
        if isinstance(self.node, ast.Attribute):
            return attributes.get(self.scope.b, self.owner, self.node.attr, self.name)
        return subscripts.get(self.scope.b, self.owner, self.index, self.name)

    def set(self, value: Value) -> None:
        self.scope.at(self.node)
        index = Static(self.node.attr) if isinstance(self.node, ast.Attribute) else self.index
        self.scope.b.variant("store", "an assignment", self.owner, index, value)
        calls.store(self.scope, self.owner, index, value, self.name)


def _statement(scope: Scope, node: ast.stmt) -> None:
    b, evaluate = scope.b, expressions.evaluate
    match node:
        case ast.Assign():
            calls.require_a_type(scope, value := evaluate(scope, node.value))
            for target in node.targets:
                assign(scope, target, value)
        case ast.AnnAssign():
            if node.value:
                assign(scope, node.target, evaluate(scope, node.value))
        case ast.AugAssign():
            _update(scope, node)
        case ast.Expr():
            calls.require_a_type(scope, evaluate(scope, node.value))
        case ast.If():
            yes, no = expressions.branch(scope, node.test)
            scope.enter(following(scope, yes, node.body) + following(scope, no, node.orelse))
        case ast.While() | ast.For():
            loops.loop(scope, node)
        case ast.Break() | ast.Continue():
            exits = scope.loops[-1]
            (exits.breaks if isinstance(node, ast.Break) else exits.continues).append(scope.path)
            raise Unreachable
        case ast.Return():
            value = evaluate(scope, node.value) if node.value else NONE
            scope.at(node)
            give_back(scope, value)
            raise Unreachable
        case ast.Raise():
            b.throw(_exception(scope, node.exc))
            raise Unreachable
        case ast.Assert():
            holding, failing = expressions.branch(scope, node.test)
            for path in failing:
                b.block, scope.variables = path.block, dict(path.variables)
                b.throw(AssertionError(*_constants(scope, [node.msg] if node.msg else [])))
            scope.enter(holding)
        case ast.FunctionDef(decorator_list=[]):
            names = [each for each in ast.walk(node) if getattr(each, "id", None) == node.name]
            if names and not _binds(node, node.name):
                raise b.refusal(
                    "a function that is defined in a kernel cannot call itself",
                    "Move it out, as a device function with a signature.",
                )
            scope.variables[node.name] = Static(calls.Closure(node, scope), node.name)
        case ast.Import() | ast.ImportFrom():
            raise b.refusal("a kernel cannot import", "Move the import to the top of the file.")
        case ast.Try() | ast.Delete():
            raise b.refusal(f"a kernel cannot use `{'try' if type(node) is ast.Try else 'del'}`")
        case ast.Global():
            if changed := assigned(scope.node).keys() & node.names:
                raise b.refusal(
                    f"a kernel cannot assign to the global {min(changed)}", "Store it in an array."
                )
        case ast.Pass():
            pass
        case _:
            raise b.unmodelled(f"this kind of statement ({type(node).__name__})")


def _binds(function: ast.FunctionDef, name: str) -> bool:
    parameters = [each.arg for each in ast.walk(function.args) if isinstance(each, ast.arg)]
    return name in parameters or any(name in assigned(each) for each in function.body)


def give_back(scope: Scope, value: Value) -> None:
    b = scope.b
    if scope.caller is None:
        if value != NONE:
            raise b.refusal(
                f"a kernel cannot return a value, and this returns {describe(value)}",
                "Pass in an array, and store the result there.",
            )
        b.end(ops.Exit)
        return
    if type(value) is Array and scope.arguments is not None and value not in scope.arguments:
        raise b.refusal(
            "a device function can return an array only if it is one of its arguments",
            "Make the array or the slice in the caller, and pass it in.",
        )
    scope.returns.append(Path(b.block, {RESULT: value}))


def _update(scope: Scope, node: ast.AugAssign) -> None:
    if isinstance(node.op, ast.MatMult):
        raise operators.needs_heap(scope.b, "`@`")
    target = node.target
    place = None if isinstance(target, ast.Name) else _Place(scope, target)
    old = place.get() if place else expressions.evaluate(scope, target)
    operand = expressions.evaluate(scope, node.value)
    scope.at(node)
    new = operators.apply_in_place(scope.b, expressions.OPERATORS[type(node.op)], old, operand)
    place.set(new) if place else assign(scope, target, new)


def _exception(scope: Scope, node: ast.expr | None) -> BaseException:
    named = node.func if isinstance(node, ast.Call) else node
    kind = expressions.evaluate(scope, named) if named else Tuple(())
    if not (isinstance(kind, Static) and isinstance(kind.value, type)):
        raise scope.b.unmodelled("this form of `raise`")
    if not issubclass(kind.value, BaseException):
        raise scope.b.refusal(f"{kind.name} is not an exception, and cannot be raised")
    error: BaseException = kind.value(*_constants(scope, getattr(node, "args", [])))
    return error


def _constants(scope: Scope, nodes: list[ast.expr]) -> list[object]:
    """An exception's arguments."""
    b, values = scope.b, expressions.spread(scope, nodes)
    if any(b.known(scalar) is None for value in values for scalar in value.scalars()):
        raise b.refusal(
            "an exception in a kernel can be given only constants", "To see a value, print it."
        )
    return [value.value if isinstance(value, Static) else b.known(value) for value in values]
