"""Real projects from PyPI, unpatched, and torch's own tensors. Run by `make test-projects`."""

from pathlib import Path

import numpy as np
import pytest

from casebook.checker import cpu

PROGRAMS = Path(__file__).parent / "programs"


def findings_of(program, **parameters):
    """Each one's kind and lines. Its kernels must compute what its CPU version does."""
    run = cpu.run(PROGRAMS / program, parameters, trace=False)
    assert run.ending == "finished" and run.launches, run.error
    np.testing.assert_allclose(run.outputs["gpu"], run.outputs["cpu"], rtol=1e-5, atol=1e-5)
    return {(found.kind, found.severity, found.lines) for found in run.findings}


@pytest.mark.parametrize("parameters", [{}, {"k": 3}, {"join": True}], ids=str)
def test_stumpys_matrix_profile(parameters):
    # Thread 0 computes QT_out[0] from index -1, and then every thread stores the right value there.
    assert findings_of("stumpy_gpu_stump.py", **parameters) == {
        ("out-of-bounds", "warning", (171,)),
        ("race", "error", (170, 174, 184)),
    }


@pytest.mark.parametrize("parameters", [{}, {"alphabet": 200, "fastemit": 0.01}], ids=str)
def test_warprnnts_loss_is_clean(parameters):
    assert not findings_of("warprnnt_loss.py", **parameters)


def test_warprnnts_loss_with_locks_overruns_them_and_has_no_fences():
    found = findings_of("warprnnt_loss.py", locks=True)
    assert {each for each in found if each[0] != "race"} == {("out-of-bounds", "error", (168,))}
    assert {138, 155, 249, 266} <= {n for kind, _, lines in found if kind == "race" for n in lines}


TENSOR = "import torch\nx = torch.arange(130, dtype=torch.int32)"
SHIFT = "b[i] = a[i] + 1"


def test_a_kernel_writes_to_a_tensor(check):
    after = "k[1, 64](x[:64], x[64:])\nassert x[64:66].tolist() == [1, 2]"
    check(SHIFT, before=TENSOR, after=after)


def test_two_views_of_a_tensor_are_one_allocation(check):
    check(f"{SHIFT}  # !race", before=TENSOR, after="k[1, 64](x[:64], x[1:65])")


def test_a_transposed_tensor_keeps_its_strides(check):
    after = "assert cuda.as_cuda_array(x.view(10, 13).T)[2, 1] == 15"
    check("pass", before=TENSOR, after=after)


def test_a_tensor_of_a_type_that_numpy_lacks_is_not_checked(check):
    run = check("pass", before=TENSOR, after="k[1, 1](x.bfloat16(), b)", ending="unsupported")
    assert "bfloat16" in run.error


@pytest.mark.parametrize(
    "question",
    [
        "torch.cuda.is_available()",
        "torch.cuda.device_count() > 0",
        "torch.accelerator.is_available()",
        "x.is_cuda",
        "x.device.type == 'cuda'",
    ],
)
def test_a_program_that_takes_its_cpu_path_is_told(check, question):
    run = check("pass", before=TENSOR, after=f"if {question}: k[1, 999](x, x)")
    assert run.unchecked.startswith("program.py:10: ") and "CPU path" in run.unchecked


def test_what_torch_asks_itself_does_not_count(check):
    after = """
        torch.manual_seed(0)
        w = torch.zeros(3, device=x.device, requires_grad=True)
        w.sum().backward()
        torch.optim.Adam([w]).step()
        repr(w)
    """
    assert check("pass", before=TENSOR, after=after).clean


def test_a_library_that_skips_its_kernels_is_told(check):
    after = """
        from warprnnt_numba import RNNTLossNumba
        ones = torch.ones(1, dtype=torch.int32)
        RNNTLossNumba()(torch.rand(1, 1, 2, 3), ones[None], ones, ones)
    """
    assert "rnnt_pytorch.py" in check("pass", before=TENSOR, after=after).unchecked
