"""Scopes and orders, each with the answer that section 8 of the PTX ISA gives."""

import numpy as np
import pytest

from casebook.checker.ir import operations as ops

from .kernels import THREADS, Writer

NEAR, FAR = 33, THREADS  # a thread of the first block, and one of the second
every_order = pytest.mark.parametrize(
    "options", [{}, {"interleave": "none"}, {"interleave": "warps"}, {"order": 2}], ids=str
)


def verdict(writer, blocks=2, **options):
    run = writer.run(blocks, **options)
    assert not run.unchecked and {found.kind for found in run.findings} <= {"race"}
    return min((found.severity for found in run.findings), default="clean")


@pytest.mark.parametrize("other", [NEAR, FAR])
@pytest.mark.parametrize("verbs", [("write", "read"), ("write", "write"), ("add", "add")])
@pytest.mark.parametrize("scopes", [("block", "device"), ("system", "block"), ("device", "system")])
def test_strong_accesses_race_unless_each_scope_includes_the_other(k, scopes, verbs, other):
    w = Writer(k)
    for thread, verb, scope in zip((0, other), verbs, scopes, strict=True):
        with w.only(thread):
            w.access(verb, w.data, 0, *[1][: verb != "read"], order="relaxed", scope=scope)
    assert verdict(w) == ("error" if other == FAR and "block" in scopes else "clean")


@pytest.mark.parametrize(("order", "dtype"), [("weak", np.int32), ("relaxed", np.int64)])
def test_a_strong_store_races_with_a_weak_read_or_a_wider_one(k, order, dtype):
    w = Writer(k)
    with w.only(0):
        w.access("write", w.data, 0, 1, order="relaxed")
    with w.only(FAR):
        w.access("read", w.data, 0, dtype=dtype, order=order)
    assert verdict(w) == "error"


def pass_message(w, giver, taker, release, acquire, scope="device"):
    """Each side is an order, or "fence" for a relaxed access with one."""
    with w.only(taker):  # first in the code, so that it has to poll
        w.wait("eq", 1, "read", 0, order=acquire.replace("fence", "relaxed"), scope=scope)
        if acquire == "fence":
            w.fence(scope)
        w.access("read", w.data, 0)
    with w.only(giver):
        w.access("write", w.data, 0, 9)
        if release == "fence":
            w.fence(scope)
        w.access("write", w.flags, 0, 1, order=release.replace("fence", "relaxed"), scope=scope)


@every_order
@pytest.mark.parametrize("acquire", ["acquire", "fence", "relaxed"])
@pytest.mark.parametrize("release", ["release", "fence", "relaxed"])
def test_a_message_needs_a_release_and_an_acquire(k, release, acquire, options):
    pass_message(w := Writer(k), FAR, 0, release, acquire)
    expected = "error" if release == "relaxed" else "warning" if acquire == "relaxed" else "clean"
    assert verdict(w, **options) == expected


@pytest.mark.parametrize(("giver", "expected"), [(NEAR, "clean"), (FAR, "error")])
def test_a_blocks_scope_serves_only_within_it(k, giver, expected):
    pass_message(w := Writer(k), giver, 0, "release", "acquire", "block")
    assert verdict(w) == expected


@every_order
@pytest.mark.parametrize("in_shared", [False, True])
@pytest.mark.parametrize(("verb", "expected"), [("add", "clean"), ("write", "error")])
def test_a_release_sequence_of_a_blocks_scope(k, verb, expected, in_shared, options):
    w = Writer(k)
    w.flags = w.shared if in_shared else w.flags
    with w.only(0):
        w.access("write", w.flags, 0, 0)
    w.end_block(ops.Barrier)
    with w.only(0):
        w.access("write", w.data, 0, 9)
        w.access("write", w.flags, 0, 1, order="release", scope="block")
    with w.only(1, 2):
        w.wait("ge", 1, "read", 0, order="relaxed", scope="block")
        w.access(verb, w.flags, 0, 3 if verb == "write" else 1, order="relaxed", scope="block")
    with w.only(NEAR):
        w.wait("eq", 3, "read", 0, order="acquire", scope="block")
        w.access("read", w.data, 0)
    assert verdict(w, blocks=1, **options) == expected


@every_order
@pytest.mark.parametrize(
    ("who", "verb", "expected"), [(1, "add", "clean"), (1, "write", "error"), (0, "write", "clean")]
)
def test_only_anothers_store_ends_a_release_sequence(k, who, verb, expected, options):
    w = Writer(k)
    with w.only(0):
        w.access("write", w.data, 0, 9)
        w.access("write", w.flags, 0, 1, order="release")
    with w.only(who):
        w.wait("eq", 1, "read", 0, order="relaxed")
        w.access(verb, w.flags, 0, 2 if verb == "write" else 1, order="relaxed")
    with w.only(FAR):
        w.wait("eq", 2, "read", 0, order="acquire")
        w.access("read", w.data, 0)
    # In these orders the last poll never sees the 1, which would itself hand the data off.
    assert verdict(w, **options) == expected


@every_order
@pytest.mark.parametrize("fenced", [True, False])
def test_a_scan_that_looks_back_through_pointers(k, fenced, options):
    """Each block polls a volatile status until the block before has stored its sum."""
    sums, statuses, int32 = k.parameter(), k.parameter(), np.dtype(np.int32)
    volatile = {"order": "relaxed", "scope": "system"}
    block = k.value(np.int64, ops.Special, "grid")
    offset = k.compute("mul", block, k.constant(4))
    total, status = (k.compute("add", base, offset) for base in (sums, statuses))
    poll, again, after = k.new_block(), k.new_block(), k.new_block()
    k.add(ops.Jump, targets=[poll])
    k.block = poll
    seen = k.add(ops.Load, ops.Pointer(status), int32, k.register(int32), **volatile).result
    ready = k.compute("ne", seen, k.constant(0, int32), dtype=bool)
    k.add(ops.Branch, ready, targets=[after, again])
    k.block = again
    k.add(ops.Loop, targets=[poll])
    k.block = after
    k.add(ops.Fence, "device")
    before = k.add(ops.Load, ops.Pointer(total), int32, k.register(int32)).result
    mine = k.compute("add", before, k.constant(2, int32), dtype=int32)
    k.add(ops.Store, ops.Pointer(total, 4), int32, mine)
    if fenced:
        k.add(ops.Fence, "device")
    k.add(ops.Store, ops.Pointer(status, 4), int32, k.constant(1, int32), **volatile)
    k.add(ops.Exit)
    k.start(**options)
    memory = (
        k.allocate("sums", np.zeros(21, int32)),
        k.allocate("flags", np.eye(21, dtype=int32)[0]),
    )
    run = k.run(*map(k.pointer_to, memory), blocks=20, threads=1)
    assert list(memory[0].items()) == list(range(0, 42, 2))
    assert [found.kind for found in run.errors] == ["race"] * (not fenced) and run.clean == fenced
