"""`cuda.reduce`."""

import ast
import contextlib
import io
import itertools
from types import FunctionType
from typing import Any

import numpy as np

from casebook.checker.frontends.numba.api import arrays, foreign
from casebook.checker.frontends.numba.api.arguments import Arguments
from casebook.checker.frontends.numba.api.environments import environment
from casebook.checker.frontends.numba.api.kernels import jit
from casebook.checker.frontends.numba.compiler import prelude, source
from casebook.checker.frontends.python import ambient, host_code
from casebook.checker.frontends.python.host_arrays import plain
from casebook.checker.machine.events import Events
from casebook.checker.machine.grid import Grid
from casebook.checker.machine.launch import Machine
from casebook.checker.machine.taint import Origins
from casebook.checker.stops import Site, Stop
from casebook.model.run import Launch

THREADS = 256
_MOST_TRIALS = 64
_REGROUPED = (
    "cuda.reduce combines partial results with each other, and not only a total with an item. So "
    "its function must treat both arguments alike. Transform the items first, and then reduce them."
)
_REORDERED = (
    "cuda.reduce does not keep the items in their order. If either result will do, this is "
    "harmless."
)


class Reduce:
    """The program's function is checked. The library's own kernels are taken on trust."""

    def __init__(self, functor: FunctionType) -> None:
        self._functor = jit(functor)
        self._reduce, self._regroup = jit(prelude.reduce), jit(prelude.regroup)

    def __call__(
        self, arr: Any, size: int | None = None, res: Any = None, init: Any = 0, stream: Any = 0
    ) -> Any:
        arr, res = foreign.adopted((arr, res))
        if arr.ndim != 1:
            raise TypeError("only support 1D array")
        items, first = arr[:size], arr.dtype.type(init)
        if not items.size:
            return first
        partial = arrays.device_array(min(items.size, THREADS), arr.dtype)
        self._reduce[1, partial.size, stream](self._functor, items, first, partial)
        if items.size >= 3 and not ambient.session().launches[-1].error:
            self._try_other_orders(items._items if hasattr(items, "_items") else plain(items))
        if res is None:
            return partial[0]
        res[:1].copy_to_device(partial[:1], stream)
        return None

    @host_code.paused()
    def _try_other_orders(self, items: np.ndarray) -> None:
        """Whole results differ by rounding anyway, so the function is tried on three at a time."""
        count = min(_MOST_TRIALS, len(items) // 3)
        chosen = items[np.linspace(0, len(items) - 1, 3 * count).astype(np.int64)]
        triples, session = chosen.reshape(3, count).T, ambient.session()
        if (results := self._regrouped(triples)) is None:
            return
        name = self._functor.py_func.__name__.replace("<lambda>", "f")
        laws = [(0, "{f}({f}({a}, {b}), {c})", "{f}({a}, {f}({b}, {c}))", _REGROUPED)]
        if session.options.orders:  # a tie may be broken either way, so this one is asked for
            laws.append((2, "{f}({a}, {b})", "{f}({b}, {a})", _REORDERED))
        for (column, one, other, advice), row in itertools.product(laws, range(count)):
            left, right = results[row, column : column + 2]
            if _differ(left, right, triples[row]):
                words = dict(zip("abc", map(_brief, triples[row]), strict=True), f=name)
                message = f"{one} is {_brief(left)}, but {other} is {_brief(right)}"
                session.findings.report(
                    "order-dependent", "warning", self._site(), message.format(**words), advice
                )
                return

    def _regrouped(self, triples: np.ndarray) -> np.ndarray | None:
        """This is no launch of the program's, so no check hears of it."""
        session, arguments = ambient.session(), Arguments()
        table = arrays.device_array((len(triples), 7), triples.dtype)
        table._items[:, 4:] = triples
        types = arguments.add(self._functor, "combine"), arguments.add(table, "table")
        if (program := self._regroup.program_for(types)) is None:
            return None
        for captured in program.captured:
            arguments.capture(*captured)
        launch = Launch(program.name, (1, 1, 1), (len(triples), 1, 1), 0)
        schedule = session.options.schedule
        device = session.device._replace(events=Events(), taints=(), origins=Origins())
        machine = Machine(program, Grid(launch, [0], schedule), arguments.values, schedule, device)
        with session.launching, contextlib.redirect_stdout(io.StringIO()):
            try:
                machine.run()
            except Stop:  # the program itself never gave the function those values
                return None
        return None if machine.unchecked else table._items

    def _site(self) -> Site:
        node, file = source.definition(self._functor.py_func, environment().executed)
        returns = [each for each in ast.walk(node) if isinstance(each, ast.Return)]
        return Site(file, (returns[0] if len(returns) == 1 else node).lineno)


def _differ(one: Any, other: Any, items: np.ndarray) -> bool:
    """By more than rounding. Where there is a NaN or an infinity, there is no telling."""
    if items.dtype.kind not in "fc":
        return bool(one != other)
    with np.errstate(all="ignore"):
        scale = np.abs([one, other, *items]).max()
        return bool(abs(one - other) > np.sqrt(np.finfo(items.dtype).eps) * scale)


def _brief(number: Any) -> str:
    return f"{number:.6g}" if number.dtype.kind in "fc" else str(number)
