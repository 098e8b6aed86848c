"""Grids that miss their arrays, and the many that cover a part of one on purpose."""

from pathlib import Path

import numpy as np
import pytest

from .ptx.conftest import compiled, launch  # noqa: F401

ROWS, COLS = 40, 72
PLAIN = "if x < m.shape[0] and y < m.shape[1]:\n        m[x, y] = 1"
KERNELS = [
    PLAIN,
    "if x >= m.shape[0] or y >= m.shape[1]:\n        return\n    m[x, y] = 1",
    "if (40 > x) & (y <= n - 1):\n        m[x, y] = 1",
    "if 1 <= x < len(m) - 1 and 1 <= y < n - 1:\n        m[x, y] = 1",
    "inside = x < len(m) and y < n\n    if inside:\n        m[x, y] = 1",
    "y = cuda.blockIdx.y * cuda.blockDim.y + cuda.threadIdx.y\n"
    "    if not (x < len(m) and y < n):\n        return\n    cuda.atomic.add(m, (0, 0), 1)",
]
SLIPS = {
    "[(5, 3), (16, 16)]": "swapped",
    "[(3, 5), (32, 8)]": "swapped",
    "[40, 72]": "has only one",
    "[2, 32]": "has only one",
    "[(12, 2), (16, 16)]": "Work out the grid's size",
}
MEANT = [
    "[(3, 5), (16, 16)]",  # rounded up
    "[(9, 9), (16, 16)]",  # too large along both
    "[(3, 2), (16, 16)]",  # the left half
    "[(3, 4), (16, 16)]",  # all but the last columns
    "[(1, 1), (16, 16)]",  # a corner
]
SEVERAL_ITEMS = [
    "if x < len(m) and y < n:\n        for c in range(y, n, cuda.gridsize(2)[1]): m[x, c] = 1",
    "if x < len(m) and y < n:\n        for c in range(y, n, 48): m[x, c] = 1",
    "if x < len(m) and y < n:\n        m[x, y] = 1\n        if y + 48 < n: m[x, y + 48] = 1",
    "if x < len(m) and 2 * y < n:\n        m[x, 2 * y] = m[x, 2 * y + 1] = 1",
    "y += n // 3\n    " + PLAIN,  # one tile of several
    "if x < len(m) and y < 48 and y < n:\n        m[x, y] = 1",
]


def launched(check, body, configuration, mark=""):
    kernel = f"@cuda.jit\ndef g(m, n):\n    x, y = cuda.grid(2)\n    {body}\n"
    call = f"g{configuration}(cuda.to_device(np.zeros(({ROWS}, {COLS}))), {COLS})  # {mark}"
    return check("pass", after=kernel + call)


@pytest.mark.parametrize("configuration", SLIPS)
@pytest.mark.parametrize("body", KERNELS)
def test_a_grid_of_the_wrong_shape(check, body, configuration):
    (found,) = launched(check, body, configuration, "?grid-mismatch").findings
    assert SLIPS[configuration] in found.cause


@pytest.mark.parametrize("configuration", MEANT)
@pytest.mark.parametrize("body", KERNELS)
def test_a_grid_that_covers_all_or_a_part(check, body, configuration):
    launched(check, body, configuration)


@pytest.mark.parametrize("body", SEVERAL_ITEMS)
def test_threads_that_do_several_items_or_a_tile(check, body):
    launched(check, body, "[(5, 3), (16, 16)]")


def test_a_flat_launch_with_no_thread_to_spare(check):
    launched(check, PLAIN, "[1, 40]")


def test_the_message_has_both_axes(check):
    (found,) = launched(check, PLAIN, "[(5, 3), (16, 16)]", "?grid-mismatch").findings
    assert "80 threads along x" in found.message and "lets in 40" in found.message
    assert "only 48 along y, where it has work for 72" in found.message


@pytest.mark.slow
def test_kernels_in_cpp(compiled, launch):  # noqa: F811
    text = compiled(Path(__file__).with_name("grid_mismatch.cu"))
    slips = [((5, 3), (16, 16)), (40, 72)]
    for name in ("guarded", "returns_early", "wide", "grid_stride", "fixed_stride"):
        for grid, block in [*slips, ((3, 5), (16, 16)), ((3, 2), (16, 16))]:
            m = np.zeros((ROWS, COLS), np.float32)
            run = launch(text, name, m, ROWS, COLS, grid=grid, block=block)
            is_a_slip = (grid, block) in slips and "stride" not in name
            assert run.ending == "finished", run.error
            assert [found.kind for found in run.findings] == ["grid-mismatch"] * is_a_slip, name
