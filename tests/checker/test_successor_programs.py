"""Whole programs that import numba-cuda-mlir. exact/test_successor.py has its kernels' meaning."""

import re
import sys

import numpy as np
import pytest

from casebook.book import catalogue, rivals
from casebook.checker import cpu

pytestmark = pytest.mark.filterwarnings("ignore:numba-cuda-mlir")

CORPUS, GALLERY = catalogue.recordings(["corpus", "gallery"]).values()
PROGRAM = """import numpy as np
from numba_cuda_mlir import cuda, types
{before}
@cuda.jit
def kernel(a):
    i = cuda.grid(1)
    {body}
a = np.ones((4, 2), np.int32)
{launch}
"""


def check(body="a[i, 0] = i", before="", launch="kernel[1, 4](a)"):
    source = PROGRAM.format(body=body, before=before, launch=launch)
    return cpu.run("program.py", source=source, trace=False)


def ported(file):
    both = r"from numba_cuda_mlir import cuda; from numba_cuda_mlir.cuda import jit\1"
    return re.sub(r"from numba import cuda(.*)", both, file.read_text())


@pytest.mark.parametrize(
    "name", ["tiled_product", "shared_histogram", "bitonic_sort", "layer_norm"]
)
def test_a_correct_program_is_clean_and_computes_the_same(name):
    file = CORPUS.subjects[name].program
    run, usual = cpu.run(file, {}, source=ported(file), trace=False), cpu.run(file, {}, trace=False)
    assert run.clean, run.findings or run.unchecked
    for key, expected in usual.outputs.items():
        np.testing.assert_allclose(run.outputs[key], expected, rtol=1e-6)


@pytest.mark.parametrize("name", ["fill_off_by_one", "barrier_in_branch", "shared_not_zeroed"])
def test_a_faulty_program_has_its_finding(name):
    file = GALLERY.subjects[name].program
    found = cpu.run(file, source=ported(file), trace=False).findings[0]
    assert (found.kind, found.line) == rivals.marked_fault(file)


def test_it_needs_no_numba_and_leaves_nothing_behind(with_and_without_numba):
    before = "import numba_cuda_mlir.cuda as same; assert same is cuda and types.i8 == types.int8"
    assert check("a[i, 0] = types.i32(i) + cuda.int32(1)", before).clean
    assert not [name for name in sys.modules if name.startswith("numba_cuda_mlir")]


@pytest.mark.parametrize(
    ("body", "launch", "kind"),
    [
        ("if i < len(a): a[i, 0] = 1", "kernel[1, 8](a)", "out-of-bounds"),
        ("if i < a.shape[0]: a[i, 0] = 1", "kernel[1, 8](a)", None),
        ("cuda.atomic.add(a, (i, -1), 1)", "kernel[1, 4](a)", "out-of-bounds"),
        ("a[i, -1] += 1", "kernel[1, 4](cuda.Out(a))", None),
        ("a[i & 3, cuda.blockDim.x - 128]", "kernel.forall(4)(a)", None),
    ],
)
def test_a_difference_that_is_modelled(body, launch, kind):
    run = check(body, launch=launch)
    assert [each.kind for each in run.findings] == [kind] * bool(kind) and not run.unchecked


def test_the_advice_for_a_negative_index_in_an_atomic_is_this_compilers():
    (found,) = check("cuda.atomic.add(a, (i, -1), 1)", launch="kernel[1, 4](a)").findings
    assert "an atomic's index does not count back" in found.cause


NUMBAS = "from numba import cuda as old\nf = old.jit(lambda x: x, device=True)"
ANNOTATED = "def f(x: types.int32): pass\ncuda.jit(f)[1, 1](1)"


@pytest.mark.parametrize(
    ("parts", "named"),
    [
        ({"body": "cuda.threadfence()"}, "program.py:7: .*cuda.threadfence in numba-cuda-mlir"),
        ({"body": "a[np.uint8(i), 0] = 1"}, "an assignment"),
        ({"body": "a[i, 0] = np.float16(i)"}, "float16"),
        ({"body": "a[i, 0] = missing"}, "numba-cuda refuses: the name missing is not defined"),
        ({"body": "f(i)", "before": NUMBAS}, "this call of f"),
        ({"launch": "kernel[1, 4, 0, 0, 1](a)"}, "clusters"),
        ({"launch": ANNOTATED}, "annotations"),
        ({"launch": "cuda.reduce(max)"}, "numba_cuda_mlir.cuda.reduce"),
        (
            {"before": "from numba_cuda_mlir.cuda.experimental import consteval as c; c(1)"},
            "consteval",
        ),
    ],
)
def test_the_rest_is_not_checked_by_name(parts, named):
    run = check(**parts)
    assert run.ending == "unsupported" and not run.findings
    assert re.search(named, run.error), run.error
