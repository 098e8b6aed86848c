"""A check declares kinds of taint, and the machine follows each by itself."""

import numpy as np
import pytest

from casebook.checker.findings import Check
from casebook.checker.ir import operations as ops
from casebook.checker.machine.taint import Taint


class Below(Taint):
    """A difference that is under a limit. An absolute value clears it."""

    uses = frozenset({"made", "store", "left"})

    def __init__(self, limit, spaces=()):
        self.limit, self.spaces = limit, frozenset(spaces)

    def source(self, program, operation):
        if isinstance(operation, ops.Compute) and operation.function == "sub":
            return lambda result, *operands: result < self.limit
        return None

    def survives(self, program, operation, result, operands, tainted):
        return getattr(operation, "function", None) != "abs"


def heard(k, function, *taints):
    """Of `out[t] = function(t - 4)`: each use's kind, limit, makers and operands."""
    log = []

    class Listening(Check):
        def on_taint_used(self, event):
            self.note(event.use, event)

        def on_taint_left(self, event):
            self.note("left", event)

        def note(self, use, event):
            origin, at = event.origin, event.positions
            assert (origin.operands[0][at] - origin.operands[1][at] == origin.result[at]).all()
            log.append((use, origin.taint.limit, origin.threads[at].tolist()))

    Listening.taints = taints
    out, t = k.parameter(), k.value(np.int32, ops.Special, "threadIdx")
    index = k.value(np.int64, ops.Cast, t, np.dtype(np.int32), np.dtype(np.int64))
    less = k.value(np.int32, ops.Compute, "sub", (t, k.constant(4, np.int32)))
    value = k.value(np.int32, ops.Compute, function, (less,))
    k.add(ops.Store, k.item(out, index, 32), np.dtype(np.int32), value)
    k.add(ops.Exit)
    assert k.run(np.zeros(32, np.int32), checks=[Listening]).clean
    return log


MADE = [("made", -2, [0, 1]), ("made", 0, [0, 1, 2, 3])]


@pytest.mark.parametrize(
    ("function", "later"),
    [("neg", [("store", -2, [0, 1]), ("left", 0, [0, 1, 2, 3])]), ("abs", [])],
)
def test_two_kinds_on_one_value_each_keep_their_own_rules(k, function, later):
    assert heard(k, function, Below(-2), Below(0, ["global"])) == MADE + later
