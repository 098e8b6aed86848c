"""A Python program that loads a library built with CUDA is checked, or told how it could be."""

import subprocess
import sys
import sysconfig
import textwrap
from pathlib import Path

import pytest

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("cuda libraries")]

SOURCE = """#include <cstdlib>
#include <thread>
__global__ void count(int* out) { out[threadIdx.x] = threadIdx.x; }
extern "C" void fill(int* out, int threads) { count<<<1, threads>>>(out); }
extern "C" int last_of_four(int threads) {
  int *device, host[4] = {};
  cudaMalloc(&device, sizeof host);
  std::thread(fill, device, threads).join();
  cudaMemcpy(host, device, sizeof host, cudaMemcpyDeviceToHost);
  cudaFree(device);
  return host[3];
}
extern "C" void on_this_thread(int threads) { int* d; cudaMalloc(&d, 16); fill(d, threads); }
extern "C" void give_up() { last_of_four(5); std::abort(); }
"""
EXTENSION = """#include <Python.h>
void on_this_thread(int);
static struct PyModuleDef module = {PyModuleDef_HEAD_INIT, "extension"};
PyMODINIT_FUNC PyInit_extension(void) { on_this_thread(5); return PyModule_Create(&module); }
"""
OVERRUN = "k.cu:3: error: out-of-bounds"


@pytest.fixture(scope="module")
def built(nvcc, tmp_path_factory):
    folder = tmp_path_factory.mktemp("my libraries é")
    (folder / "k.cu").write_text(SOURCE)

    def run(*words):
        subprocess.run([nvcc, *words], cwd=folder, check=True)

    for code in ("compute_80", "sm_80"):
        target = f"-gencode=arch=compute_80,code={code}"
        run("-c", "-Xcompiler=-fPIC", "-lineinfo", target, "k.cu", "-o", f"{code}.o")
    links = {"good": "shared compute_80", "static": "static compute_80", "no_ptx": "shared sm_80"}
    for name, (runtime, code) in zip(links, map(str.split, links.values()), strict=True):
        flags = ("-shared", "--no-device-link", f"-cudart={runtime}")
        run(*flags, f"{code}.o", "-o", f"lib{name}.so")
    return folder


@pytest.fixture
def program(built):
    def text(body, library="good"):
        path = str(built / f"lib{library}.so")
        return f"import ctypes\npath = {path!r}\n{textwrap.dedent(body)}"

    return text


def test_a_correct_library_is_clean_and_gives_its_answer(process, program):
    status, text = process(program("assert ctypes.CDLL(path).last_of_four(4) == 3"))
    assert status == 0 and "1 launch" in text, text


@pytest.mark.parametrize(
    "body",
    [
        "ctypes.CDLL(path).last_of_four(5)",
        """
        import cffi
        (ffi := cffi.FFI()).cdef("int last_of_four(int);")
        ffi.dlopen(path).last_of_four(5)
        """,
        """
        import subprocess, sys
        code = f"import ctypes; ctypes.CDLL({path!r}).last_of_four(5)"
        subprocess.run([sys.executable, "-c", code])
        """,
        "ctypes.CDLL(path).give_up()",
    ],
    ids=["ctypes", "cffi", "in a child", "before an abort"],
)
def test_a_fault_is_on_its_line_of_the_library(process, program, body):
    status, text = process(program(body))
    assert status == 1 and OVERRUN in text and "out[threadIdx.x] = threadIdx.x" in text, text


def test_an_extension_module_may_link_the_library(process, built, tmp_path):
    headers = Path(sysconfig.get_path("include"))
    if not (headers / "Python.h").exists():
        pytest.skip("Python's headers are not installed")
    command = ["gcc", "-shared", "-fPIC", f"-I{headers}", "-xc", "-", "-o", "extension.so"]
    command += [f"-L{built}", "-lgood", f"-Wl,-rpath,{built}"]
    subprocess.run(command, input=EXTENSION.encode(), cwd=tmp_path, check=True)
    status, text = process("import extension")
    assert status == 1 and OVERRUN in text, text


@pytest.mark.parametrize(
    "make",
    [
        "from numba import cuda; a = cuda.device_array(4, 'i4')",
        "import cupy; a = cupy.empty(4, 'i4')",
    ],
)
def test_a_library_may_be_given_the_programs_array(process, program, make):
    body = f"""
        {make}
        pointer = ctypes.c_void_p(a.__cuda_array_interface__["data"][0])
        ctypes.CDLL(path).fill(pointer, 5)
        assert list(a.get() if hasattr(a, "get") else a.copy_to_host()) == [0, 1, 2, 3]
    """
    status, text = process(program(body))
    assert status == 1 and OVERRUN in text and "AssertionError" not in text, text


@pytest.mark.parametrize(
    ("library", "advice"),
    [
        ("static", ("-cudart shared", "CMAKE_CUDA_RUNTIME_LIBRARY=Shared")),
        ("no_ptx", ("code=compute_80", "CMAKE_CUDA_ARCHITECTURES=80-virtual")),
    ],
)
def test_one_that_is_out_of_reach_is_not_checked(process, program, library, advice):
    status, text = process(program("ctypes.CDLL(path).last_of_four(4)", library))
    said = " ".join(text.split())
    assert status == 2 and all(words in said for words in (f"lib{library}.so", *advice)), text


def test_a_child_that_loads_one_unseen_is_not_checked(process, program):
    body = """
        import subprocess, sys
        ctypes.CDLL(path).last_of_four(4)
        subprocess.run([sys.executable, "-c", f"import _ctypes; _ctypes.dlopen({path!r})"])
    """
    status, text = process(program(body, "good"))
    assert status == 2 and "a child process loaded libgood.so" in text, text


def test_one_process_can_check_such_a_program_twice(program, tmp_path):
    (tmp_path / "q.py").write_text(
        program("import sys\nctypes.CDLL(path).last_of_four(int(sys.argv[1]))")
    )
    code = """
import casebook
runs = [casebook.check("q.py", [threads]) for threads in "454"]
print([(run.clean, len(run.findings), len(run.launches)) for run in runs])
"""
    command = [sys.executable, "-c", code]
    printed = subprocess.check_output(command, cwd=tmp_path, text=True, timeout=100)
    assert printed == "[(True, 0, 1), (False, 1, 1), (True, 0, 1)]\n"


def test_one_that_was_loaded_between_two_checks_is_watched_in_the_second(program, tmp_path):
    code = """
        import builtins, casebook
        first = casebook.check("a.py", source="pass")
        builtins.library = ctypes.CDLL(path)
        idle = casebook.check("a.py", source="pass")
        using = casebook.check("a.py", source="library.last_of_four(4)")
        print([bool(run.unseen) for run in (first, idle, using)])
    """
    command = [sys.executable, "-c", program(code, "static")]
    printed = subprocess.check_output(command, cwd=tmp_path, text=True, timeout=100)
    assert printed == "[False, False, True]\n"
