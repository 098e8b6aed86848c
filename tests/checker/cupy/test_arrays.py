"""CuPy's arrays with numba's kernels: what is unwritten, what is ordered, what is not modelled."""

import subprocess
import sys

import pytest

KERNELS = """
@cuda.jit
def fill(x):
    x[cuda.grid(1)] = 1

@cuda.jit
def copy(x, y):
    y[cuda.grid(1)] = x[cuda.grid(1)]
"""
HALF = "x = cp.empty(8, cp.float32); fill[1, 4](x); m = x.reshape(4, 2); i = cp.arange(8)"


@pytest.mark.parametrize(
    "use",
    [
        "x[:4].get()",
        "x.get()[:4].sum()",
        "cp.sqrt(x * 2 + 1)[:4].get()",
        "x.astype(cp.float64).copy()[:4].get()",
        "float(x[:4].sum())",
        "m.sum(axis=1)[:2].get()",
        "cp.linalg.norm(m, axis=1)[:2].get()",
        "cp.cumsum(x)[:4].get()",
        "cp.diff(x)[:3].get()",
        "cp.sort(m)[:2].get()",
        "(m @ cp.ones((2, 3)))[:2].get()",
        "cp.where(i < 4, x, 0).get()",
        "x[i < 4].get()",
        "x[(i < 4) & (x > 0)].get()",
        "x[[0, 3, 9]].get()",
        "i[x.astype(int)][:4].get()",
        "cp.concatenate([x, cp.ones(2)])[8:].get()",
        "cp.roll(x, 4)[4:].get()",
        "cp.pad(x, 1)[:5].get()",
        "x[4:] = 0; x.get()",
        "x[i >= 4] = 0; x.get()",
        "x[[4, 5, 6, 7]] = x[:4]; x.get()",
        "x.fill(0); x.get()",
        "x.set(np.zeros(8, np.float32)); x.get()",
        "x.data.memset(0, x.nbytes); x.get()",
        "cp.add(i, 1, out=x); x.get()",
        "n = cp.empty(2, int); n *= 0; n.get()",
        "cp.zeros_like(x).get()",
    ],
)
def test_using_only_what_was_written_is_clean(marked, use):
    assert marked(KERNELS, HALF, use).clean


@pytest.mark.parametrize(
    "use",
    [
        "x.get()",
        "cp.asnumpy(x + 1)[5] + 1",
        "float(x.sum())",
        "print(x[4])",
        "m.sum(axis=0).get()",
        "cp.cumsum(x[::-1])[7].item()",
        "cp.sort(x)[:1].get()",
        "(cp.ones(4) @ m).get()",
        "cp.where(i < 5, x, 0).get()",
        "x[x > 0]",
        "cp.nonzero(x)",
        "i[x.astype(int)] = 0",
        "x[[0, 12]].get()",
        "x *= 0; x.get()",
        "x[[4, 5, 6]] = 0; x.get()",
        "cp.add.at(x, i, 1); x.get()",
        "i[[0]] = x[7]; i.get()",
        "cp.empty_like(i).get()",
    ],
)
def test_what_came_from_unwritten_items_is_reported_when_the_host_takes_it(marked, use):
    marked(KERNELS, HALF, f"{use}  # ?uninitialized")


def test_a_kernel_that_reads_it_is_told_where_it_came_from(marked):
    kernels = KERNELS.replace("= x[cuda.grid(1)]", "= x[cuda.grid(1)]  # !uninitialized")
    run = marked(kernels, HALF, "y = x * 2", "z = y + 1", "copy[1, 8](z, cp.zeros(8))")
    line = run.sources["program.py"].split("\n").index("y = x * 2") + 1
    assert f"Line {line} " in run.findings[0].cause and "x[4]" in run.findings[0].cause


@pytest.mark.parametrize(
    ("use", "mark"),
    [
        ("cp.nan_to_num(x).get()", ""),
        ("x[cp.isnan(x)] = 0; x.get()", ""),
        ("(x + 1).get()", "# ?nan"),
        ("cp.nan_to_num(x); x.get()", "# ?nan"),
        ("x.astype(int).get()", "# ?nan"),
        ("cp.allclose(x, x)", "# ?nan"),
    ],
)
def test_a_nan_that_cupy_cleans_up_does_no_harm(marked, use, mark):
    kernel = f"@cuda.jit\ndef halve(x):\n    x[0] /= x[1]  {mark}"
    marked(kernel, "x = cp.zeros(2); halve[1, 1](x)", use)


def test_what_skipped_blocks_would_write_is_not_blamed(marked):
    work = "x = cp.empty(64); fill[8, 8](x); y = (x + 1)[::-1].copy(); copy[8, 8](y, x); x.get()"
    assert marked(KERNELS, work, blocks=2).partial


STREAMS = """
x, y, h = cp.zeros(8), cp.zeros(8), cupyx.zeros_pinned(8)
s, t = cp.cuda.Stream(non_blocking=True), cp.cuda.Stream()
theirs = cuda.external_stream(s.ptr)
fill[1, 8](x); cp.cuda.Device().synchronize()
"""


@pytest.mark.parametrize(
    "work",
    [
        "with s: x += 1\nx.get()  # !stream-race",
        "with s: x += 1\ns.synchronize(); x.get()",
        "with s: x += 1\nx.get(stream=s)",
        "with t: x += 1\nx.get()",
        "with t: x += 1\nwith cp.cuda.Stream(): x.sum()  # !stream-race",
        "z = cp.ones(8)\nwith s: z.sum()  # !stream-race",
        "z = cp.asarray(np.ones(8))\nwith s: z.sum()  # !stream-race",
        "z = cp.asarray(np.ones(8), blocking=True)\nwith s: z.sum()",
        "x += 1; s.wait_event(cp.cuda.get_current_stream().record())\nwith s: x += 1",
        "with s: x[::2] = 1\nx[1::2] = 2",
        "with s: x.reshape(2, 4)[:, :2] = 1\nx.reshape(2, 4).T[2:].sum()",
        "with s: x.reshape(2, 4)[::-1, :2] = 1\nx.reshape(2, 4).T[1:].sum()  # !stream-race",
        "with s: x[[0, 1]] = 1\nx[[2, 3]].sum()",
        "with s: x[[0, 1]] = 1\nx[[2, 9]].sum()  # !stream-race",
        "with s: x.sum()\nx.max(); x.reshape(2, 4).T",
        "s.use(); x += 1; cp.cuda.Stream.null.use()\nx += 1  # !stream-race",
        "x.get(out=h, blocking=False)\nh.sum()  # !stream-race",
        "x.get(out=h); h.sum()",
        "x.set(h, s)\nh[0] = 1  # !stream-race",
        "z = cp.asarray(h)\nh[0] = 1  # !stream-race",
        "p = np.frombuffer(cp.cuda.alloc_pinned_memory(64)); x.set(p)\np[0] = 1  # !stream-race",
        # numba makes its stream wait for CuPy's current one, but not the other way round.
        "x += 1; fill[1, 8, theirs](x)",
        "with s: x += 1; fill[1, 8](x)",
        "fill[1, 8, theirs](x)\nx.sum()  # !stream-race",
        "with s: x += 1; fill[1, 8](y)\nwith s: y.sum()  # !stream-race",
        "d = cuda.to_device(np.ones(8), stream=theirs); cp.asarray(d).sum()",
        "a, b = cp.cuda.Event(), cp.cuda.Event(); a.record(); x += 1; b.record()\n"
        "cp.cuda.get_elapsed_time(a, b)  # !stream-race",
    ],
)
def test_its_work_is_in_stream_order(marked, work):
    marked(KERNELS, STREAMS, work)


@pytest.mark.parametrize(
    "then",
    [
        "del x; cp.zeros(8)  # !stream-race",
        "x = None; cp.ones(3, cp.int8)  # !stream-race",
        "del x; y = cp.empty(8); fill[1, 8](y)  # !stream-race",
        "del x; y = cp.empty(8); fill[1, 8, theirs](y)",
        "cp.zeros(8)",
        "view = x[1:]; del x; cp.zeros(8)",
        "d = cuda.as_cuda_array(x, sync=False); del x; cp.zeros(8)",
        "y = cp.ndarray(8, memptr=x.data); del x; cp.zeros(8)",
        "y = cp.asarray(cuda.as_cuda_array(x, sync=False)); del x; cp.zeros(8)",
        "del x; cp.zeros(65)",
        "del x; side.synchronize(); cp.zeros(8)",
        "del x; side.use(); cp.zeros(8)",
        "del x; cp.get_default_memory_pool().free_all_blocks(); cp.zeros(8)",
        "del x; cp.cuda.set_allocator(None); cp.zeros(8)",
    ],
)
def test_a_dropped_array_s_memory_goes_to_the_next_that_fits(marked, then):
    work = """
    side = cp.cuda.Stream(non_blocking=True); theirs = cuda.external_stream(side.ptr)
    x = cp.empty(8); fill[1, 8, theirs](x)
    """
    assert all("pool" in each.cause for each in marked(KERNELS, work, then).findings)


@pytest.mark.parametrize(
    "store",
    [
        "x[i] = cp.arange(3)  # ?order-dependent",
        "x[[1, 5]] = [3, 4]  # ?order-dependent",
        "x.reshape(2, 2)[i % 2, 0] = cp.arange(3)  # ?order-dependent",
        "cp.put(x, i, cp.arange(3))  # ?order-dependent",
        "x[i] = 7",
        "x[i] = i",
        "x[i] = cp.full(3, cp.nan)",
        "x[i[:2]] = cp.arange(2)",
        "cp.add.at(x, i, cp.arange(3))",
    ],
)
def test_a_repeated_index_may_keep_either_value(marked, store):
    marked(KERNELS, "x = cp.empty(4); fill[1, 4](x); i = cp.array([2, 1, 2])", store)


def test_each_thread_has_its_own_current_stream(marked):
    work = """
    from concurrent.futures import ThreadPoolExecutor
    with s, ThreadPoolExecutor() as pool:
        assert pool.submit(cp.cuda.get_current_stream).result() == cp.cuda.Stream.null
    """
    marked(KERNELS, STREAMS, work)


def test_arrays_pass_both_ways_without_a_copy(marked, with_and_without_numba):
    work = """
    m = cp.zeros((4, 3)); fill[1, 4](m[:, 1]); assert m.sum(0).tolist() == [0, 4, 0]
    d = cuda.to_device(np.zeros(4)); cp.asarray(d)[1:] += 2; assert d.copy_to_host().sum() == 6
    assert cuda.as_cuda_array(m[2]).copy_to_host().tolist() == [0, 1, 0]
    """
    assert marked(KERNELS, work).clean


def test_a_numba_kernel_is_held_to_the_bounds_of_a_view(marked):
    marked(KERNELS.replace("= 1", "= 1  # !out-of-bounds"), "fill[1, 5](cp.zeros(8)[:4])")


@pytest.mark.parametrize(
    ("use", "name"),
    [
        ("cp.fft.fft(x)", "cupy.fft.fft"),
        ("np.fft.fft(x)", "cupy.fft.fft"),
        ("cp.linalg.svd(x)", "cupy.linalg.svd"),
        ("cp.gradient(x)", "cupy.gradient"),
        ("x.partition(1)", "ndarray.partition"),
        ("cp.ElementwiseKernel('T x', 'T y', 'y = x')(x)", "cupy.ElementwiseKernel"),
        ("cp.fuse()(abs)(x)", "cupy.fuse"),
        ("from cupyx.scipy.sparse import csr_matrix; csr_matrix(x)", "sparse.csr_matrix"),
        ("cp.random.zipf(2)", "cupy.random.zipf"),
        ("cp.cuda.Stream().begin_capture()", "graph"),
        ("cp.cuda.Device(1)", "second GPU"),
        ("cp.cuda.Device().attributes['ClockRate']", "ClockRate"),
        ("cp.cuda.set_allocator(cp.cuda.MemoryPool(cp.cuda.malloc_managed).malloc)", "managed"),
        ("cp.RawKernel('', 'k', jitify=True).compile()", "jitify"),
    ],
)
def test_the_rest_is_not_checked_even_if_the_program_hides_that(marked, use, name):
    work = f"x = cp.zeros(4); fill[1, 4](x)\ntry: {use}\nexcept: pass"
    run = marked(KERNELS, work, ending="unsupported")
    assert name in run.unchecked and "program.py:12:" in run.unchecked


def test_what_is_only_named_or_declared_does_no_harm(marked):
    work = """
    import cupyx.scipy.sparse, importlib.util
    from cupyx import jit
    from cupy.cuda.runtime import CUDARuntimeError
    unused = cp.ElementwiseKernel("T x", "T y", "y = x"), cp.fuse(abs), jit.rawkernel()(abs)
    assert not isinstance(1, cupyx.scipy.sparse.spmatrix) and not hasattr(cp, "absent")
    assert importlib.util.find_spec("cupy") and not importlib.util.find_spec("cupy.absent")
    assert cp.is_available() and cp.cuda.runtime.getDeviceCount() == 1
    fill[1, 1](cp.zeros(1))
    """
    assert marked(KERNELS, work).clean


def test_random_numbers_are_the_same_in_each_check(marked, capsys):
    for _ in range(2):
        marked("print(cp.random.rand(2).tolist(), cp.random.default_rng().random(2).tolist())")
    first, second = capsys.readouterr().out.splitlines()
    assert first == second and len(set(first.strip("[]").split())) == 4


@pytest.mark.parametrize("installed", [False, True])
def test_a_library_finds_cupy_only_if_it_is_installed(program, tmp_path, monkeypatch, installed):
    from casebook.checker import cpu

    (folder := tmp_path / "site-packages").mkdir()
    (folder / "prober.py").write_text("try: import cupy\nexcept ImportError: cupy = None")
    monkeypatch.setattr(sys, "path", [str(folder), *(p for p in sys.path if "-packages" not in p)])
    if installed:
        (folder / "cupy.py").write_text("raise SystemExit('the real one needs a GPU')")
    after = f"import prober; assert bool(prober.cupy and prober.cupy.ones(1)) is {installed}"
    run = cpu.run("program.py", source=program("pass", after=after))
    assert run.clean, run.unchecked
    assert ("prober" in sys.modules) is not installed and "cupy" not in sys.modules
    sys.modules.pop("prober", None)


@pytest.mark.slow
@pytest.mark.parametrize("start", ["spawn", "fork"])
def test_a_worker_is_checked_and_takes_arrays(tmp_path, start):
    (tmp_path / "p.py").write_text(
        f"import cupy as cp, multiprocessing as mp\nfrom numba import cuda\n{KERNELS}\n"
        "def work(x): fill[1, 9](x); return x\n"
        "if __name__ == '__main__':\n"
        f"    with mp.get_context({start!r}).Pool(1) as pool:\n"
        "        print(pool.apply(work, [cp.zeros(8)]).sum())"
    )
    words = [sys.executable, "-m", "casebook", "check", "p.py"]
    done = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True, timeout=100)
    assert done.stdout == "8.0\n" and "p.py:6: error: out-of-bounds" in done.stderr


@pytest.mark.slow
def test_a_test_suite_may_use_it(pytester):
    pytester.makepyfile(
        f"import pytest\ncp = pytest.importorskip('cupy')\nfrom numba import cuda\n{KERNELS}\n"
        "@pytest.mark.parametrize('n', [8, 9])\ndef test_it(n): fill[1, n](cp.empty(8))"
    )
    pytester.runpytest_subprocess("--casebook").assert_outcomes(passed=1, failed=1)
