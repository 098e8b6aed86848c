"""The gpu backend for C++, with the real nvcc, a synthetic card and replayed logs."""

import os
import shutil
from pathlib import Path

import pytest

import casebook
from casebook import toolkit
from casebook.hardware import gpu, sanitizer

HERE = Path(__file__).parent
# The captured log blames line 11. No launch reaches a driver, since DRIVER answers for it.
PROGRAM = (
    "\n" * 10
    + """\
__global__ void k() {}
int main(int count, char** words) {
  if (count > 1) k<<<dim3(2, 3), atoi(words[1])>>>();
}
"""
)
DRIVER = """
#include <cuda_runtime.h>
extern "C" cudaError_t __cudaGetKernel(cudaKernel_t*, const void*) { return cudaSuccess; }
extern "C" cudaError_t __cudaLaunchKernel(cudaKernel_t, dim3, dim3 block, void**, size_t,
                                          cudaStream_t) {
  return block.x > 1024 ? cudaErrorInvalidValue : block.x ? cudaSuccess : cudaErrorNoDevice;
}
static dim3 pushed[2];
extern "C" unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t, CUstream_st*) {
  pushed[0] = grid, pushed[1] = block;
  return 0;
}
extern "C" cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, size_t* shared, void*) {
  *grid = pushed[0], *block = pushed[1], *shared = 0;
  return cudaSuccess;
}
"""


@pytest.fixture
def on_card(nvcc, tmp_path, monkeypatch):
    tools = tmp_path / "bin"
    tools.mkdir()
    shutil.copy(HERE / "synthetic/compute-sanitizer", tools)
    (tools / "nvidia-smi").write_text("#!/bin/sh\necho 'synthetic (no GPU), 0, 9.0'\n")
    (tools / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tools), prepend=os.pathsep)
    files = [toolkit.staged("made.cu", PROGRAM), toolkit.staged("driver.cpp", DRIVER)]

    def check(log, *args):
        text = (HERE / f"captured/{log}.log").read_text()
        (tmp_path / "log").write_text(text.replace("half_precision_overrun.py", "made.cu"))
        monkeypatch.setenv("SYNTHETIC_LOG", str(tmp_path / "log"))
        return casebook.check(files, args, backend="gpu")

    yield check
    sanitizer._help.cache_clear()


def test_only_a_run_that_launched_is_clean(on_card):
    run = on_card("memcheck-clean", "32")
    assert run.clean and str(run.where) == "synthetic (no GPU), live" and len(run.sanitizer) == 4
    assert [(one.grid, one.block) for one in run.launches] == [((2, 3, 1), (32, 1, 1))]
    assert on_card("memcheck-clean").unchecked == "the program launched no kernel"
    assert on_card("memcheck-clean", "0").unchecked == "a launch failed with cudaErrorNoDevice"


def test_findings_are_the_sanitizers_and_the_drivers(on_card):
    run = on_card("memcheck-global-write", "32")
    assert run.found("out-of-bounds", 11)[0].file == run.program
    (refused,) = on_card("memcheck-refused-launch", "2048").findings
    assert refused.kind == "invalid-launch" and "(2048, 1, 1)" in refused.message


def test_no_driver_is_said(on_card, monkeypatch):
    which = shutil.which
    monkeypatch.setattr(
        shutil, "which", lambda name, **k: None if "smi" in str(name) else which(name)
    )
    with pytest.raises(gpu.Unavailable, match="no nvidia-smi"):
        on_card("memcheck-clean")
