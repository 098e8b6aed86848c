import random

import numpy as np
import pytest

from casebook.checker.ir import operations as ops
from casebook.checker.ir import verifier
from casebook.checker.machine.events import Fence
from casebook.checker.stops import LimitReached

INT64 = np.dtype(np.int64)


@pytest.mark.parametrize("length", [1, 2, 3])
@pytest.mark.parametrize("kind", [ops.Jump, ops.Branch])
def test_any_cycle_counts_steps(k, kind, length):
    blocks = [k.block, *(k.new_block() for _ in range(length - 1))]
    for k.block, after in zip(blocks, blocks[1:] + blocks[:1], strict=True):
        condition = [k.constant(True, bool)] * (kind is ops.Branch)
        k.add(kind, *condition, targets=[after] * kind.target_count)
    with pytest.raises(LimitReached, match="still in this loop"):
        k.run(steps=2000)


def test_the_verifier_refuses_a_back_edge_that_would_not_count(k):
    k.add(ops.Jump, targets=[k.block])
    with pytest.raises(verifier.Malformed, match="only a loop may go back"):
        verifier.verify(k.program(tidy=False))


def together_at(k, block):
    """How many threads come to a block at a time, by a fence at its start."""
    sizes = []
    k.session.events.subscribe(Fence, lambda event: sizes.append(len(event.threads)))
    k.block = block
    k.add(ops.Fence, "block")
    return sizes


def test_threads_meet_at_a_join_that_stands_before_its_cold_branch(k):
    lane = k.value(INT64, ops.Special, "grid")
    join, cold = k.new_block(), k.new_block()
    k.add(ops.Branch, k.compute("lt", lane, k.constant(3), dtype=bool), targets=[cold, join])
    k.block = cold
    k.add(ops.Print, (), "cold")
    k.add(ops.Jump, targets=[join])
    sizes = together_at(k, join)
    k.add(ops.Exit)
    assert k.run().clean and sizes == [32]


def test_threads_meet_after_a_loop_whose_exit_stands_before_its_body(k):
    left = k.value(INT64, ops.Special, "grid")
    top, after, body = k.new_block(), k.new_block(), k.new_block()
    k.add(ops.Jump, targets=[top])
    k.block = top
    k.add(ops.Branch, k.compute("gt", left, k.constant(0), dtype=bool), targets=[body, after])
    k.block = body
    k.add(ops.Compute, left, "sub", (left, k.constant(1)))
    k.add(ops.Jump, targets=[top])
    sizes = together_at(k, after)
    k.add(ops.Exit)
    assert k.run().clean and sizes == [32]


def test_a_spin_lock_made_of_branches_lets_every_thread_through(k):
    lock, count = (k.item(k.parameter(), k.constant(0), 1, INT64) for _ in range(2))
    zero, one, spin, inside = k.constant(0), k.constant(1), k.block, k.new_block()
    old = k.add(ops.Atomic, lock, INT64, "cas", (zero, one), k.register()).result
    k.add(ops.Branch, k.compute("eq", old, zero, dtype=bool), targets=[inside, spin])
    k.block = inside
    k.add(ops.Atomic, count, INT64, "add", (one,), None)
    k.add(ops.Atomic, lock, INT64, "exch", (zero,), None)
    k.add(ops.Exit)
    assert k.run(np.zeros(1, INT64), total := np.zeros(1, INT64), blocks=2).clean and total == 64


@pytest.mark.parametrize("seed", range(40))
def test_any_graph_gives_each_thread_the_path_that_it_would_take_alone(k, seed):
    """Each block mixes its number into a hash, which picks the next. Loops may have two ways in."""
    chance, count, fuel = random.Random(seed), 2 + seed % 7, 20
    edges = [(chance.randrange(count), chance.randrange(count)) for _ in range(count)]
    out, lane = k.parameter(), k.value(INT64, ops.Special, "grid")
    state, steps = k.register(), k.register()
    k.add(ops.Move, (state, steps), (lane, k.constant(0)))
    nodes, tests = ([k.new_block() for _ in range(count)] for _ in range(2))
    end = k.new_block()
    k.add(ops.Jump, targets=[nodes[0]])
    for number, k.block in enumerate(nodes):
        mixed = k.compute("add", k.compute("mul", state, k.constant(31)), k.constant(number))
        k.add(ops.Compute, state, "mod", (mixed, k.constant(1009)))
        k.add(ops.Compute, steps, "add", (steps, k.constant(1)))
        goes_on = k.compute("lt", steps, k.constant(fuel), dtype=bool)
        k.add(ops.Branch, goes_on, targets=[tests[number], end])
        k.block = tests[number]
        is_low = k.compute("lt", state, k.constant(500), dtype=bool)
        k.add(ops.Branch, is_low, targets=[nodes[at] for at in edges[number]])
    sizes = together_at(k, end)
    k.add(ops.Store, k.item(out, lane, 32, INT64), INT64, state)
    k.add(ops.Exit)
    k.blocks[1:] = chance.sample(k.blocks[1:], len(k.blocks) - 1)

    def alone(value, at=0):
        for _ in range(fuel):
            value = (31 * value + at) % 1009
            at = edges[at][value >= 500]
        return value

    assert k.run(found := np.zeros(32, INT64)).clean
    assert found.tolist() == [*map(alone, range(32))] and sizes == [32]
