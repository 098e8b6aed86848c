"""The compiler's way in."""

import contextlib
import linecache
import re
import sys
import threading
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from types import FunctionType

import numpy as np

from casebook.checker import card
from casebook.checker.frontends.numba.compiler import calls, host, library, source
from casebook.checker.frontends.numba.compiler.builder import Builder, Mistyped, Refusal
from casebook.checker.frontends.numba.compiler.names import DeviceName
from casebook.checker.frontends.numba.compiler.scope import Scope
from casebook.checker.frontends.numba.compiler.values import Array
from casebook.checker.ir import dataflow, tidying, verifier
from casebook.checker.ir import operations as ops
from casebook.checker.ir.program import Program
from casebook.checker.stops import Site

DEVICE_NAMES = [key.name for key in library.FUNCTIONS if isinstance(key, DeviceName)]

_FRAMES_A_LEVEL = 4  # that the compiler takes for each level of a function's syntax
_one_at_a_time = threading.RLock()


@contextlib.contextmanager
def _room_to_recurse(b: Builder) -> Iterator[None]:
    with _one_at_a_time:  # the limit is the whole process's
        usual = sys.getrecursionlimit()
        sys.setrecursionlimit(usual + _FRAMES_A_LEVEL * source.DEEPEST)
        try:
            yield
        except RecursionError:  # deep functions have called each other
            raise b.unmodelled(source.TOO_DEEP) from None
        finally:
            sys.setrecursionlimit(usual)


def compile_kernel(
    function: FunctionType,
    types: Sequence[Hashable],
    environment: host.Environment,
    *,
    debug: bool = False,
    blamed: Site | None = None,
    builder: type[Builder] = Builder,
) -> Program:
    """A kernel of the checker's own is `blamed` on the line that asked for it."""
    node, file = source.definition(function, environment.executed)
    b = builder(Site(file, node.lineno), debug, environment.may_allocate)
    if blamed:
        b.callers.append(blamed)
        b.library.add(file)
    b.files.add(b.site.file)
    try:
        return _program(Scope(b, environment, function, node, file), types)
    except Refusal as refusal:
        raise b.refused(refusal) from None


def _program(scope: Scope, types: Sequence[Hashable]) -> Program:
    b = scope.b
    with np.errstate(all="ignore"), _room_to_recurse(b):
        arguments = [host.parameter(b, kind) for kind in types]
        scope.variables = calls.bind(scope, arguments, {}, calls.defaults_of(scope))
        calls.run_body(scope)
    _refuse_uses_of_mistyped(b)
    blocks = tidying.tidied(b.blocks, b.constants)
    program = Program(
        scope.function.__name__,
        blocks,
        b.registers,
        b.parameters,
        [captured for captured, _ in b.captured.values()],
        {region.register: declaration for region, declaration in b.declarations.values()},
        tidying.changed_regions(blocks),
        frozenset(b.files),
        frozen=tuple(b.frozen.values()),
    )
    verifier.verify(program)
    _require_room_for_constants(b, program)
    return program


def _refuse_uses_of_mistyped(b: Builder) -> None:
    """numba compiles a use even if nothing needs its result. Only a copy does no harm."""
    operations = [one for block in b.blocks for one in (*block.operations, block.end) if one]
    if not (mistyped := [one for one in operations if isinstance(one, Mistyped)]):
        return
    copies, used = defaultdict(list), set[int]()
    for one in operations:
        if isinstance(one, ops.Move):
            for target, origin in zip(one.targets, one.sources, strict=True):
                copies[origin].append(target)
        elif not isinstance(one, ops.Push):
            used.update(one.operands)
    for one in mistyped:
        if used & dataflow.reach([one.result], copies.__getitem__):
            raise one.refusal


def _require_room_for_constants(b: Builder, program: Program) -> None:
    """Each mention of a global array puts a copy in constant memory, unless its index is known."""
    tables = {
        value.region.register: (name, array.nbytes)
        for (name, array), value in b.captured.values()
        if isinstance(array, np.ndarray) and isinstance(value, Array)
    }
    if not tables:
        return
    flow, uses = dataflow.of(program), Counter[tuple[int, Site]]()
    for one in flow.operations:
        if isinstance(one, ops.Addressing) and isinstance(one.address, ops.Subscript):
            indices = {axis.index for axis in one.address.axes if axis.kind != "whole"}
            regions = flow.regions(one) & tables.keys() if indices - b.constants else ()
            uses.update((region, one.site) for region in regions)
    mentions = Counter[int]()
    for (region, site), count in uses.items():  # a line that is inlined twice is still one
        line = linecache.getline(site.file, site.line).partition("#")[0]
        mentions[region] += min(
            count, len(re.findall(rf"\b{re.escape(tables[region][0])}\[", line))
        )
    sizes = {region: tables[region][1] * max(count, 1) for region, count in mentions.items()}
    if (total := sum(sizes.values())) > card.MOST_CONSTANT_BYTES:
        largest = max(sizes, key=sizes.__getitem__)
        raise Refusal(
            f"the global arrays that this kernel names take {total:,} bytes of constant memory; "
            f"the most is {card.MOST_CONSTANT_BYTES:,}",
            f"Each mention of one makes a copy. Put {tables[largest][0]} on the device, and pass "
            "it as an argument.",
            [next(site for region, site in uses if region == largest)],
        )
