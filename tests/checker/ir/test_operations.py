import inspect

import numpy as np
import pytest

from casebook.checker import events as host_events
from casebook.checker.ir import inlining, printer, verifier
from casebook.checker.ir import operations as ops
from casebook.checker.listener import HANDLERS, Listener
from casebook.checker.machine import events
from casebook.checker.stops import Site

INT32, INT64 = np.dtype(np.int32), np.dtype(np.int64)


def guarded_fill(k, limit):
    """`if i < limit: array[i] = 1`, for an array of 4."""
    region, i = k.parameter(), k.value(INT64, ops.Special, "grid")
    inside = k.value(bool, ops.Compute, "lt", (i, k.constant(limit)))
    k.add(ops.Branch, inside, targets=[body := k.new_block(), after := k.new_block()])
    k.block = body
    k.add(ops.Store, k.item(region, i, 4), INT32, k.constant(1, INT32))
    k.add(ops.Jump, targets=[after])
    k.block = after
    k.add(ops.Exit)


@pytest.mark.parametrize(("limit", "findings"), [(3, []), (5, [("out-of-bounds", 4)])])
def test_a_program_runs_and_is_checked_with_no_front_end(k, limit, findings):
    guarded_fill(k, limit)
    run = k.run(array := np.zeros(4, np.int32))
    assert array.tolist() == [int(i < limit) for i in range(4)]
    assert [(found.kind, found.line) for found in run.findings] == findings


def test_the_text_form(k):
    guarded_fill(k, 3)
    assert printer.text(k.program()).splitlines() == [
        "block 0:",
        "  r1 = grid.x",
        "  r3 = lt r1, 3",
        "  branch r3 -> 1, 2",
        "block 1:",
        "  store int32 array[r1], 1",
        "  jump -> 2",
        "block 2:",
        "  exit",
    ]


def test_a_strong_access_shows_its_order_and_scope(k):
    address = ops.Pointer(k.parameter(), 8, "global")
    k.add(ops.Load, address, INT32, k.register(INT32), order="acquire", scope="block")
    k.add(ops.Atomic, address, INT32, "add", (k.constant(2, INT32),), None)
    assert printer.text(k.program(tidy=False)).splitlines()[1:] == [
        "  r1 = load.acquire.block int32 global[r0+8]",
        "  atomic.add.relaxed.device int32 global[r0+8], 2",
    ]


MISTAKES = {
    "does not exist": lambda k, x: k.value(INT64, ops.Compute, "neg", (99,)),
    "no such function": lambda k, x: k.value(INT64, ops.Compute, "sum", (x,)),
    "must be int32": lambda k, x: k.value(INT32, ops.Compute, "add", (x, x)),
    "differ in size": lambda k, x: k.value(INT32, ops.Bitcast, x, INT64, INT32),
    "a source for each": lambda k, x: k.add(ops.Move, (k.register(),), ()),
    "r0 is int64, and must be int32": lambda k, x: k.add(ops.Store, k.item(x, x, 4), INT32, x),
    "cannot be acquire": lambda k, x: k.add(ops.Store, ops.Pointer(x), INT64, x, order="acquire"),
    "before its end": lambda k, x: k.block.operations.append(k.add(ops.Exit)),
    "has no terminator": lambda k, x: k.new_block(),
    "used, but not live": lambda k, x: k.add(ops.Move, (x,), (x,)),
}


@pytest.mark.parametrize("said", MISTAKES)
def test_the_verifier_names_a_mistake(k, said):
    MISTAKES[said](k, k.parameter())
    k.add(ops.Exit)
    with pytest.raises(verifier.Malformed, match=f"k, block .*{said}"):
        verifier.verify(k.program(tidy=False))


def test_the_verifier_counts_a_terminators_targets(k):
    k.add(ops.Branch, k.parameter(bool), targets=[k.block])
    with pytest.raises(verifier.Malformed, match="needs 2"):
        verifier.verify(k.program(tidy=False))


def test_a_misspelt_handler_is_an_error():
    with pytest.raises(TypeError, match="on_acesses"):
        type("Deaf", (Listener,), {"on_acesses": print})


def test_every_event_can_be_heard():
    # These are only parts of events.
    parts = {"Events", "Arrival", "AbsentLane", "Asked", "PoolBlock", "Queue", "Terms", "Work"}
    defined = {
        kind
        for module in (events, host_events)
        for name, kind in inspect.getmembers(module, inspect.isclass)
        if kind.__module__ == module.__name__ and name not in parts
    }
    assert defined == set(HANDLERS.values())


@pytest.mark.parametrize(
    ("chain", "kept"),
    [
        ("main.cu helper.cu cub.h ptx.h", "main.cu helper.cu"),
        ("cub.h main.cu cub.h functor.cu ptx.h", "main.cu functor.cu"),
        ("cub.h ptx.h", "cub.h ptx.h"),
    ],
)
def test_a_finding_stands_on_the_innermost_line_outside_the_library(k, chain, kept):
    lines = [Site(file, 1) for file in chain.split()]
    site, calls = inlining.place(lines, lambda line: line.file.endswith(".h"))
    assert [line.file for line in (*calls, site)] == kept.split()
    null = ops.Pointer(k.constant(0))
    k.block.operations.append(ops.Load(null, INT32, k.register(INT32), site=site, calls=calls))
    k.add(ops.Exit)
    assert [found.file for found in k.run().findings] == kept.split()[-1:]
