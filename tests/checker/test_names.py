"""numba.cuda's names: each is there if numba-cuda has it, and stops a check only when used."""

import sys
from pathlib import Path

import pytest

import casebook
from casebook.checker import cpu
from casebook.checker.frontends.numba.compiler import surface

pytestmark = pytest.mark.usefixtures("with_and_without_numba")

HARMLESS = """
import importlib.util, numba
from numba.cuda import compile_ptx, float32x4, libdevice, types
from numba.cuda.api import to_device
from numba.cuda.bf16 import bfloat16
from numba.cuda.cudadrv import nvrtc
from numba.cuda.cudadrv.driver import _raise_driver_not_found
from numba.cuda.extending import intrinsic
assert to_device is cuda.to_device and types.int32 == cuda.types.int32 == cuda.i4 == numba.int32
assert importlib.util.find_spec("numba.cuda") and importlib.util.find_spec("numba.cuda.fp8")
assert hasattr(cuda, "open_ipc_array") and callable(cuda.compile_ptx) and cuda.compile_ptx
assert hasattr(cuda.stream(), "async_done") and hasattr(cuda.get_current_device(), "CLOCK_RATE")
assert hasattr(cuda.device_array(1), "get_ipc_handle") and not isinstance(1, cuda.IpcHandle)
assert not cuda.config.ENABLE_CUDASIM and cuda.config.CUDA_ARRAY_INTERFACE_SYNC
assert numba.__version__ and cuda.runtime.get_version() >= (12, 0)
class Manager(cuda.HostOnlyCUDAMemoryManager):
    def open(self, handle: cuda.IpcHandle | None): ...
external = cuda.declare_device("f", "float32(float32)")
@intrinsic
def clock(context): ...
@cuda.jit(link=["f.cu"])
def linked(a): ...
"""


def test_naming_what_is_not_modelled_is_harmless(check):
    check("pass", before=HARMLESS, after="assert hasattr(k, 'inspect_asm')")


@pytest.mark.parametrize(
    ("body", "after", "feature"),
    [
        ("pass", "compile_ptx(k, ())", "numba.cuda.compile_ptx"),
        ("pass", "k.inspect_asm()", "Kernel.inspect_asm"),
        ("pass", "2 * cuda.get_current_device().CLOCK_RATE", "CLOCK_RATE"),
        ("pass", "cuda.devicearray.DeviceNDArray((1,), (4,), 'i4')", "DeviceNDArray"),
        ("pass", "Manager()", "HostOnlyCUDAMemoryManager"),
        ("pass", "linked[1, 1](a)", "link"),
        ("x = external(1.0)", "", "declare_device"),
        ("x = clock()", "", "intrinsic"),
        ("x = cuda.local.array(2, bfloat16)", "", "bfloat16"),
    ],
)
def test_using_it_stops_the_check(check, body, after, feature):
    assert feature in check(body, before=HARMLESS, after=after, ending="unsupported").error


@pytest.mark.parametrize(
    "owner",
    [
        "cuda",
        "cuda.atomic",
        "cuda.libdevice",
        "cuda.types",
        "cuda.cudadrv.driver",
        "cuda.stream()",
        "cuda.event()",
        "cuda.current_context()",
        "cuda.get_current_device()",
        "a",
        "k",
        "numba",
    ],
)
def test_a_name_that_numba_cuda_lacks_is_absent(check, owner):
    check("pass", before="import numba", after=f"assert not hasattr({owner}, 'nonesuch')")


@pytest.mark.parametrize(
    "statement",
    [
        "from numba.cuda import nonesuch",
        "from numba.cuda import ufunc_item",
        "import numba.cuda.nonesuch",
        "from numba.cuda.cudadrv import enums",
    ],
)
def test_importing_it_is_an_import_error(check, statement):
    check("pass", after=f"import pytest\nwith pytest.raises(ImportError):\n    {statement}")


def test_a_kernel_that_names_it_does_not_compile(program):
    (found,) = cpu.run("program.py", source=program("cuda.syncthread()")).findings
    assert "syncthread" in found.message and found.severity == "error"


def test_every_name_can_be_imported(check):
    listed = {name: sorted(surface._names(name)) for name in surface._LIST["modules"]}
    del listed["numba"]
    after = f"""
        import importlib
        for module, names in {listed}.items():
            for name in names:
                getattr(importlib.import_module(module), name)
    """
    check("pass", after=after)


def test_the_drivers_exceptions_can_be_caught(check):
    after = """
        from numba.cuda.cudadrv import driver, error
        assert issubclass(cuda.CudaSupportError, ImportError)
        try:
            raise driver.CudaAPIError(2, "out of memory")
        except (error.NvvmError, error.CudaDriverError) as caught:
            assert (caught.code, str(caught)) == (2, "[2] out of memory")
    """
    check("pass", after=after)


def test_a_contexts_housekeeping(check):
    after = """
        context = cuda.cudadrv.devices.get_context()
        assert context is cuda.current_context() and len(context.deallocations) == 0
        with cuda.gpus[0], cuda.defer_cleanup(), context.deallocations.disable():
            context.memory_manager.deallocations.clear()
        assert context.get_memory_info().free > 0
        cuda.get_current_device().reset()
        cuda.close()
    """
    check("pass", after=after)


def test_a_test_case_runs_as_on_a_gpu(check):
    after = """
        from numba.cuda.testing import CUDATestCase, skip_on_cudasim, skip_unless_cudasim, unittest
        class Tests(CUDATestCase):
            @skip_on_cudasim("needs a GPU")
            def test_runs(self):
                k[1, 64](a, b)
            @skip_unless_cudasim("needs the simulator")
            def test_is_skipped(self):
                k[1, 64](a, b)
        assert unittest.main(exit=False).result.wasSuccessful()
    """
    assert len(check("b[i] = 1", after=after).launches) == 2


def test_nothing_of_the_stand_in_is_left(check):
    before = {name: module for name, module in sys.modules.items() if "numba.cuda" in name}
    check("pass", before=HARMLESS)
    assert {name: module for name, module in sys.modules.items() if "numba.cuda" in name} == before


@pytest.mark.parametrize(
    ("body", "call"),
    [
        ("a[cuda.grid(1)] = 1", "plain[1, 4](host)"),
        ("a[cuda.grid(1)] = 1", "plain.forall(4)(host)"),
        ("a[cuda.grid(1)] = 1", "plain(host)"),
        ("a[cuda.threadIdx.x] = 1", "plain(host)"),
        ("i = cuda.blockIdx.x * cuda.blockDim.x", "plain(host)"),
    ],
)
def test_a_kernel_with_no_decorator_is_explained(check, body, call):
    after = f"host = np.zeros(4)\ndef plain(a):\n    {body}\n{call}"
    assert "@cuda.jit above" in check("pass", after=after, ending="exception").error


def test_no_module_of_ours_is_caught_by_numba_cudas_import_hook():
    """It takes any name with "numba.cuda" in it for its own, and then recurses for ever."""
    package = Path(casebook.__file__).parent
    names = [".".join(file.relative_to(package).parts) for file in package.rglob("*.py")]
    assert names and not [name for name in names if "numba.cuda" in name]
