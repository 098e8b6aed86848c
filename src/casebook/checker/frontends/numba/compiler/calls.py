"""Calls: to the library, and to the program's own functions, which are inlined."""

import ast
import contextlib
import enum
import functools
import inspect
import sysconfig
from collections.abc import Callable, Iterator, Mapping, Sequence
from types import EllipsisType, FunctionType, ModuleType, NoneType
from typing import Any, NamedTuple

import numpy as np

from casebook.checker.frontends.numba.compiler import (
    attributes,
    expressions,
    host,
    library,
    operators,
    overloads,
    prelude,
    recursion,
    signatures,
    source,
    statements,
    subscripts,
)
from casebook.checker.frontends.numba.compiler.builder import Unreachable
from casebook.checker.frontends.numba.compiler.names import DeviceName
from casebook.checker.frontends.numba.compiler.scope import Scope, result_of
from casebook.checker.frontends.numba.compiler.source import spelling
from casebook.checker.frontends.numba.compiler.values import (
    NONE,
    Array,
    Flat,
    ItemType,
    Record,
    Static,
    Tuple,
    Value,
    computed,
    describe,
    type_of,
    unwrapped,
)

_STANDARD_LIBRARY = sysconfig.get_path("stdlib")
_DEEPEST = 40  # calls within calls
MOST_CALLS = 50_000  # thirty functions that each call the next twice would make a billion


class Closure(NamedTuple):
    """A function defined inside a kernel."""

    node: source.Definition
    scope: Scope


# numba has a type for any of these.
_TYPED = (
    *(Closure, DeviceName, ModuleType, NoneType, EllipsisType, enum.EnumMeta, str, bytes),
    *(np.dtype, np.iinfo, np.finfo),
)


def call_node(scope: Scope, node: ast.Call) -> Value:
    callee = expressions.evaluate(scope, node.func)
    arguments = expressions.spread(scope, node.args)
    if any(keyword.arg is None for keyword in node.keywords):
        raise scope.b.refusal("a kernel cannot pass `**` arguments")
    keywords = {str(k.arg): expressions.evaluate(scope, k.value) for k in node.keywords}
    scope.at(node)
    if isinstance(callee, attributes.Method):
        if callee.name not in library.METHODS:
            raise library.unknown_method(scope.b, callee.owner, callee.name)
        entry, arguments = library.METHODS[callee.name], [callee.owner, *arguments]
        function: Any = entry
    elif isinstance(callee, ItemType):
        raise scope.b.refusal("a .dtype cannot be called", "Call its .dtype.type.")
    elif isinstance(callee, Static) and callee != NONE:
        if (found := library.find(callee.value)) is None:
            scope.b.variant(
                "function", f"this call of {callee.name}", callee, Static(node), *arguments
            )
            return _call_function(scope, callee, arguments, keywords)
        entry, function = found, callee.value
    else:
        raise scope.b.refusal(f"{describe(callee)} cannot be called")
    name = ast.unparse(node.func) if keywords else _name(node.func)
    if variant := scope.b.variant(function, name, *arguments, *keywords.values()):
        return variant
    call = library.Call(scope, node, name, functools.partial(call_ours, scope))
    return library.invoke(entry, call, arguments, keywords)


def require_a_type(scope: Scope, value: Value) -> None:
    """Of what a statement names and does not call. numba types it, though nothing may use it."""
    if isinstance(value, attributes.Method) and value.name not in library.METHODS:
        raise scope.b.unmodelled(f"naming .{value.name} with no call")
    if not isinstance(value, Static) or isinstance(thing := value.value, _TYPED):
        return
    is_overloaded = isinstance(thing, FunctionType) and overloads.has_any(scope, thing)
    if not (is_overloaded or hasattr(thing, "_fields") or library.find(thing) or _jitted(thing)):
        raise scope.b.unmodelled(f"naming {value.name} with no call")


def call_ours(scope: Scope, function: Callable[..., Any], *arguments: Value) -> Value:
    """Inline a function of the prelude."""
    assert isinstance(function, FunctionType)
    return _inline(scope, host.Jitted(function, inlined=True), arguments, {})


def store(scope: Scope, owner: Value, index: Value, value: Value, name: str | None) -> None:
    b, value = scope.b, unwrapped(value)
    if isinstance(owner, Tuple) and not isinstance(owner, Flat):
        raise b.refusal(f"{describe(owner)} cannot be changed", "Make a new one.")
    array, indices = subscripts.target(b, owner, index, name)
    if subscripts.is_item(array, indices):
        subscripts.store(b, array, indices, name, value)
        return
    part = subscripts.part(b, array, indices, name)
    if isinstance(part, Record):
        for field in map(Static, part.dtype.names or ()):
            store(scope, part, field, subscripts.get(b, value, field, None), name)
    elif isinstance(unwrapped(owner), Record):
        if type(value) is not Array:
            raise b.refusal(
                f"{describe(value)} cannot be assigned to a field that is {describe(part)}",
                "Assign to its items, or to a slice of it: `[:]`.",
            )
        if value.dtype != part.dtype or value.layout != "C":  # numba copies the raw bytes
            raise b.unmodelled(f"assigning {describe(value)} to a field of another type or layout")
        call_ours(scope, prelude.copy_field, part, value)
    elif type(value) is Array:
        raise operators.needs_heap(b, "assigning an array to a slice")
    elif isinstance(value, Tuple) and len(part.shape) > 1:
        raise b.refusal(f"a tuple cannot be assigned to {describe(part)}", "Assign it to a row.")
    else:
        call_ours(scope, prelude.copy if isinstance(value, Tuple) else prelude.fill, part, value)


def run_body(scope: Scope) -> None:
    node = scope.node
    if source.depth(node) > source.DEEPEST:
        scope.at(node)
        raise scope.b.unmodelled(source.TOO_DEEP)
    with contextlib.suppress(Unreachable):
        if isinstance(node, ast.Lambda):
            statements.give_back(scope, expressions.evaluate(scope, node.body))
        else:
            statements.execute(scope, node.body)
            statements.give_back(scope, NONE)


def bind(
    scope: Scope,
    arguments: Sequence[Value],
    keywords: Mapping[str, Value],
    defaults: Sequence[Value],
) -> dict[str, Value]:
    """Each parameter's value. `defaults` are those of the last positional parameters."""
    given = scope.node.args
    if given.kwarg or given.kwonlyargs:
        raise scope.b.unmodelled("keyword-only or `**` parameters")
    names = [parameter.arg for parameter in given.posonlyargs + given.args]
    bound = dict(zip(names, arguments, strict=False))
    extra = tuple(arguments[len(names) :])
    title = getattr(scope.node, "name", "a lambda")
    if odd := [name for name in keywords if name in bound or name not in names]:
        raise scope.b.refusal(f"{title} cannot be given {odd[0]}= here")
    bound = {**dict(zip(names[::-1], defaults[::-1], strict=False)), **bound, **keywords}
    if len(bound) < len(names) or (extra and not given.vararg):
        count = len(arguments) + len(keywords)
        raise scope.b.refusal(f"{title} takes {len(names)} arguments, but is given {count}")
    bound = {name: bound[name] for name in names}
    return bound | ({given.vararg.arg: Tuple(extra)} if given.vararg else {})


def defaults_of(scope: Scope) -> list[Value]:
    return [host.frozen(scope.b, each, "a default") for each in scope.function.__defaults__ or ()]


def _name(node: ast.expr) -> str:
    return spelling(node) or getattr(node, "attr", "this function")


def _call_function(
    scope: Scope, callee: Static, arguments: list[Value], keywords: dict[str, Value]
) -> Value:
    b, function = scope.b, callee.value
    if isinstance(function, Closure):
        outer = function.scope
        inner = Scope(b, scope.environment, outer.function, function.node, outer.file, scope, outer)
        defaults = [expressions.evaluate(outer, each) for each in function.node.args.defaults]
        inner.variables = bind(inner, arguments, keywords, defaults)
        if function.node.args.vararg:
            raise b.unmodelled("`*` parameters of a function that is defined")
        if len(arguments) + len(defaults) < len(inner.variables):
            raise b.refusal(
                "a kernel's inner function takes a keyword only for a parameter with a default",
                "Pass it by position.",
            )
        with _called_from(scope):
            run_body(inner)
            return result_of(inner, inner.returns)
    if isinstance(function, type) and hasattr(function, "_fields"):
        try:
            made = function(*arguments, **keywords)
        except TypeError as error:
            raise b.refusal(str(error)) from None
        items = (v if isinstance(v, Value) else host.frozen(b, v, "a default") for v in made)
        return Tuple(tuple(items), made._fields)
    jitted = _jitted(function) or overloads.chosen(scope, function, arguments, keywords)
    if jitted is not None:
        return _inline(scope, jitted, arguments, keywords)
    if isinstance(function, FunctionType) and _is_the_programs(function):
        raise b.refusal(
            f"{callee.name} is a plain Python function, which a kernel cannot call",
            f"Put @cuda.jit(device=True) above the definition of {function.__name__}.",
        )
    raise library.unknown(b, function, callee.name)


def _jitted(function: Any) -> host.Jitted | None:
    if isinstance(function, host.Jitted):
        return function
    if isinstance(function, FunctionType):
        return host.Jitted(function, inlined=True) if _is_prelude(function) else None
    plain = inspect.getattr_static(function, "py_func", None)  # as @njit leaves it
    if not isinstance(plain, FunctionType):
        return None
    return host.Jitted(
        plain, inlined=getattr(function, "targetoptions", {}).get("inline") == "always"
    )


def _is_prelude(function: FunctionType) -> bool:
    return function.__module__ == prelude.__name__


def _is_the_programs(function: FunctionType) -> bool:
    file, package = function.__code__.co_filename, (function.__module__ or "").partition(".")[0]
    standard = file.startswith(_STANDARD_LIBRARY) and "site-packages" not in file
    return not standard and package not in ("numpy", "numba", "casebook")


def _inline(
    scope: Scope, jitted: host.Jitted, arguments: Sequence[Value], keywords: Mapping[str, Value]
) -> Value:
    b, function = scope.b, jitted.py_func
    node, file = source.definition(function, scope.environment.executed)
    inner = Scope(b, scope.environment, function, node, file, scope)
    (b.library if _is_prelude(function) else b.files).add(file)
    bound = bind(inner, arguments, keywords, defaults_of(inner))
    result: np.dtype | None = None
    if jitted.declared:
        bound, result = signatures.applied(b, jitted, bound)
    if not jitted.inlined:
        b.use_as_typed(*bound.values())
        bound = {n: computed(value) for n, value in bound.items()}
        inner.arguments = list(bound.values())
    inner.variables, inner.identity = bound, (function, *map(type_of, bound.values()))
    with _called_from(scope):
        return recursion.call(inner, run_body, result)


@contextlib.contextmanager
def _called_from(scope: Scope) -> Iterator[None]:
    b = scope.b
    site, depth = b.line, len(b.callers)
    if depth > _DEEPEST:
        raise b.unmodelled(f"calls that nest over {_DEEPEST} deep")
    b.calls_inlined += 1
    if b.calls_inlined > MOST_CALLS:
        raise b.unmodelled(f"over {MOST_CALLS:,} calls, counting those within each call,")
    before = b.block
    b.callers.append(site)
    try:
        yield
        b.went_on_from(before)
    finally:
        b.line = site
        del b.callers[depth:]
