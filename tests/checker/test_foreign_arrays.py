"""Other libraries' arrays, by DLPack, the array interface and the CUDA array interface."""

import pytest

from casebook.checker import cpu

LIBRARIES = """
class Packed:
    def __init__(self, items):
        self.__dlpack__, self.__dlpack_device__ = items.__dlpack__, items.__dlpack_device__
class OldPacked:
    def __init__(self, items):
        self.items, self.__dlpack_device__ = items, items.__dlpack_device__
    def __dlpack__(self, stream=None):
        return self.items.__dlpack__()
class Described:
    def __init__(self, items):
        self.items, self.__array_interface__ = items, items.__array_interface__
class Wrapped:
    def __init__(self, items):
        self.items, self.__cuda_array_interface__ = items, items.__cuda_array_interface__
host = np.arange(130, dtype=np.int32)
"""
SHIFT = "b[i] = a[i] + 1"


@pytest.fixture(params=["Packed", "OldPacked", "Described"])
def before(request):
    return f"{LIBRARIES}\nTensor = {request.param}"


def test_a_launch_works_on_the_owners_memory(check, before):
    after = """
        k[1, 64](Tensor(host[127::-2]), Tensor(host[:128:2]))
        assert host[:4].tolist() == [128, 1, 126, 3]
    """
    check(SHIFT, before=before, after=after)


def test_as_cuda_array_shares_both_ways(check, before):
    after = """
        view = cuda.as_cuda_array(Tensor(host))
        host[0], view[1] = 7, 8
        k[1, 2](view, view[64:])
        assert host[64:66].tolist() == [8, 9] and view[64] == 8
    """
    check(SHIFT, before=before, after=after)


@pytest.mark.parametrize(
    "launch",
    [
        "k[1, 64](Tensor(host[:64]), Tensor(host[1:65]))",
        "early = cuda.as_cuda_array(Tensor(host[:64]))\nk[1, 64](early, Tensor(host[1:]))",
    ],
)
def test_overlapping_views_are_one_allocation(check, before, launch):
    check(f"{SHIFT}  # !race", before=before, after=launch)


def test_a_tensor_is_followed_from_launch_to_launch(program, before):
    after = "for s in cuda.stream(), cuda.stream():\n    k[1, 64, s](a, Tensor(host))"
    run = cpu.run("program.py", source=program(SHIFT, before=before, after=after), trace=False)
    assert [found.kind for found in run.findings] == ["stream-race"]


def test_an_overrun_is_found_and_spares_the_hosts_memory(check, before):
    after = "k[1, 64](a, Tensor(host[:60]))\nassert host[59:62].tolist() == [2, 60, 61]"
    check(f"{SHIFT}  # !out-of-bounds", before=before, after=after)


@pytest.mark.parametrize("kind", ["Packed", "Described"])
def test_what_is_read_only_is_never_changed(check, kind):
    after = f"host.flags.writeable = False\nk[1, 64](a, {kind}(host))\nassert host[0] == 0"
    check(SHIFT, before=LIBRARIES, after=after)


def test_empty_and_odd_sized_arrays(check, before):
    after = """
        k[1, 1](Tensor(host[:0]), b)
        odd = np.ones(11, np.uint8)
        whole = cuda.as_cuda_array(Tensor(odd))
        k[1, 1](a, Tensor(odd[:8].view(np.int32)))
        assert whole[0] == 64
    """
    check("b[0] = len(a) if i == 0 else 0", "[1, 1]", before=before, after=after)


def test_a_device_array_passes_through_a_wrapper(check):
    after = """
        assert cuda.is_cuda_array(Wrapped(b)) and not cuda.is_cuda_array(host)
        k[1, 32](Wrapped(b[::2]), Wrapped(b[1::2]))
        assert cuda.as_cuda_array(Wrapped(b))[1] == cuda.to_device(Wrapped(b))[1] == 3
        managed = cuda.managed_array(64, np.int32)
        k[1, 64](a, Wrapped(managed))
        cuda.synchronize()
        assert managed[5] == 2
    """
    check(SHIFT, before=LIBRARIES, after=after)


def test_a_wrapper_hides_no_fault(check):
    check(f"{SHIFT}  # !race", before=LIBRARIES, after="k[1, 32](Wrapped(b), b[1:])")
    after = "k[1, 32](Wrapped(cuda.device_array(32, np.int32)), b)"
    check(f"{SHIFT}  # !uninitialized", before=LIBRARIES, after=after)


def test_the_consumer_waits_for_the_producers_stream(check):
    after = """
        first, second = cuda.stream(), cuda.stream()
        made = cuda.device_array(64, np.int32, stream=first)
        k[1, 64, first](a, made)
        k[1, 64, second](Wrapped(made), b)
    """
    check(SHIFT, before=LIBRARIES, after=after)


@pytest.mark.parametrize(
    "elsewhere",
    [
        "x = Wrapped(a)\nx.__cuda_array_interface__['data'] = (4096, False)",
        "x = Packed(host)\nx.__dlpack_device__ = lambda: (2, 0)",
    ],
)
def test_memory_on_a_real_gpu_is_not_touched(check, elsewhere):
    run = check(SHIFT, before=LIBRARIES, after=f"{elsewhere}\nk[1, 1](x, b)", ending="unsupported")
    assert "on a GPU" in run.error


def test_one_that_a_kernel_names_as_a_global_is_not_checked(check):
    before = f"{LIBRARIES}\ntable = Packed(host)"
    assert "argument" in check("b[i] = table[i]", before=before, ending="unsupported").error


def test_a_numpy_array_is_no_cuda_array(check):
    run = check("pass", before=LIBRARIES, after="cuda.as_cuda_array(host)", ending="exception")
    assert run.error.startswith("TypeError")


@pytest.mark.parametrize(
    ("store", "mark"), [("new[:] = 0", ""), ("new[:60] = 0", "!uninitialized")]
)
def test_what_a_library_left_of_its_new_array_is_unwritten(check, store, mark):
    after = f"""
        from casebook.checker.frontends.numba.api import blanks
        new = np.empty(64, np.int32)
        blanks.fill(new.ctypes.data, new.nbytes)
        view = cuda.as_cuda_array(Packed(new))
        {store}
        k[1, 64](view, b)
    """
    check(f"{SHIFT}  # {mark}", before=LIBRARIES, after=after)


def test_a_librarys_array_in_a_non_blocking_stream_is_not_checked(check):
    after = "from cuda.core import Device\nk[1, 64, Device().create_stream()](Packed(host), a[:64])"
    run = check("a[i] += 1", launch=".specialize", before=LIBRARIES, after=after)
    assert not run.clean and "another library's array" in run.unseen[0]


def test_a_stream_race_is_seen_however_many_arrays_come_between(program):
    after = """
        class Tensor:
            def __init__(self):
                self.items = np.zeros(64, np.int32)
                self.__array_interface__ = self.items.__array_interface__
        first, second, x = cuda.stream(), cuda.stream(), Tensor()
        for each in (x, *(Tensor() for _ in range(80))):
            k[1, 64, first](a, each)
        k[1, 64, second](a, x)
    """
    assert cpu.run("p.py", source=program("b[i] = 1", after=after)).found("stream-race")
