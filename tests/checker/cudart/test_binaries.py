"""Where device code can be: in several files, in a library that is loaded late, or out of reach."""

import subprocess
import sys

import pytest

from casebook import toolkit
from casebook.checker.frontends.cudart.building import standin

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("binaries")]

KERNEL = """#include <cstdio>
__device__ int twice(int);
extern __device__ int offset;
__global__ void k(int* p) { p[threadIdx.x] = twice(threadIdx.x) + offset; }
extern "C" int work(int threads) {
  int total = 0;
#pragma omp parallel for reduction(+ : total) num_threads(4)
  for (int i = 0; i < 4; ++i) {
    int *d, h[4] = {};
    cudaMalloc(&d, sizeof h);
    k<<<1, threads>>>(d);
    cudaMemcpy(h, d, sizeof h, cudaMemcpyDeviceToHost);
    cudaFree(d);
    total += h[3];
  }
  return total;
}
int main() { std::printf("%d\\n", work(4)); }
"""
HELPER = "__device__ int offset = 1;\n__device__ int twice(int x) { return 2 * x; }\n"
PTX = ("-gencode", "arch=compute_80,code=compute_80")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("my binaries é")
    (folder / "kernel.cu").write_text(KERNEL)
    (folder / "helper.cu").write_text(HELPER)
    (folder / "whole.cu").write_text(HELPER + KERNEL.replace("extern __device__ int offset;", ""))
    return folder


@pytest.fixture(scope="module")
def library(nvcc, folder):
    """As LightGBM is: compressed, separably compiled, with OpenMP and no debug information."""
    flags = ["-shared", "-rdc=true", "-lineinfo", "-Xcompiler=-fPIC,-fopenmp", "-cudart=shared"]
    flags += ["-Xfatbin=-compress-all", "--default-stream=per-thread", "-O2", *PTX]
    subprocess.run([nvcc, *flags, "kernel.cu", "helper.cu", "-o", "lib.so"], cwd=folder, check=True)
    return folder / "lib.so"


def in_python(library, threads):
    text = "import ctypes, sys; print(ctypes.CDLL(sys.argv[1]).work(int(sys.argv[2])))"
    return sys.executable, "-c", text, library, threads


def test_python_can_load_a_library(check, library):
    run, printed = check(*in_python(library, 4))
    assert (run.clean, len(run.launches), printed) == (True, 4, "28\n")


def test_a_librarys_fault_is_on_its_line(check, library, folder):
    run, _ = check(*in_python(library, 5))
    (found,) = run.findings
    assert (found.kind, found.file, found.line) == ("out-of-bounds", str(folder / "kernel.cu"), 4)
    # Each of four threads makes one, and any of them may launch first.
    assert found.array.startswith("<allocated by lib.so") and str(library) not in run.sources


@pytest.mark.parametrize(
    ("flags", "advice"),
    [
        (("-cudart=shared", "-gencode", "arch=compute_80,code=sm_80"), "code=compute_80"),
        (("-cudart=static", *PTX), "-cudart shared"),
    ],
)
def test_code_out_of_reach_is_not_checked_and_has_the_flags(check, nvcc, folder, flags, advice):
    subprocess.run([nvcc, *flags, "whole.cu", "-o", "whole"], cwd=folder, check=True)
    run, _ = check(folder / "whole")
    assert (run.ending, run.findings) == ("unsupported", ()) and advice in run.error


@pytest.mark.parametrize(
    ("file", "name", "said"),
    [
        ("libcuda.so.1", "cuInit", "cuInit (the driver API)"),
        ("libcuda.so.1", "cuMemAlloc_v2", "cuMemAlloc (the driver API)"),
        (None, "cudaIpcGetMemHandle", "cudaIpcGetMemHandle"),
    ],
)
def test_what_is_not_modelled_is_named(check, file, name, said):
    run, _ = check(sys.executable, "-c", f"import ctypes; ctypes.CDLL({file!r}).{name}(0, 0)")
    assert run.ending == "unsupported" and run.error.endswith(f"does not model {said}")


def test_a_library_that_calls_the_driver_is_named(check, tmp_path):
    text = "int cuInit(int); int create(void) { return cuInit(0) + 1; }"
    library = tmp_path / "libcublas.so.13"
    subprocess.run(["gcc", "-shared", "-fPIC", "-xc", "-", "-o", library], input=text.encode())
    run, _ = check(sys.executable, "-c", f"import ctypes; ctypes.CDLL({str(library)!r}).create()")
    assert run.error.endswith("does not model cuBLAS (libcublas.so.13)")


def test_it_has_every_function_of_the_real_runtime(built):
    ours = standin(toolkit.require())
    command = ["nm", "--dynamic", "--defined-only", "--format=just-symbols"]
    theirs, mine = (
        set(subprocess.check_output([*command, file], text=True).split())
        for file in (ours.toolkit.libcudart, ours.library)
    )
    assert len(theirs) > 300 and theirs <= mine
