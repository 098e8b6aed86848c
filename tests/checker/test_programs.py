"""Whole programs: the corpus of correct ones, the gallery of faulty ones, and their twins."""

from pathlib import Path

import numpy as np
import pytest

from casebook.book import catalogue, rivals
from casebook.checker import cpu

CORPUS, GALLERY = catalogue.recordings(["corpus", "gallery"]).values()
WARNINGS = {"barrier_in_branch", "frozen_global", "grid_covers_part", "unwritten_tail"}
WARNINGS |= {"dynamic_shared_alias", "half_sum_overflow", "index_wraps_int32", "winner_two_atomics"}
WARNINGS |= {"input_not_copied_back", "swapped_axes"}
WARNINGS |= {"empty_bucket_mean", "masked_row_softmax"}
# These two are there to show what a GPU gives where arithmetic has no answer.
NO_ANSWER = {"float_rules": [("nan", 17), ("nan", 18)], "integer_rules": [("division-by-zero", 13)]}


@pytest.mark.parametrize("name", CORPUS.subjects)
def test_a_correct_program_is_clean_and_computes_what_the_gpu_did(name, current):
    run = cpu.run(CORPUS.subjects[name].program, {}, trace=False)
    on_purpose = [(found.kind, found.line) for found in run.findings]
    assert on_purpose == NO_ANSWER.get(name, []) and not run.unchecked, (run.error, run.findings)
    hardware = current(CORPUS.get(name))
    assert hardware.ending == "finished" and hardware.outputs.keys() == run.outputs.keys()
    for key, expected in hardware.outputs.items():
        assert run.outputs[key].dtype == expected.dtype
        if expected.dtype.kind in "biu":
            np.testing.assert_array_equal(run.outputs[key], expected)
        else:
            np.testing.assert_allclose(run.outputs[key], expected, rtol=1e-5, atol=1e-6)


def test_the_corpus_is_large():
    assert len(CORPUS.subjects) >= 40


@pytest.mark.parametrize("name", GALLERY.subjects)
def test_a_faulty_program_has_one_fault_on_its_line(name):
    program = GALLERY.subjects[name].program
    found, *others = rivals.checked(program).findings
    assert all(other.group == found.group is not None for other in others)
    assert (found.kind, found.line) == rivals.marked_fault(program)
    assert (found.severity == "warning") == (name in WARNINGS)


@pytest.mark.parametrize(
    "twin", sorted(Path(__file__).parent.glob("twins/*.py")), ids=lambda p: p.stem
)
def test_its_correct_twin_is_clean(twin):
    run = cpu.run(twin, trace=False, orders=2 * ("atomics" in twin.stem))
    assert run.clean, (run.error, run.findings)
