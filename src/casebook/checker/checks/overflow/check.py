"""Words each overflow, and excuses the byte that wraps round a table of 256."""

import numpy as np

from casebook.checker.checks.overflow import intent, widening
from casebook.checker.checks.overflow.wraps import EXACT, NEGATIVE, WRAPS
from casebook.checker.findings import Check
from casebook.checker.ir import arithmetic
from casebook.checker.ir import operations as ops
from casebook.checker.ir.program import Program
from casebook.checker.machine.events import TaintUsed
from casebook.checker.machine.taint import Origin, Source, Taint
from casebook.checker.sightings import line_of, sighting

_MOST_PADDING = 8  # items added to a table's row, to spread it over the banks of shared memory


class _InfiniteHalf(Taint):
    uses = frozenset({"made"})

    def source(self, program: Program, operation: ops.Value | ops.Atomic) -> Source | None:
        if not isinstance(operation, ops.Compute | ops.Cast):
            return None
        chooses = intent.function_of(operation) in ("select", "pick")
        if chooses or program.registers[operation.result].dtype != np.float16:
            return None

        def overflowed(result: np.ndarray, *operands: np.ndarray) -> np.ndarray | None:
            infinite = np.isinf(result)
            return infinite & np.isfinite(_widely(operation, *operands)) if infinite.any() else None

        return overflowed


class Overflow(Check):
    taints = (*WRAPS, *widening.LOST, NEGATIVE, _InfiniteHalf())

    def on_taint_used(self, event: TaintUsed) -> None:
        if event.origin.taint in WRAPS:
            if not _goes_round_a_table(event):
                self._report_wrap(event)
        elif event.origin.taint in widening.LOST:
            if widening.matters(event):
                self._report_widened(event)
        elif event.origin.taint in self.taints:
            self._report_half(event)

    def _report_wrap(self, event: TaintUsed) -> None:
        origin, used = event.origin, event.operation.site
        site, dtype = origin.operation.site, origin.result.dtype
        at = event.positions[0]
        advice = "Keep it in 64 bits."
        if dtype.itemsize == 8:
            advice = "No integer is wider, so divide before you multiply, or work in float64."
        self.report(
            "overflow",
            "warning",
            site,
            f"{_true_value(origin, at)} does not fit in {dtype} and becomes "
            f"{int(origin.result[at]):,}; {line_of(used, site)} indexes with a value that wrapped "
            "here",
            f"{advice} If it is meant to wrap, say so with a mask.",
            sighting(event.wave, event.users.threads[0], used),
            others=[used],
            count=len(event.positions),
        )

    def _report_widened(self, event: TaintUsed) -> None:
        origin, used, at = event.origin, event.operation.site, event.positions[0]
        site, size = origin.operation.site, origin.result.itemsize
        becomes = origin.result.view(f"{'i' if origin.taint is widening.SIGNED else 'u'}{size}")[at]
        value = _true_value(origin, at)
        if intent.function_of(origin.operation) == "lshift":  # as it compiles a product
            value = f"{int(origin.operands[0][at]):,} * {2 ** int(origin.operands[1][at]):,}"
        verb = "indexes with" if event.use == "index" else "uses, in 64 bits,"
        self.report(
            "overflow",
            "warning",
            site,
            f"{value} does not fit in {8 * size} bits and becomes {int(becomes):,}; "
            f"{line_of(used, site)} {verb} a value that wrapped here",
            "Widen to 64 bits before the arithmetic, and not after it. If it is meant to wrap, say "
            "so with a mask.",
            sighting(event.wave, event.users.threads[0], used),
            others=[used],
            count=len(event.positions),
        )

    def _report_half(self, event: TaintUsed) -> None:
        operation = event.operation
        value = float(_widely(operation, *(each[0] for each in event.origin.operands)))
        half, single, _ = self.language.float_types
        self.report(
            "overflow",
            "warning",
            operation.site,
            f"{value:,.6g} becomes infinite, since {half} ends at 65,504",
            f"Widen to {single} before the arithmetic, and not after it.",
            sighting(event.wave, event.users.threads[0], operation.site),
            count=len(event.positions),
        )


def _widely(operation: ops.Operation, *operands: np.ndarray) -> np.ndarray:
    """Its result in float64."""
    wide = [np.float64(each) for each in operands]
    name = intent.function_of(operation)
    return np.asarray(arithmetic.FUNCTIONS[name](*wide) if name else wide[0])


def _true_value(origin: Origin, position: int) -> str:
    name = intent.function_of(origin.operation)
    between = f" {EXACT[name][0]} " if name else ""
    return between.join(f"{int(each[position]):,}" for each in origin.operands)


def _goes_round_a_table(event: TaintUsed) -> bool:
    """Whether a uint8 or a uint16 is there to stay within a table, as in RC4 or a ring buffer."""
    cast, access, users = event.origin.operation, event.operation, event.users
    if not isinstance(cast, ops.Cast) or cast.target.kind != "u" or cast.target.itemsize > 2:
        return False
    assert isinstance(access, ops.Addressing)
    code, period = intent.of(event.wave.program), 256**cast.target.itemsize
    makers = code.nearest(cast.value) if code.has(cast) else []
    is_place = any(isinstance(one, ops.Special) for one in makers)
    is_computed = any(isinstance(one, ops.Compute) for one in makers)
    axes = access.address.axes if isinstance(access.address, ops.Subscript) else ()
    axis = next((a for a in axes if users.marks(a.index, event.origin.taint).any()), None)
    if axis is None:  # a pointer or a slice, which shows no table
        return not is_place
    size = int(users.each(axis.size)[0])
    if 0 <= size - period <= _MOST_PADDING:
        return True
    if is_place:
        return False
    # One array may hold a table for each thread, and then something is added to the byte.
    is_offset = any(isinstance(one, ops.Compute) for one in code.nearest(axis.index, until=cast))
    if is_offset and size % period == 0:
        return True
    # The low byte of a word in memory, unless the whole word would have made a good index.
    words = event.origin.operands[0][event.positions]
    return not is_computed and not ((words >= 0) & (words < size)).any()
