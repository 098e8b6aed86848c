"""What passes between the host and a kernel: unwritten items, frozen globals, launch sizes."""

import pytest

from casebook.checker import cpu

HALF = "d = cuda.device_array(128, np.int32); k[1, 64](a, d)\n"
UNWRITTEN = {
    "all is used": "h = d.copy_to_host()  # ?uninitialized\nh.sum()  # ?uninitialized",
    "one item is": "h = d.copy_to_host()  # ?uninitialized\nh[0]\nh[64]  # ?uninitialized",
    "no use is seen": "d.copy_to_host()  # ?uninitialized",
    "into the program's array": "d.copy_to_host(np.zeros(128, np.int32))  # ?uninitialized",
    "one item is fetched": "d[63]\nd[64]  # ?uninitialized",
    "by way of another array": "e = cuda.device_array_like(d); e.copy_to_device(d)\n"
    "e.copy_to_host().sum()  # ?uninitialized",
    "into pinned memory": "p = cuda.pinned_array(128, np.int32)\n"
    "d.copy_to_host(p)  # ?uninitialized\np.max()  # ?uninitialized",
    "the filled part is copied": "d[:64].copy_to_host().sum()",
    "the filled part is used": "assert d.copy_to_host()[:64].sum() == 64",
    "it is picked by a mask": "d.copy_to_host()[np.arange(128) < 64]",
    "a row of it is used": "np.testing.assert_array_equal(d.copy_to_host().reshape(2, 64)[0], 1)",
    "the host fills the rest": "h = d.copy_to_host(); h[64:] = 0; h.sum()",
    "the filled part of pinned memory": "p = cuda.pinned_array(128, np.int32)\n"
    "d.copy_to_host(p); p[:64].sum(); p[:] = 0; p.sum()",
}


@pytest.mark.parametrize("name", UNWRITTEN)
def test_unwritten_items_on_the_host(check, name):
    check("b[i] = a[i]", after=HALF + UNWRITTEN[name])


def test_padding_in_a_record_need_not_be_written(check):
    before = """
        pair = np.dtype([("x", np.int8), ("y", np.int64)], align=True)
        @cuda.jit
        def fill(p):
            p[0].x = p[0].y = 1
        d = cuda.device_array(1, pair)
        fill[1, 1](d)
        d.copy_to_host().tolist()
    """
    check("pass", before=before)


@pytest.mark.parametrize("maker", ["managed_array", "mapped_array"])
@pytest.mark.parametrize(
    ("filling", "mark"),
    [
        ("", "!uninitialized"),
        ("m[:63] = 0", "!uninitialized"),
        ("m[:] = 0", ""),
        ("m.fill(0)", ""),
        ("for n in range(64): m[n] = 0", ""),
        ("m[::2] = m[1::2] = 0", ""),
        ("np.copyto(m, 0)", ""),
        ("np.multiply(np.ones(64, np.int32), 0, out=m)", ""),
        ("m.flat[:] = 0", ""),
        ("np.put(m, range(64), 0)", ""),
        ("memoryview(m).cast('B')[:] = bytes(256)", ""),
        ("b.copy_to_host(np.asarray(m))", ""),
        ("cuda.as_cuda_array(m).copy_to_device(b)", ""),
        ("k[1, 64](a, m)", ""),
    ],
)
def test_managed_memory_starts_unwritten(check, maker, filling, mark):
    after = f"m = cuda.{maker}(64, np.int32)\n{filling}\nk[1, 64](m, b)"
    check(f"b[i] = a[i]  # {mark}", after=after)


def test_the_host_reads_unwritten_managed_memory(check):
    after = "m = cuda.managed_array(65, np.int32); k[1, 64](a, m); cuda.synchronize(); m[:64].sum()"
    check("b[i] = a[i]", after=after + "\nm.sum()  # ?uninitialized")


@pytest.mark.parametrize(
    ("before", "use", "change", "stale"),
    [
        ("G = 1", "G", "G = 2", True),
        ("G = 1, 2", "G[0]", "G = 3, 2", True),
        ("G = np.ones(2)", "G[0]", "G[0] = 2", True),
        ("G = cuda.to_device(np.ones(2))", "G[0]", "G = cuda.to_device(np.ones(2))", True),
        ("import types; G = types.ModuleType('G'); G.n = 1", "G.n", "G.n = 2", True),
        ("G = cuda.jit(lambda: 1)", "G()", "G = cuda.jit(lambda: 2)", True),
        ("G = 1", "G", "G = 2; G = 1", False),
        ("G = 1", "G", "del G", False),
        ("G = H = 1", "G", "H = 2", False),
        ("G = math.nan", "G > 0", "G = float('nan')", False),
        ("G = np.ones(2)", "G[0]", "G = np.ones(2)", False),
        ("G = cuda.to_device(np.ones(2))", "G[0]", "G[0] = 2", False),
        ("G = 1", "G", "G = 2; k = cuda.jit(k.py_func)", False),
        ("G = 1", "G", "G = 2; b = cuda.to_device(np.zeros(64))", False),  # compiled anew
        ("t = 1", "t", "t = 2", False),
    ],
)
def test_a_global_that_changes_between_launches(check, before, use, change, stale):
    mark = "  # ?stale-global" * stale
    check(f"b[i] = {use}{mark}", before=before, after=f"{change}\nk[1, 64](a, b){mark}")


def test_a_closure_in_a_device_function_goes_stale(check):
    before = """
        def main():
            @cuda.jit(device=True)
            def scaled(x):
                return x * factor  # ?stale-global
            @cuda.jit
            def scale(a):
                a[0] = scaled(a[0])
            for factor in (2, 3):
                scale[1, 1](np.ones(1))  # ?stale-global
        main()
    """
    check("pass", before=before)


@pytest.mark.parametrize(
    ("bounds", "launch", "block"),
    [
        (None, ".forall(10)", (1024, 1, 1)),
        (None, ".forall(10, tpb=32)", (32, 1, 1)),
        (128, ".forall(10)", (128, 1, 1)),
        ((64, 2), "[1, (8, 8)]", (8, 8, 1)),
        ((64, 2), "[1, (8, 9)]", (8, 9, 1)),
    ],
)
def test_launch_bounds_and_the_block_of_forall(check, bounds, launch, block):
    mark = "  # !invalid-launch" * (block == (8, 9, 1))
    after = f"cuda.jit(launch_bounds={bounds})(k.py_func){launch}(a, b){mark}"
    assert check("pass", after=after).launches[-1].block == block


@pytest.mark.parametrize("make", ["mapped_array", "managed_array"])
@pytest.mark.parametrize("use", ["a + 1", "1 - a", "-a", "a > 0", "np.ones(8) @ a", "a[2:] * 2"])
@pytest.mark.parametrize("wait", ["pass", "s.synchronize()"])
def test_arithmetic_on_memory_that_a_pending_kernel_writes_is_a_race(make, use, wait):
    source = f"""import numpy as np; from numba import cuda
@cuda.jit
def fill(a): a[cuda.grid(1)] = 1
s, a = cuda.stream(), cuda.{make}(8)
fill[1, 8, s](a)
{wait}
{use}
"""
    run = cpu.run("program.py", source=source, trace=False)
    found = [(each.kind, each.line) for each in run.findings]
    assert found == [("stream-race", 7)] * (wait == "pass") and not run.unchecked
