"""A kernel that has no line of the user's, as CUB's and Thrust's have none."""

from dataclasses import replace

import numpy as np
import pytest

from casebook.checker.ir import operations as ops
from casebook.checker.language import Language
from casebook.checker.runtime.session import Options, Session

INT = np.dtype(np.int32)
CALL = ("host", 1)


def findings(k, *arrays, is_librarys=True, **options):
    """None stands for an item that nothing has written."""
    k.add(ops.Exit)
    language = Language(is_library=lambda site: is_librarys and site.file == "by hand")
    k.session = Session(Options(**options), language)
    arrays = [k.allocate("new", np.zeros(1, INT), False) if a is None else a for a in arrays]
    return [(one.kind, (one.file, one.line)) for one in k.run(*arrays).findings]


def test_its_faults_are_one_finding_on_the_call(k):
    out, thread = k.parameter(), k.value(np.int64, ops.Special, "grid")
    for value in (1, 2):
        k.add(ops.Store, k.item(out, thread, 31), INT, k.constant(value, INT))
    assert findings(k, np.zeros(31, INT), orders=1) == [("out-of-bounds", CALL)]


@pytest.mark.parametrize(
    ("is_librarys", "beside_counter", "expected"),
    [(True, True, []), (True, False, [CALL]), (False, True, [("by hand", 3)])],
)
def test_only_its_own_storage_may_depend_on_the_order(k, is_librarys, beside_counter, expected):
    storage, out, thread = k.parameter(), k.parameter(), k.value(np.int64, ops.Special, "grid")
    counter, one = k.item(storage, k.constant(32), 33), k.constant(1, INT)
    ticket = k.add(ops.Atomic, counter, INT, "add", (one,), k.register(INT), order="relaxed").result
    k.add(ops.Store, k.item(storage if beside_counter else out, thread, 33), INT, ticket)
    found = findings(k, np.zeros(33, INT), np.zeros(33, INT), is_librarys=is_librarys, orders=2)
    assert found == [("order-dependent", site) for site in expected]


@pytest.mark.parametrize(
    ("is_librarys", "space", "expected"),
    [(True, "shared", []), (True, "global", [CALL]), (False, "shared", [("by hand", 2)])],
)
def test_it_may_steer_only_by_its_own_unwritten_memory(k, is_librarys, space, expected):
    given, tile = k.parameter(), k.declare("shared", "tile", 1)
    region, width = (tile, np.int32) if space == "shared" else (given, np.int64)
    item = ops.Pointer(k.value(width, ops.AddressOf, region), space=space)
    key = k.add(ops.Load, item, INT, k.register(INT)).result
    less, after = k.new_block(), k.new_block()
    k.add(ops.Branch, k.compute("lt", key, k.constant(1, INT), dtype=bool), targets=[less, after])
    k.block = less
    k.add(ops.Fence, "device")
    k.add(ops.Jump, targets=[after])
    k.block = after
    make = k.program
    k.program = lambda: replace(make(), is_optimised=True)
    found = findings(k, None, is_librarys=is_librarys)
    assert found == [("uninitialized", site) for site in expected]
