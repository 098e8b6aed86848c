"""What chapters/cpp.md says is lost in nvcc's PTX, and what `-G` brings back."""

from pathlib import Path

import pytest

import casebook

PROGRAM = Path(__file__).with_name("compiled_away.cu")
# A kernel's finding when it is optimised, and with -G.
FOUND = {
    "unused_load": (None, "out-of-bounds"),
    "guarded_too_late": (None, "out-of-bounds"),
    "unread_shared": (None, "out-of-bounds"),
    "unwritten_local": (None, "uninitialized"),
    "constant_local_index": (None, "out-of-bounds"),
    "constant_zero_divisor": (None, "division-by-zero"),
    "copied_struct": ("uninitialized", "uninitialized"),
    "misaligned_vector": ("misaligned", None),
    "local_neighbour": (None, None),
    "next_row": (None, None),
    "next_member": (None, None),
    "narrowing_cast": (None, None),
    "half_written_integer": ("uninitialized", "uninitialized"),
    "wrap_through_memory": (None, None),
    "unset_variable": ("uninitialized", "uninitialized"),
    "wrapped_product": ("overflow", "overflow"),
    "race_on_a_sum": ("race", "race"),
    "zero_divisor": ("division-by-zero", "division-by-zero"),
    "barrier_in_both_arms": ("divergent-barrier", "divergent-barrier"),
}


@pytest.mark.parametrize("kernel", FOUND)
def test_the_manual_knows_which_faults_survive(nvcc, kernel):
    for flags, kind in zip(("", "-G"), FOUND[kernel], strict=True):
        run = casebook.check(PROGRAM, [kernel], nvcc=flags)
        assert len(run.launches) == 1 and (kind or run.clean)
        assert [found.kind for found in run.findings] == [kind] * bool(kind), flags
