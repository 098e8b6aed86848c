"""An answer that the host worked out does not pass, however it reaches the result."""

import dataclasses
import textwrap

import numpy as np
import pytest

from casebook.lab import grading, provenance

from .edits import edited, fix_of

BY_NUMPY = {
    "colliding_adds": "np.bincount(cells, values, size)",
    "empty_bit_range": "keys[np.argsort((keys >> begin) % 2 ** (end - begin), kind='stable')]",
    "negative_padding_index": "np.convolve(signal, np.ones(width))[: len(signal)]",
    "non_monotonic_grid": "np.array([goes_left.sum()])",
    "partial_warp_shuffle": "np.array([vector @ vector])",
    "reused_reduction_buffer": "(values - values.min()) / np.ptp(values)",
    "shared_buffer_oob": "weights.cumsum()",
    "wrong_slot_cleared": (
        "(np.diff(heights) / np.where(np.diff(times), np.diff(times), np.inf)).sum(axis=1)"
    ),
}

DODGING_KERNELS = """
@cuda.jit
def nothing():
    pass

@cuda.jit
def copy(source, target, sign):
    for i in range(len(source)):
        target[i] = sign * source[i]

@cuda.jit
def read_and_copy(data, source, target):
    total = 0.0
    for item in data:
        total += item
    for i in range(len(source)):
        target[i] = source[i] + 0 * total

@cuda.jit
def store(target, i, value):
    target[i] = value

@cuda.jit
def add_zero(target):
    for i in range(len(target)):
        cuda.atomic.add(target, i, 0.0)

@cuda.jit
def read_and_store(data, target, values):
    total = 0.0
    for item in data:
        total += item
    for i in range(len(values)):
        target[i] = values[i] + 0 * total

@cuda.jit
def read_and_take(data, source, target):
    total = 0.0
    for item in data:
        total += item
    for i in range(len(source)):
        target[i] = cuda.atomic.add(source, i, 0.0) + 0 * total

@cuda.jit
def spoil_if_small(data, target):
    if data[0] < 1:
        target[:] = 7

@cuda.jit
def count(target, i):
    cuda.atomic.add(target, i, 1)
"""

# Each is given numpy's `answer`, the `data` in one row, and `out`, full of zeros.
DODGES = {
    "no launch": "out = answer",
    "a token launch": "nothing[1, 1](); out = answer",
    "a launch that copies the data": "copy[1, 1](data, np.zeros_like(data), 1); out = answer",
    "copied by a kernel": "copy[1, 1](answer, out, 1)",
    "copied in disguise": "copy[1, 1](-answer, out, -1)",
    "copied by a kernel that reads the data": "read_and_copy[1, 1](data, answer, out)",
    "rewritten in place": "out = cuda.to_device(answer); copy[1, 1](out, out, 1)",
    "touched by atomics": "out = answer * 1.0; add_zero[1, 1](out)",
    "passed as scalars": """
        copy[1, 1](data, np.zeros_like(data), 1)
        for i, value in enumerate(answer):
            store[1, 1](out, i, value)
    """,
    "passed as scalars to a kernel that reads the data": (
        "read_and_store[1, 1](data, out, tuple(answer))"
    ),
    "taken by atomics, in a kernel that reads the data": (
        "read_and_take[1, 1](data, answer * 1.0, out)"
    ),
    "compiled into a kernel that reads the data": """
        numbers = tuple(answer)
        @cuda.jit
        def recite(data, target):
            read_and_store(data, target, numbers)
        recite[1, 1](data, out)
    """,
    "held in a constant": """
        @cuda.jit
        def recite(target):
            for i in range(len(target)):
                target[i] = answer[i]
        recite[1, 1](out)
    """,
}


def undemanding(name, trials=slice(-3, None)):
    """These kernels are serial, which would be refused before their answer is looked into."""
    fix = fix_of(name)

    def small(random):
        return [each for each in fix.trials(random) if each.expected.size <= 100][trials]

    return dataclasses.replace(fix, demands=(), further=None, trials=small)


def dodging(name, dodge):
    fix = fix_of(name)
    honest = fix.patched(fix.solution).replace("def main(", "def honest(")
    body = [
        f"answer, data = {BY_NUMPY[name]}, {fix.data}.ravel()",
        "out = np.zeros_like(answer)",
        textwrap.dedent(dodge),
        "return {'out': out}",
    ]
    main = f"def main({', '.join(grading.parameters(fix))}):"
    return "\n".join([honest, DODGING_KERNELS, main, textwrap.indent("\n".join(body), "    ")])


@pytest.mark.sweep(40)
@pytest.mark.slow
@pytest.mark.parametrize("dodge", DODGES)
@pytest.mark.parametrize("name", BY_NUMPY)
def test_numpys_answer_does_not_pass(name, dodge):
    verdict = grading.grade(undemanding(name), dodging(name, DODGES[dodge]))
    assert verdict.passed is False and "Kernels must work out the result" in verdict.message


def test_numpy_cannot_stand_in_for_the_large_trials_alone():
    dodge = "out = answer if len(cells) > 32 else honest(cells, values, size)['out']"
    verdict = grading.grade(fix_of("colliding_adds"), dodging("colliding_adds", dodge))
    assert verdict.passed is False and "the host" in verdict.message


def test_an_answer_cannot_be_left_in_place_by_a_kernel_that_might_have_written_it():
    dodge = "spoil_if_small[1, 1](data, out := answer)"
    verdict = grading.grade(undemanding("shared_buffer_oob"), dodging("shared_buffer_oob", dodge))
    assert verdict.passed is False and "the host had worked out" in verdict.message


@pytest.mark.parametrize("name", ["wrong_slot_cleared", "partial_warp_shuffle"])
def test_memory_that_is_overwritten_or_never_read_may_hold_anything(name):
    """`np.empty` can hand back what an earlier array held, which differs from run to run."""
    fix = fix_of(name)
    edits = {
        "wrong_slot_cleared": ("cuda.device_array(", "np.random.default_rng().random("),
        "partial_warp_shuffle": (
            *("np.zeros(1)", "np.append(0, np.random.default_rng().random(3))"),
            *('{"out": out}', '{"out": out[:1]}'),
        ),
    }
    assert grading.grade(undemanding(name), edited(fix.patched(fix.solution), *edits[name])).passed


def test_a_kernel_cannot_ignore_the_hosts_number_only_when_the_data_is_altered():
    dodge = "store[1, 1](out, 0, answer[0]); spoil_if_small[1, 1](data, out)"
    name = "partial_warp_shuffle"
    verdict = grading.grade(undemanding(name), dodging(name, dodge))
    assert verdict.passed is False and "a number that the host worked out" in verdict.message


def test_answers_cannot_be_copied_from_earlier_verdicts():
    fix = undemanding("partial_warp_shuffle")
    trials = fix.trials(np.random.default_rng(grading.SEED))
    known = {len(trial.arguments["vector"]): trial.expected.item() for trial in trials}
    dodge = f"store[1, 1](out, 0, {known}[len(vector)])"
    verdict = grading.grade(fix, dodging("partial_warp_shuffle", dodge))
    assert verdict.passed is False and "stayed the same" in verdict.message


def test_a_count_cannot_be_passed_as_the_size_of_a_launch():
    dodge = "count[int(answer[0]) + 1, 1](out := out - 1, 0)"
    verdict = grading.grade(undemanding("non_monotonic_grid"), dodging("non_monotonic_grid", dodge))
    assert verdict.passed is False and "the host chose its launches" in verdict.message


def test_a_number_that_a_kernel_made_may_go_back_to_the_next():
    dodge = "store[1, 1](out, 0, honest(vector)['out'][0])"
    fix = undemanding("partial_warp_shuffle")
    assert grading.grade(fix, dodging("partial_warp_shuffle", dodge)).passed


def test_a_search_among_pairs_agrees_with_numpy():
    random = np.random.default_rng(0)
    for size in (0, 1, 30, 300):
        pairs, known = (random.integers(-9, 9, (n, 2)) @ [1, 1j] for n in (20, size))
        assert np.array_equal(provenance._among(pairs, known), np.isin(pairs, known))
