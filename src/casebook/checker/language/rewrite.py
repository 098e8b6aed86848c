"""Rewrites a kernel's syntax tree so that Python runs it as numba would, and every access is seen.

    a[i] += x / y    becomes, roughly,    store(load(a, i, site) + divide(x, y), a, i, site)

Every node keeps its line, so tracebacks and findings point at the program's own source.
"""

import ast
from collections.abc import Collection
from typing import Any

from casebook.checker.language.scalars import HIGHEST, LOWEST, from_host
from casebook.checker.state import NotModelled, Site

PREFIX = "casebook·"  # no Python source uses these names by accident

_CALLED = {
    ast.Div: "divide",
    ast.FloorDiv: "floor_divide",
    ast.Mod: "remainder",
    ast.Pow: "power",
    ast.LShift: "shift_left",
    ast.RShift: "shift_right",
}
_REFUSED = {
    ast.Try: "try",
    ast.With: "with",
    ast.Yield: "generators",
    ast.GeneratorExp: "generators",
    ast.List: "lists",
    ast.ListComp: "lists",
    ast.Dict: "dicts",
    ast.DictComp: "dicts",
    ast.Set: "sets",
    ast.SetComp: "sets",
    ast.Import: "import",
    ast.ImportFrom: "import",
    ast.MatMult: "the @ operator",
}


def _name(name: str, store: bool = False) -> ast.Name:
    return ast.Name(PREFIX + name, ast.Store() if store else ast.Load())


def _call(helper: str, *arguments: ast.expr) -> ast.Call:
    return ast.Call(_name(helper), list(arguments), [])


def _wrapped(value: ast.expr) -> ast.expr:
    """`t if type(t := value) is not int or t fits else wrap(t)`: in line, since calls are slow."""
    kind = _call("type", ast.NamedExpr(_name("t", store=True), value))
    other = ast.Compare(kind, [ast.IsNot()], [_name("int")])
    fits = ast.Compare(ast.Constant(LOWEST), [ast.LtE()] * 2, [_name("t"), ast.Constant(HIGHEST)])
    return ast.IfExp(ast.BoolOp(ast.Or(), [other, fits]), _name("t"), _call("wrap", _name("t")))


def _as_tuple(node: ast.expr) -> ast.expr:
    """Python compiles a list that is only looped over, or searched, as a tuple."""
    if isinstance(node, ast.List):
        return ast.copy_location(ast.Tuple(node.elts, ast.Load()), node)
    return node


class Rewriter(ast.NodeTransformer):
    def __init__(self, file: str, local_names: Collection[str]) -> None:
        self.file = file
        self.local_names = local_names
        self.constants: dict[str, Any] = {}  # for the function's globals

    def visit(self, node: ast.AST) -> Any:
        refused = _REFUSED.get(type(getattr(node, "op", node)))
        if refused and not isinstance(getattr(node, "ctx", None), ast.Store):
            raise NotModelled(f"{refused} in a kernel", Site(self.file, getattr(node, "lineno", 0)))
        result = super().visit(node)
        for part in result if isinstance(result, list) else [result]:
            if part is not node:
                ast.copy_location(part, node)
        return result

    def visit_Constant(self, node: ast.Constant) -> ast.expr:
        too_large = type(node.value) is int and node.value > HIGHEST
        return self._constant(from_host(node.value)) if too_large else node

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return _call("live", node) if node.id == "laneid" and type(node.ctx) is ast.Load else node

    def visit_Attribute(self, node: ast.Attribute) -> ast.expr:
        self.generic_visit(node)
        return _call("live", node) if node.attr == "laneid" and type(node.ctx) is ast.Load else node

    def visit_Slice(self, node: ast.Slice) -> ast.expr:
        parts = (node.lower, node.upper, node.step)
        return _call("slice", *(self.visit(part or ast.Constant(None)) for part in parts))

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.expr:
        self.generic_visit(node)
        return _call("invert", node.operand) if isinstance(node.op, ast.Invert) else node

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        return self._operation(self.visit(node.left), node.op, self.visit(node.right))

    def visit_Subscript(self, node: ast.Subscript) -> ast.expr:
        array, index, site = self._parts(node)
        if isinstance(node.ctx, ast.Load):
            return _call("load", array, index, site)
        return ast.Subscript(_call("target", array, site), index, node.ctx)

    def visit_Assign(self, node: ast.Assign) -> ast.stmt:
        target = node.targets[0]
        if len(node.targets) == 1 and isinstance(target, ast.Subscript):
            store = _call("store", self.visit(node.value), *self._parts(target))
            return ast.Expr(ast.copy_location(store, target))
        self.generic_visit(node)
        declares = isinstance(node.value, ast.Call) and ast.unparse(node.value.func).endswith(
            "array"
        )
        if declares and isinstance(target, ast.Name):
            node.value = _call("named", node.value, ast.Constant(target.id))
        return node

    def visit_AnnAssign(self, node: ast.AnnAssign) -> Any:
        if node.value is None:
            return ast.Pass()
        return self.visit_Assign(ast.copy_location(ast.Assign([node.target], node.value), node))

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.stmt | list[ast.stmt]:
        target, value = node.target, self.visit(node.value)
        if isinstance(target, ast.Name):
            return ast.Assign(
                [target], self._operation(ast.Name(target.id, ast.Load()), node.op, value)
            )
        if isinstance(target, ast.Attribute):
            old = ast.Attribute(_name("a"), target.attr, ast.Load())
            new = ast.Attribute(_name("a"), target.attr, ast.Store())
            return [
                ast.Assign([_name("a", store=True)], self.visit(target.value)),
                ast.Assign([new], self._operation(old, node.op, value)),
            ]
        array, index, site = self._parts(target)
        place = (_name("a"), _name("i"), site)
        result = self._operation(_call("load", *place), node.op, value)
        return [
            ast.Assign([_name("a", store=True)], array),
            ast.Assign([_name("i", store=True)], index),
            ast.Expr(_call("store", result, *place)),
        ]

    def visit_For(self, node: ast.For) -> ast.AST:
        node.iter = _as_tuple(node.iter)
        return self.generic_visit(node)

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        node.comparators[-1] = _as_tuple(node.comparators[-1])
        return self.generic_visit(node)

    def visit_Call(self, node: ast.Call) -> ast.expr:
        self.generic_visit(node)
        if isinstance(node.func, ast.Attribute) and node.func.attr == "view":
            return _call("view", node.func.value, *node.args, *(k.value for k in node.keywords))
        return node

    def visit_While(self, node: ast.While) -> ast.stmt:
        self.generic_visit(node)
        node.body.insert(0, ast.copy_location(ast.Expr(_call("tick")), node.test))
        return node

    def visit_Raise(self, node: ast.Raise) -> ast.stmt:
        return ast.Raise(_call("raised", node.exc or ast.Constant(None)), None)

    def visit_Assert(self, node: ast.Assert) -> ast.stmt:
        error = _call("failed", *([node.msg] if node.msg else []))
        failure = ast.Raise(_call("raised", error), None)
        return ast.If(ast.UnaryOp(ast.Not(), self.visit(node.test)), [failure], [])

    def _operation(self, left: ast.expr, op: ast.operator, right: ast.expr) -> ast.expr:
        helper = _CALLED.get(type(op))
        if helper is None:
            return _wrapped(ast.BinOp(left, op, right))
        divides = isinstance(op, ast.Div | ast.FloorDiv | ast.Mod)
        if divides and isinstance(right, ast.Constant) and right.value:
            return ast.BinOp(left, op, right)
        return _call(helper, left, right)

    def _parts(self, node: ast.Subscript) -> tuple[ast.expr, ast.expr, ast.expr]:
        axes = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
        constant = frozenset(axis for axis, index in enumerate(axes) if self._is_constant(index))
        site = Site(self.file, node.lineno, ast.unparse(node.value), constant)
        return self.visit(node.value), self.visit(node.slice), self._constant(site)

    def _is_constant(self, node: ast.expr) -> bool:
        return not any(
            isinstance(part, ast.Call | ast.Attribute)
            or (isinstance(part, ast.Name) and part.id in self.local_names)
            for part in ast.walk(node)
        )

    def _constant(self, value: Any) -> ast.Name:
        name = _name(f"c{len(self.constants)}")
        self.constants[name.id] = value
        return name
