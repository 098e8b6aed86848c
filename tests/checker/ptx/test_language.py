"""Calls, structs, variables and pointers, as nvcc compiles them with and without optimising."""

from functools import cache
from pathlib import Path

import numpy as np
import pytest

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("language.cu")]
SOURCE = Path(__file__).with_name("language.cu")
LANES = range(32)


@pytest.fixture(scope="module", params=[(), ("-G",), ("-rdc=true",)], ids=str)
def text(request, compiled):
    return compiled(SOURCE, *request.param)


@cache
def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def even_steps(n):
    return 3 * odd_steps(n - 1) + n if n else 1


def odd_steps(n):
    return even_steps(n - 1) - n * odd_steps(n // 2) if n else 2


def with_frames(n, outer):
    own = [outer[(i + n) % 4] + n for i in range(4)]
    return with_frames(n - 1, own) + own[n % 4] if n else own[0]


MIXED = np.array(
    (5, 0, (10, 20, 30), 100.0),
    np.dtype([("a", "i4"), ("p", "i8"), ("s", "i2", 3), ("d", "f8")], align=True),
)[()]


@pytest.mark.parametrize(
    ("name", "arguments", "expected"),
    [
        ("by_value", [MIXED], [130 + 7 * (t % 3 == 1) + 10 * (t % 3 + 1) for t in LANES]),
        ("recursive", [], [fibonacci(t % 12) for t in LANES]),
        ("mutual", [], [even_steps(t % 8) for t in LANES]),
        ("frames", [6], [with_frames(6, [1, 2, 3, 4])] * 32),
        ("indirect", [2], [11, 20] * 16),
        ("virtual_calls", [], [(t, t - 100, 200 - t)[t % 3] for t in LANES]),
        ("variables", [], [(5, 6, 10)[t % 3] for t in LANES]),
        ("generic", [], [31, 12, 13, 24] * 8),
    ],
)
def test_a_kernel_gives_what_the_source_says(launch, text, name, arguments, expected):
    run = launch(text, name, out := np.zeros(32, np.int32), *arguments, shared=128)
    assert run.clean, (run.findings, run.error)
    assert out.tolist() == expected


def test_a_recursion_too_deep_for_its_local_arrays_is_not_checked(launch, text):
    run = launch(text, "frames", np.zeros(32, np.int32), 70)
    assert "a recursion over 64 deep" in run.unchecked and not run.findings


def test_a_call_through_a_null_pointer_is_found(launch, text):
    run = launch(text, "indirect", np.zeros(32, np.int32), 3)
    assert run.ending == "crashed" and "null pointer" in run.errors[0].message


def test_a_cooperative_grid_meets(launch, text):
    run = launch(
        text, "whole_grid", out := np.zeros(512, np.int32), grid=4, block=64, cooperative=True
    )
    assert run.clean, (run.findings, run.error)
    assert out[256:].tolist() == list(reversed(range(256)))


def test_a_grid_that_is_not_cooperative_traps(launch, text):
    assert "trap" in launch(text, "whole_grid", np.zeros(64, np.int32)).error


@pytest.mark.parametrize("start", range(5))
def test_a_vector_must_be_aligned_as_a_whole(launch, text, start):
    if "st.global.v4" not in text:
        start = 4  # with -G it is stored an item at a time
    run = launch(text, "vectors", out := np.zeros(132, np.int32), start)
    assert [each.kind for each in run.findings] == ["misaligned"] * (start % 4 != 0)
    assert out[start : start + 4].tolist() == [1, 2, 3, start]


def test_a_finding_has_the_demangled_kernel_and_the_innermost_line(launch, text):
    (found,) = launch(text, "_Z7overrunILi1EEvPi", np.zeros(32, np.int32)).findings
    assert (found.kind, found.kernel, found.file) == ("out-of-bounds", "overrun<1>", str(SOURCE))
    assert SOURCE.read_text().splitlines()[found.line - 1].endswith("the overrun")
