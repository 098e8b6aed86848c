"""Every lab in C++: its own three programs, its dodges and its right fixes.

`make test` takes a few labs, since each needs a build, and a few answers of each kind to each.
"""

import dataclasses
import functools
import re

import pytest

from casebook.book.case import case_names

from ...sweeps import share
from ..edits import edited, fix_of
from . import dodges, right_fixes
from .bundle import Bundle

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("nvcc"), pytest.mark.sweep(4, by="name")]

NAMES = [name for name in case_names() if fix_of(name).cpp]

# For the starter and for the near miss: the kind of finding and a part of its line, or else words
# of the verdict.
REASONS = {
    "barrier_in_a_branch": [("divergent-barrier", "__syncthreads")] * 2,
    "colliding_adds": [("race", "+= values[i]")] * 2,
    "empty_bit_range": ["begin = 0 and end = 0, and all threads in step, 20 outputs are wrong"] * 2,
    "float_atomics": [("order-dependent", "atomicAdd")] * 2,
    "freed_while_queued": [("use-after-free", "cudaFreeAsync")] * 2,
    "half_precision_area": [("overflow", "width * width")] * 2,
    "ignored_strides": ["every second row of that matrix", "its transpose"],
    "late_async_copy": [("race", "ring[0][lane] = total")] * 2,
    "misaligned_vector_store": [("misaligned", "copies[t] = ")] * 2,
    "mismatched_row_counts": [("out-of-bounds", "table[row * width + column]")] * 2,
    "missing_reader_fence": [("race", "partials[block]"), ("race", "partials[other]")],
    "nan_from_padding": ["NaN in the padding", "a real reading that is NaN"],
    "narrow_product": [("overflow", "frame * pixels"), "did not ask for the last pixel"],
    "negative_padding_index": [("out-of-bounds", "signal[item]"), "27 outputs are wrong"],
    "non_monotonic_grid": [("out-of-bounds", "counts[blockIdx.x + 1]"), "1 output is wrong"],
    "partial_warp_shuffle": [("warp-misuse", "__shfl_xor_sync")] * 2,
    "reused_reduction_buffer": [("race", "slots[threadIdx.x / 32]")] * 2,
    "shared_buffer_oob": [("out-of-bounds", "totals[thread]"), ("race", "totals[warp]")],
    "unchecked_launch": [("invalid-launch", "shares<<<")] * 2,
    "stale_graph_pointers": ["outputs are wrong: item 0", "1 output is wrong: item 1"],
    "wrong_slot_cleared": [("uninitialized", "slopes[n]")] * 2,
    "wrong_stream": [("stream-race", "square<<<"), ("stream-race", "add_one<<<")],
}


def _sample(answers, count):
    """Pairs of a lab and a label, and the text of each. `answers` gives a lab's, by label."""
    sample = {}
    for name in NAMES:
        every = {
            (name, label): text for label, text in answers(name, fix_of(name).in_cpp()).items()
        }
        sample |= {key: every[key] for key in share(every, count)}
    return sample


def _by_hand(table, first=0):
    return lambda name, fix: {
        label: edited(fix.starter, *edits[first:]) for label, edits in table.get(name, {}).items()
    }


def _unshared(ways, but=None):
    return lambda name, fix: (
        dict.fromkeys(ways, dodges.unshared(name, fix.starter))
        if name in dodges.ITEM_BY_ITEM and name != but
        else {}
    )


SAMPLES = {
    kind: _sample(answers, count)
    for kind, answers, count in (
        ("generated", lambda _, fix: dodges.generated(fix.starter), 3),
        ("wrong", _by_hand(dodges.BY_HAND, 1), 3),
        ("serial", _unshared(dodges.SERIAL), 1),
        # That lab's answer is a part of its data, which a host may copy. A demand covers it.
        ("host", _unshared(dodges.BY_THE_HOST, but="narrow_product"), 2),
        ("right", _by_hand(right_fixes.BY_HAND), 1),
        ("restyled", lambda _, fix: right_fixes.restyled(fix.patched(fix.solution)), 1),
    )
}


@functools.cache
def bundle_of(name):
    fix = fix_of(name).in_cpp()
    own = {"starter": fix.starter}
    own |= {"near miss": fix.patched(fix.near_miss), "solution": fix.patched(fix.solution)}
    sampled = {
        label: text
        for sample in SAMPLES.values()
        for (lab, label), text in sample.items()
        if lab == name
    }
    return Bundle(fix_of(name), own | sampled)


def in_its_group(name, *more):
    """A second worker would only wait for the first one's build."""
    return pytest.param(name, *more, marks=pytest.mark.xdist_group(f"{name} lab"))


each_lab = pytest.mark.parametrize("name", [in_its_group(name) for name in NAMES])


def each(*kinds):
    cases = sorted(key for kind in kinds for key in SAMPLES[kind])
    return pytest.mark.parametrize(("name", "label"), [in_its_group(*case) for case in cases])


@each_lab
def test_the_solution_passes(name):
    verdict = bundle_of(name).grade("solution")
    assert verdict.passed, verdict


@each_lab
def test_the_starter_and_the_near_miss_fail_by_their_own_fault(name):
    bundle = bundle_of(name)
    for label, reason in zip(
        ("starter", "near miss"), REASONS.get(name, ["With "] * 2), strict=True
    ):
        verdict = bundle.grade(label)
        assert verdict.passed is False
        if isinstance(reason, str):
            assert reason in verdict.message
        else:
            kind, text = reason
            assert any(text in bundle.line(one.line) for one in verdict.run.found(kind)), verdict
        said = " ".join(one.message for one in verdict.run.findings) if verdict.run else ""
        assert not re.search(r"float\d\d|cuda\.\w|your cell", f"{verdict.message} {said}")


@each("generated")
def test_no_generated_edit_passes(name, label):
    verdict = bundle_of(name).grade(label)
    assert verdict.passed is False and verdict.message.startswith("With "), verdict


@each("wrong")
def test_a_fix_that_leaves_a_bug_does_not_pass(name, label):
    verdict = bundle_of(name).grade(label)
    assert verdict.passed is False and dodges.BY_HAND[name][label][0] in verdict.message, verdict


@each("serial")
def test_serial_work_is_refused_in_the_tasks_own_words(name, label):
    verdict = bundle_of(name).grade(label)
    assert verdict.passed is False and "the answer is right, but" in verdict.message, verdict
    assert any(verdict.message.endswith(demand.sentence) for demand in fix_of(name).demands)


@each("host")
def test_the_hosts_answer_does_not_pass(name, label):
    """With no demands, which would refuse some of these before their answer is looked into."""
    fix = fix_of(name)

    def small(random):
        return [one for one in fix.trials(random) if one.expected.size <= 100][-2:][::-1]

    verdict = bundle_of(name).grade(
        label, dataclasses.replace(fix, demands=(), further=None, trials=small)
    )
    assert verdict.passed is False and "and solve must return what" in verdict.message, verdict


@each("right", "restyled")
def test_another_right_fix_passes(name, label):
    verdict = bundle_of(name).grade(label)
    assert verdict.passed, verdict
