import numpy as np
import pytest

from casebook.checker.ir import dataflow, verifier
from casebook.checker.ir import operations as ops
from casebook.checker.listener import Listener
from casebook.checker.machine.memory import constant_copy
from casebook.checker.stops import Site

INT32, INT64, UINT32 = np.dtype(np.int32), np.dtype(np.int64), np.dtype(np.uint32)


def own_item(k, base, size=4):
    """base + size * the thread's place in the grid"""
    place = k.value(INT64, ops.Special, "grid")
    return k.compute("add", base, k.compute("mul", place, k.constant(size)))


def load(k, base, offset=0, space=None, dtype=INT32):
    return k.add(ops.Load, ops.Pointer(base, offset, space), dtype, k.register(dtype)).result


def store(k, base, value, offset=0, space=None):
    k.add(ops.Store, ops.Pointer(base, offset, space), k.registers[value].dtype, value)


def said(run):
    return [f"{found.kind}: {found.message}" for found in run.findings]


def copy(k, offset=0, space=None):
    """out[i] = source[i], with the offset added to the source."""
    source, out = k.parameter(), k.parameter()
    store(k, own_item(k, out), load(k, own_item(k, source), offset, space))
    k.add(ops.Exit)


def run_copy(k, source, threads=4):
    out = k.allocate("out", np.full(threads, -1, np.int32))
    run = k.run(np.int64(source), k.pointer_to(out), threads=threads)
    return out.items().tolist(), said(run)


@pytest.mark.parametrize("threads", [1, 4])
@pytest.mark.parametrize("space", [None, "global"])
def test_a_copy(k, space, threads):
    copy(k, space=space)
    a = k.allocate("a", np.arange(4, dtype=np.int32))
    assert run_copy(k, k.pointer_to(a), threads) == (list(range(threads)), [])


@pytest.mark.parametrize(
    ("offset", "values", "first"),
    [(4, [2, 3, 4, 0], 16), (512, [5, 6, 7, 8], 512), (-4, [0, 1, 2, 3], -4)],
)
def test_an_overrun_is_found_and_lands_where_it_would_on_a_gpu(k, offset, values, first):
    copy(k, offset)
    a, _neighbour = (k.allocate("a", np.arange(n, n + 4, dtype=np.int32)) for n in (1, 5))
    message = f"read of 4 bytes at byte {first} of a, but this global array has 16 bytes"
    assert run_copy(k, k.pointer_to(a)) == (values, [f"out-of-bounds: {message}"])


@pytest.mark.parametrize("index", [2**31 - 1, -(2**31), 2**32 - 1])
def test_no_32_bit_index_reaches_another_allocation(k, index):
    copy(k, 16 * index)
    held = [k.allocate(name, np.ones(4, np.int32)) for name in "abc"]
    _, (finding,) = run_copy(k, [k.pointer_to(each) for each in held][1])
    assert f"at byte {16 * index:,} of b," in finding


def test_an_item_that_straddles_the_end(k):
    load(k, k.parameter(), 8, dtype=INT64)
    k.add(ops.Exit)
    a = k.allocate("a", np.ones(3, np.int32))
    assert "8 bytes at byte 8 of a" in said(k.run(k.pointer_to(a)))[0]


def test_a_subscript_with_no_axes_stays_within_its_allocation(k):
    address = ops.Subscript(k.parameter(), k.parameter(), k.constant(0), ())
    k.add(ops.Load, address, INT32, k.register(INT32))
    k.add(ops.Exit)
    assert said(k.run(np.ones(4, np.int32), np.int64(12))) == []
    assert "at byte 16 of" in said(k.run(np.ones(4, np.int32), np.int64(16)))[0]


def test_a_misaligned_pointer(k):
    copy(k, 2)
    a = k.allocate("a", np.arange(8, dtype=np.int32))
    values, (finding,) = run_copy(k, k.pointer_to(a))
    assert values == [n << 16 for n in range(1, 5)] and finding.startswith("misaligned")


@pytest.mark.parametrize(
    ("address", "words"),
    [
        (0, "at byte 0 from a null pointer"),
        (4000, "at byte 4,000 from a null pointer"),
        (-16, "at byte -16 from a null pointer"),
        (0x7FFD_0000_1000, "at address 0x7ffd00001000, which is in no allocation"),
        (-(2**62), "at address 0xc000000000000000, which is in no allocation"),
    ],
)
def test_a_pointer_to_nothing_reads_zero(k, address, words):
    copy(k)
    assert run_copy(k, address) == ([0] * 4, [f"invalid-pointer: read of 4 bytes {words}"])


def test_freed_memory_is_never_given_out_again(k):
    copy(k)
    a = k.allocate("a", np.ones(4, np.int32))
    stale = k.pointer_to(a)
    k.session.heap.free(a, Site("host.cu", 7))
    assert a not in list(k.session.heap)
    b = k.allocate("b", np.ones(4, np.int32))
    assert k.pointer_to(b) != stale
    message = "read of 4 bytes at byte 0 of a, which was freed on line 7 of host.cu"
    assert run_copy(k, stale) == ([0] * 4, [f"use-after-free: {message}"])


def test_an_access_cannot_leave_the_space_that_it_names(k):
    copy(k, space="local")
    a = k.allocate("a", np.ones(4, np.int32))
    assert "global memory, through a pointer to local" in run_copy(k, k.pointer_to(a))[1][0]


def test_a_struct_among_the_parameters_holds_a_pointer_and_is_read_only(k):
    struct = k.value(INT64, ops.AddressOf, k.parameter())
    target = load(k, struct, 8, "const", INT64)
    store(k, own_item(k, target), load(k, struct, 0, "const"))
    store(k, struct, k.constant(0, INT32))
    k.add(ops.Exit)
    a = k.allocate("a", np.zeros(32, np.int32))
    run = k.run(constant_copy(np.array([7, k.pointer_to(a)], np.int64)))
    assert set(a.items()) == {7}
    assert [found.line for found in run.findings] == [8] and "constant memory" in said(run)[0]


def test_a_modules_variable_keeps_its_address_and_value(k):
    address = k.value(INT64, ops.AddressOf, k.parameter())
    k.add(ops.Atomic, ops.Pointer(address), INT32, "add", (k.constant(1, INT32),), None)
    k.add(ops.Exit)
    counter = k.allocate("counter", np.zeros(1, np.int32))
    assert k.run(counter).clean and k.run(counter).clean and counter.items() == [64]


def through_a_table(k):
    """Each thread adds 1 to the item that its own entry of a table points to."""
    target = load(k, own_item(k, k.parameter(), 8), dtype=INT64)
    store(k, target, k.compute("add", load(k, target), k.constant(1, INT32), dtype=INT32))
    k.add(ops.Exit)


def run_table(k, pointers, **launch):
    table = k.allocate("table", np.array(pointers, np.int64))
    return k.run(k.pointer_to(table), **{"threads": len(pointers)} | launch)


@pytest.mark.parametrize("seed", range(5))
def test_threads_may_each_go_to_a_different_place(k, seed):
    k.start(trace=True)
    through_a_table(k)
    arrays = [k.allocate(f"a{n}", np.zeros(8, np.int32)) for n in range(12)]
    places = np.random.default_rng(seed).permutation(13 * 9)[:64]
    starts = [*map(k.pointer_to, arrays), 0]
    run = run_table(k, [starts[place // 9] + 4 * (place % 9) for place in places])
    for n, array in enumerate(arrays):
        assert array.items().tolist() == [int(9 * n + at in places) for at in range(8)]
    null, outside = places >= 108, (places < 108) & (places % 9 == 8)
    counts = [("invalid-pointer", null.sum()), ("out-of-bounds", outside.sum())] * 2
    assert sorted((f.kind, f.count) for f in run.findings) == sorted(c for c in counts if c[1])
    faults = [each.thread for each in run.trace.accesses if each.fault]
    assert sorted(faults) == sorted(2 * np.flatnonzero(outside).tolist())


def test_every_check_hears_of_memory_that_a_pointer_leads_to(k):
    reached = []

    class Noting(Listener):
        def on_region_reached(self, event):
            reached.append(event.region.allocation.name)

    k.start(trace=True, listeners=[Noting()])
    through_a_table(k)
    raced, unwritten, untouched = (
        k.allocate(name, np.zeros(1, np.int32), written=name != "unwritten")
        for name in ("raced", "unwritten", "untouched")
    )
    k.pointer_to(untouched)
    run = run_table(k, [k.pointer_to(each) for each in (raced, raced, unwritten)])
    assert {(f.kind, f.array) for f in run.findings} == {
        ("race", "raced"),
        ("uninitialized", "unwritten"),
    }
    assert reached == ["table", "raced", "unwritten"]
    assert reached == [buffer.name for buffer in run.trace.buffers.values()]


@pytest.mark.parametrize(("second", "kinds"), [(0, ["stream-race"]), (4, [])])
def test_streams_race_on_memory_that_was_no_argument(k, second, kinds):
    through_a_table(k)
    a = k.allocate("a", np.zeros(2, np.int32))
    for offset in (0, second):
        run = run_table(k, [k.pointer_to(a) + offset], stream=k.session.timeline.create())
    assert [found.kind for found in run.findings] == kinds


@pytest.mark.parametrize(("function", "kinds"), [("add", []), ("exch", ["order-dependent"])])
def test_other_orders_start_from_the_same_memory_and_addresses(k, function, kinds):
    k.start(orders=3)
    slots, place = k.parameter(), k.value(INT64, ops.Special, "grid")
    k.add(ops.Atomic, ops.Pointer(load(k, slots, dtype=INT64)), INT64, function, (place,), None)
    own = generic(k, k.declare("local", "own", 1))
    k.add(ops.Atomic, ops.Pointer(slots, 8), INT64, "exch", (own,), None)
    k.add(ops.Exit)
    a = k.allocate("a", np.zeros(1, np.int64))
    table = k.allocate("table", np.array([k.pointer_to(a), 0]))
    assert [found.kind for found in k.run(k.pointer_to(table)).findings] == kinds
    assert a.items() == (sum(range(32)) if function == "add" else 31)


def test_skipped_blocks_might_have_written_wherever_a_pointer_leads(k):
    k.start(blocks=2)
    store(k, load(k, own_item(k, k.parameter(), 8), dtype=INT64), k.constant(1, INT32))
    k.add(ops.Exit)
    arrays = [k.allocate("a", np.zeros(1, np.int32), written=False) for _ in range(3)]
    assert not run_table(k, [*map(k.pointer_to, arrays)], blocks=3, threads=1).findings
    assert [bool(each.unknown[0]) for each in arrays] == [False, True, False]


def test_a_store_by_pointer_races_with_a_read_of_an_argument(k):
    region = k.parameter()
    k.add(ops.Load, k.item(region, k.constant(0), 32), INT32, k.register(INT32))
    store(k, own_item(k, k.value(INT64, ops.AddressOf, region)), k.constant(1, INT32))
    k.add(ops.Exit)
    assert [found.kind for found in k.run(np.zeros(32, np.int32)).findings] == ["race"]


def generic(k, declared):
    if k.declarations[declared].space == "local":
        return k.value(INT64, ops.AddressOf, declared)
    wide = k.value(INT64, ops.Cast, k.value(UINT32, ops.AddressOf, declared), UINT32, INT64)
    return k.compute("add", wide, k.value(INT64, ops.SharedWindow))


@pytest.mark.parametrize(("space", "threads"), [("shared", 1), ("local", 32)])
def test_each_owner_has_its_own_part_at_one_address(k, space, threads):
    out, array = k.parameter(), k.declare(space, "own", 2)
    place = k.value(INT32, ops.Cast, k.value(INT64, ops.Special, "grid"), INT64, INT32)
    store(k, generic(k, array), place, 4)
    read = k.add(ops.Load, k.item(array, k.constant(1), 2), INT32, k.register(INT32))
    store(k, own_item(k, out), read.result)
    k.add(ops.Exit)
    a = k.allocate("a", np.zeros(3 * threads, np.int32))
    assert k.run(k.pointer_to(a), blocks=3, threads=threads).clean
    assert a.items().tolist() == list(range(3 * threads))


@pytest.mark.parametrize("offset", [-4, 8, 2**20])
def test_an_overrun_of_one_shared_array_is_not_taken_for_the_next(k, offset):
    _, second, _ = (k.declare("shared", name, 2) for name in "abc")
    store(k, k.value(UINT32, ops.AddressOf, second), k.constant(1, INT32), offset, "shared")
    k.add(ops.Exit)
    (finding,) = said(k.run(blocks=2))
    assert finding.endswith(f"at byte {offset:,} of b, but this shared array has 8 bytes")


@pytest.mark.parametrize("space", ["shared", "local"])
def test_a_pointer_into_an_earlier_launch(k, space):
    """Each launch stores through the pointer that the last one left, and leaves its own."""
    slot, own = k.parameter(), generic(k, k.declare(space, "own", 1))
    store(k, load(k, slot, dtype=INT64), k.constant(1, INT32))
    store(k, slot, own)
    k.add(ops.Exit)
    a = k.allocate("a", np.zeros(1, np.int32))
    held = k.allocate("slot", np.array([k.pointer_to(a)]))
    assert k.run(k.pointer_to(held), threads=1).clean
    assert "no longer exists" in said(k.run(k.pointer_to(held), threads=1))[0]


def test_only_a_shared_address_fits_in_32_bits(k):
    load(k, k.parameter(UINT32))
    k.add(ops.Exit)
    with pytest.raises(verifier.Malformed, match="cannot hold"):
        verifier.verify(k.program())


def test_data_flow_follows_every_assignment_to_a_register(k):
    first, second, shared = k.parameter(), k.parameter(), k.declare("shared", "s", 1)
    k.add(ops.Move, (first,), (second,))
    zero = k.constant(0)
    by_subscript = k.add(ops.Load, k.item(first, zero, 1), INT32, k.register(INT32))
    by_pointer = k.add(ops.Load, ops.Pointer(zero, 0, "shared"), INT32, k.register(INT32))
    k.add(ops.Exit)
    flow = dataflow.of(k.program())
    assert flow.regions(by_subscript) == {first, second} and flow.regions(by_pointer) == {shared}
    assert flow.constant(zero) == 0 and flow.constant(second) is None
