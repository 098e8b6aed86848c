"""Streams, copies and the host. `# !` marks where a race is reported, and `# <` its other line."""

import gc
import sys
import textwrap
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from casebook.checker import cpu
from casebook.checker.frontends.numba.compiler import source as syntax

START = """
import threading, numpy as np
from numba import cuda
@cuda.jit
def put(a):
    a[cuda.grid(1)] = 1
@cuda.jit
def move(a, b):
    b[cuda.grid(1)] = a[cuda.grid(1)]
@cuda.jit
def count(a):
    cuda.atomic.add(a, 0, 1)
@cuda.jit
def every_other(a, first):
    a[2 * cuda.grid(1) + first] = 2
a, b, c = (cuda.to_device(np.zeros(8)) for _ in range(3))
s, t, e = cuda.stream(), cuda.stream(), cuda.event()
pinned, mapped, managed = cuda.pinned_array(8), cuda.mapped_array(8), cuda.managed_array(8)
pinned[:] = mapped[:] = managed[:] = 0
host = np.zeros(8)
cuda.synchronize()
"""
APART = """
from cuda.bindings import driver
_, handle = driver.cuStreamCreate(driver.CUstream_flags.CU_STREAM_NON_BLOCKING)
n = cuda.external_stream(int(handle))
"""
CORE = "from cuda.core import Device, StreamOptions\nDevice().set_current()\n"
ON_A_THREAD = "w = threading.Thread(target=f); w.start(); w.join()"

CORRECT = {
    "one stream": "put[1, 8, s](a); move[1, 8, s](a, b)",
    "two readers": "move[1, 8, s](a, b); move[1, 8, t](a, c)",
    "two halves": "put[1, 4, s](a[:4]); put[1, 4, t](a[4:])",
    "interleaved items": "every_other[1, 4, s](a, 0); every_other[1, 4, t](a, 1)",
    "strided views": "put[1, 4, s](a[::2]); a[1::2].setitem(slice(None), 3, t)",
    "atomics in both": "count[1, 8, s](a); count[1, 8, t](a)",
    "an event": "put[1, 8, s](a); e.record(s); e.wait(t); put[1, 8, t](a)",
    "a chain of events": "put[1, 8, s](a); e.record(s); u = cuda.stream(); e.wait(u); "
    "e.record(u); e.wait(t); put[1, 8, t](a)",
    "the host waits for an event": "put[1, 8, s](a); e.record(s); e.synchronize(); put[1, 8, t](a)",
    "polling": "put[1, 8, s](managed); e.record(s)\nwhile not e.query(): pass\nmanaged[0]",
    "a stream is waited for": "put[1, 8, s](a); s.synchronize(); put[1, 8, t](a)",
    "the context is": "put[1, 8, s](a); cuda.current_context().synchronize(); put[1, 8, t](a)",
    "auto_synchronize": "with s.auto_synchronize(): put[1, 8, s](mapped)\nmapped.sum()",
    "the default stream waits": "put[1, 8, s](a); put[1, 8](a); put[1, 8, t](a); a.copy_to_host()",
    "the default stream lies between": "put[1, 8, s](a); put[1, 8](b); put[1, 8, t](a)",
    "so does its event": "put[1, 8, s](a); e.record(); put[1, 8, t](a)",
    "per-thread and legacy": "put[1, 8, cuda.per_thread_default_stream()](a); put[1, 8](a)",
    "per-thread twice": "for _ in 'ab': put[1, 8, cuda.per_thread_default_stream()](a)",
    "a stream by its handle": "put[1, 8, s](a); put[1, 8, cuda.external_stream(int(s))](a)",
    "a pageable source is staged": "a.copy_to_device(host, s); host[:] = 1",
    "a pageable target blocks": "put[1, 8, s](a); a.copy_to_host(stream=s); put[1, 8, t](a)",
    "a plain copy blocks": "put[1, 8, s](mapped); a.copy_to_host(); mapped[0]",
    "a plain pinned copy": "a.copy_to_device(pinned); pinned[:] = 1; a.copy_to_host(pinned); "
    "pinned[0]",
    "a host argument blocks": "move[1, 8](host, mapped); mapped[0]",
    "a debug kernel blocks": "cuda.jit(debug=True, opt=False)(put.py_func)[1, 8](mapped); "
    "mapped[0]",
    "an array keeps its stream": APART + "d = cuda.to_device(host, n); put[1, 8, n](d); "
    "d[2:].copy_to_host(); d[0] = 1; d[0]",
    "a queued source is read": "a.copy_to_device(pinned, s); pinned.sum()",
    "there and back": "a.copy_to_device(pinned, s); put[1, 8, s](a); a.copy_to_host(pinned, s); "
    "s.synchronize(); assert pinned.all()",
    "double buffering": "a[:4].copy_to_device(pinned[:4], s); pinned[4:] = 1; pinned[[5, 6]] = 2; "
    "s.synchronize()",
    "the host uses the other half": "put[1, 4](managed); managed[4:] += 1; "
    "np.array(managed[4:]); managed[-1]; managed[np.arange(8) > 3]; cuda.synchronize()",
    "views and shapes read nothing": "put[1, 8](mapped); mapped[2:].reshape(2, 3).T; len(mapped); "
    "np.zeros_like(mapped); np.asarray(mapped); np.split(mapped, 2); np.ravel(mapped)",
    "a copy is the host's own": "mine = mapped.copy(); put[1, 8](mapped); mine[:] = mine.sum()",
    "a callback": "put[1, 8, s](mapped); s.add_callback(lambda *_: mapped.sum())",
    "a future": "import asyncio\nasync def f():\n put[1, 8, s](mapped); await s.async_done(); "
    "mapped[0]\nasyncio.run(f())",
    "reduce in the stream": APART + "put[1, 8, n](a); "
    "cuda.reduce(lambda x, y: x + y)(a, res=b, stream=n); b.copy_to_host(stream=n)",
    "non-blocking, with an event": APART + "put[1, 8, n](a); e.record(n); e.wait(); put[1, 8](a)",
    "a blocking stream of cuda.core": CORE
    + "n = Device().create_stream(options=StreamOptions(nonblocking=False))\n"
    "put[1, 8, n](a); put[1, 8](a)",
    "cuda.core waits": CORE + "n, m = Device().create_stream(), Device().create_stream()\n"
    "put[1, 8, n](a); m.wait(n); put[1, 8, m](a); m.sync(); put[1, 8](a)",
    "a registered array": "with cuda.pinned(host):\n a.copy_to_device(host, s); s.synchronize(); "
    "host[:] = 1",
    "a mapped array of the program's": "odd = np.zeros(3, np.int16)\nwith cuda.mapped(odd) as d:\n"
    " put[1, 3](d); cuda.synchronize(); assert odd.all()",
    "numba still compiles np.array": "import numba\nf = numba.njit(lambda: np.array([1, 2]).sum())"
    "\nassert f() == 3",
}
FAULTY = {
    "two writers": "put[1, 8, s](a)  # <\nput[1, 8, t](a)  # !",
    "write, then read": "put[1, 8, s](a)  # <\nmove[1, 8, t](a, b)  # !",
    "read, then write": "move[1, 8, s](a, b)  # <\nput[1, 8, t](a)  # !",
    "one item in common": "put[1, 5, s](a[:5])  # <\nput[1, 4, t](a[4:])  # !",
    "an atomic and a store": "count[1, 8, s](a)  # <\nput[1, 8, t](a)  # !",
    "an event too soon": "e.record(s)\nput[1, 8, s](a)  # <\ne.wait(t)\nput[1, 8, t](a)  # !",
    "a wait too soon": "put[1, 8, s](a)  # <\ne.wait(t); e.record(s)\nput[1, 8, t](a)  # !",
    "the wrong stream": "put[1, 8, s](a)  # <\nt.synchronize()\nput[1, 8, t](a)  # !",
    "a download": "put[1, 8, s](a)  # <\na.copy_to_host(stream=t)  # !",
    "an upload": "d = cuda.to_device(pinned, s)  # <\nmove[1, 8, t](d, b)  # !",
    "a copy on the device": "b.copy_to_device(a, s)  # <\nput[1, 8, t](a)  # !",
    "an array's own stream": "d = cuda.device_array(8, stream=s)\nput[1, 8, t](d)  # <\nd[0]  # !",
    "forall": "count.forall(8, stream=s)(a)  # <\nput[1, 8, t](a)  # !",
    "two threads' own streams": "f = lambda: put[1, 8, cuda.per_thread_default_stream()](a)  # !\n"
    f"for _ in 'ab': {ON_A_THREAD}",
    "non-blocking, then default": APART + "put[1, 8, n](a)  # <\nmove[1, 8](a, b)  # !",
    "default, then non-blocking": APART + "put[1, 8](a)  # <\nmove[1, 8, n](a, b)  # !",
    "non-blocking, then a plain copy": APART + "put[1, 8, n](a)  # <\na.copy_to_host()  # !",
    "a staged upload": APART + "d = cuda.to_device(host)  # <\nput[1, 8, n](d)  # !",
    "cuda.core": CORE + "put[1, 8, Device().create_stream()](a)  # <\nput[1, 8](a)  # !",
    "the runtime": "from cuda.bindings import runtime as r\n"
    "n = cuda.external_stream(int(r.cudaStreamCreateWithFlags(r.cudaStreamNonBlocking)[1]))\n"
    "put[1, 8, n](a)  # <\nput[1, 8](a)  # !",
    "numba's driver": "from numba.cuda.cudadrv.driver import driver\n"
    "n = cuda.external_stream(int(driver.cuStreamCreate(1)))\n"
    "put[1, 8, n](a)  # <\nput[1, 8](a)  # !",
    "a pinned source is refilled": "a.copy_to_device(pinned, s)  # <\npinned[3] = 1  # !\n"
    "s.synchronize()",
    "a pinned target is read": "a.copy_to_host(pinned, s)  # <\npinned.sum()  # !",
    "a pinned argument": "put[1, 8, s](pinned)  # <\npinned[0]  # !",
    "a kernel's input is changed": "move[1, 8](managed, a)  # <\nmanaged.fill(2)  # !",
    "a copy on the device does not block": "put[1, 8](mapped)  # <\na.copy_to_device(b)\n"
    "mapped[0]  # !",
    "a registered array is refilled": "with cuda.pinned(host):\n a.copy_to_device(host, s)  # <\n"
    " host[:] = 1  # !\n s.synchronize()",
    "a store through a raw buffer": "a.copy_to_device(pinned, s)  # <\n"
    "memoryview(pinned)[0] = 1.0  # !\ncuda.synchronize()",
    "a store by compiled code": "import ctypes; at = pinned.ctypes.data\n"
    "a.copy_to_device(pinned, s)  # <\nctypes.memset(at, 1, 8)\ncuda.synchronize()  # !",
}
READS = [
    *("x[0]", "x[[1, 2]]", "list(x)", "x + 1", "x.max()", "x.copy()", "x.tolist()", "str(x)"),
    *("np.array(x)", "np.asarray(x, np.float32)", "np.allclose(x, 1)", "np.concatenate([x, x])"),
    *("np.asarray(x)[0]", "x.reshape(2, 4)[1, 1]", "np.copyto(host, x)", "x.astype(int)"),
    "np.testing.assert_array_equal(x, 1)",
]
FAULTY |= {
    f"{read} of {name}": f"x = {name}; put[1, 8](x)  # <\n{read}  # !"
    for read, name in zip(READS, ["mapped", "managed"] * len(READS), strict=False)
}

# Queries, callbacks and the host's threads.
FILL = "put[1, 8, s](mapped); e.record(s)  # <\n"
WAITER = "def f():\n s.synchronize(); {}\nw = threading.Thread(target=f); w.start()\n"
POOL = "from concurrent.futures import ThreadPoolExecutor\n"
QUERY = "from cuda.bindings import driver\n"
TOLD = {
    "a join": ("", "pass", "w.join()"),
    "is_alive": ("", "pass", "while w.is_alive(): pass"),
    "an event": ("x = threading.Event()", "x.set()", "x.wait()"),
    "is_set": ("x = threading.Event()", "x.set()", "while not x.is_set(): pass"),
    "a lock": ("x = threading.Lock(); x.acquire()", "x.release()", "x.acquire()"),
    "a semaphore": ("x = threading.Semaphore(0)", "x.release()", "x.acquire()"),
    "a barrier": ("x = threading.Barrier(2)", "x.wait()", "x.wait()"),
    "a queue": ("import queue; x = queue.Queue()", "x.put(1)", "x.get()"),
    "a simple queue": ("import queue; x = queue.SimpleQueue()", "x.put(1)", "x.get()"),
    "a condition": (
        "x, done = threading.Condition(), []",
        "x.acquire(); done.append(1); x.notify(); x.release()",
        "with x: x.wait_for(lambda: done)",
    ),
}
CORRECT |= {
    f"told by {name}": f"{make}\n{FILL}{WAITER.format(tell)}{hear}\nmapped[0]; put[1, 8, t](mapped)"
    for name, (make, tell, hear) in TOLD.items()
}
CORRECT |= {
    "a thread starts with what is known": FILL + f"s.synchronize(); f = mapped.sum; {ON_A_THREAD}",
    "a pool's result": POOL
    + FILL
    + "ThreadPoolExecutor().submit(s.synchronize).result(); mapped[0]",
    "a pool's task": POOL + "p = ThreadPoolExecutor(1); p.submit(int).result()\n"
    f"{FILL}s.synchronize(); p.submit(mapped.sum).result()",
    "multiprocessing's pool of threads": "from multiprocessing.pool import ThreadPool\n"
    f"{FILL}with ThreadPool(2) as p: p.map(lambda x: x.synchronize(), [s, t])\nmapped[0]",
    "asyncio's thread": "import asyncio\n"
    f"{FILL}asyncio.run(asyncio.to_thread(s.synchronize)); mapped[0]",
    "a callback sets an event": FILL
    + "x = threading.Event(); s.add_callback(lambda *_: x.set()); x.wait(); mapped[0]",
    "a callback wakes the loop": "import asyncio\nasync def f():\n"
    " loop = asyncio.get_running_loop(); x = loop.create_future(); put[1, 8, s](mapped)\n"
    " s.add_callback(lambda *_: loop.call_soon_threadsafe(x.set_result, 0)); await x; mapped[0]\n"
    "asyncio.run(f())",
    **{
        f"futures, by {way}": f"import asyncio\nasync def f():\n {FILL}"
        f" x = s.async_done(); await asyncio.{way}; mapped[0]\nasyncio.run(f())"
        for way in ("gather(x)", "wait([x])", "wait_for(x, 9)")
    },
    "a query that is heeded": FILL + "if not e.query(): e.synchronize()\nmapped[0]",
    "a query guards the read": FILL + "if e.query(): mapped[0]",
    "a query after a wait": FILL + "s.synchronize(); assert e.query() is True",
    "polling a stream": QUERY + FILL + "while driver.cuStreamQuery(int(s))[0]: pass\nmapped[0]",
    "timing": "f = cuda.event(); f.record(s)\n" + FILL + "e.synchronize(); f.elapsed_time(e)",
}
FAULTY |= {
    "a query": FILL + "e.query()\nmapped[0]  # !",
    "two queries": FILL + "e.query()\ne.query()\nmapped[0]  # !",
    "a query of a stream": QUERY + FILL + "driver.cuStreamQuery(int(s))\nmapped[0]  # !",
    "a query, then another stream": FILL + "e.query()\nput[1, 8, t](mapped)  # !",
    "polling the wrong event": "f = cuda.event(); f.record(s)\n"
    f"{FILL}while not f.query(): pass\nmapped[0]  # !",
    "a callback is no wait": FILL + "s.add_callback(lambda *_: None)\nmapped[0]  # !",
    "a callback of another stream": FILL + "t.add_callback(lambda *_: mapped[0])  # !",
    "a future is not awaited": f"import asyncio\nasync def f():\n {FILL}"
    " s.async_done(); await asyncio.sleep(0.001); mapped[0]  # !\nasyncio.run(f())",
    "a future is made too soon": f"import asyncio\nasync def f():\n x = s.async_done()\n {FILL}"
    " await x; mapped[0]  # !\nasyncio.run(f())",
    "a thread of a check within a check": "from casebook.checker import cpu\n"
    "inner = 'import threading; w = threading.Thread(target=int); w.start(); w.join()'\n"
    f"assert not cpu.run('inner.py', source=inner).unseen\n{FILL}mapped[0]  # !",
    "only another thread waits": FILL
    + WAITER.format("pass")
    + "import time; time.sleep(0.02)\nmapped[0]  # !",
    "word comes too soon": "x = threading.Event(); x.set()\n"
    f"{FILL}{WAITER.format('pass')}x.wait()\nmapped[0]  # !",
    "a thread reads": FILL + f"def f(): host[:] = mapped  # !\n{ON_A_THREAD}",
}

# What no array sees for itself. `x` is a plain array over memory that a kernel is writing.
PLAIN = "x = np.zeros(8)\nwith cuda.mapped(x) as d:\n put[1, {}, s](d)  # <\n {}\n s.synchronize()"
PLAIN_READS = [
    *("x[0]", "x[[1, 2]]", "list(x)", "x + 1", "-x", "x > 0", "x.max()", "x.copy()", "f'{x}'"),
    *("np.array(x)", "np.allclose(host, x)", "np.concatenate([x, x])", "np.sqrt(x)", "bytes(x)"),
    *("x.reshape(2, 4)[0, 1]", "host[:] = x", "host[:2] = x[2:4]", "host += x", "x[1] = 2"),
    *("x += 1", "x.fill(0)", "np.add(host, 1, out=x)", "[v for v in x]", "x[:4].sum()"),
]
HIDDEN_READS = [
    *("host[:] = mapped", "host[...] = mapped[::-1]", "host[:4] = mapped.reshape(2, 4)[1]"),
    *("memoryview(mapped)[0]", "bytes(mapped)", "mapped.data.tobytes()", "mapped.flat[0]"),
    *("np.frombuffer(mapped)[0]", "mapped.view(np.ndarray).sum()", "np.take(mapped, [1])"),
    *("np.where(host == 0, mapped, 0)", "np.copyto(host, mapped, where=host == 0)"),
    *("np.add(mapped, 1, where=host == 0, out=host)", "np.putmask(mapped, host == 0, 1)"),
    "import io; f = io.BytesIO(); f.write(mapped)",
    "import hashlib; hashlib.md5(mapped)",
    "box = {'k': [mapped]}; host[:] = box['k'][0]",
    "import types; box = types.SimpleNamespace(x=mapped); host[:] = box.x",
    "host[:] = (lambda: mapped)()",
]
FAULTY |= {f"plain: {read}": PLAIN.format(4, f"{read}  # !") for read in PLAIN_READS}
FAULTY |= {read: f"{FILL}{read}  # !" for read in HIDDEN_READS}
FAULTY |= {
    "a registered target is read": "with cuda.pinned(host):\n a.copy_to_host(host, s)  # <\n"
    " host.sum()  # !",
    "the last of many": FILL + "for x in [host] * 300 + [mapped]: host[:] = x  # !",
    "a name is given on the spot": FILL + "x = host\nx = mapped; host[:] = x  # !",
    "a statement of several lines": FILL + "host[  # !\n:] = (\n mapped\n)",
    "a function copies": FILL + "def f(p, q):\n p[:] = q  # !\nf(host, mapped)",
    "a record's field": "x = cuda.mapped_array(2, [('p', 'i4'), ('q', 'i4')]); x[:] = (0, 0)\n"
    "@cuda.jit\ndef k(x): x[0].p = 1\nk[1, 1](x)  # <\nx[0]['q'], x[1]['p']\nx[0]['p']  # !",
}
CORRECT |= {f"after a wait: {read}": f"{FILL}s.synchronize(); {read}" for read in HIDDEN_READS}
CORRECT |= {
    f"plain: {use}": PLAIN.format(4, use)
    for use in (
        "x[4]; x[4:].sum(); x[[5, 6]]; host[:4] = x[4:]; x[-1] = 2; x[4:] += 1; n = 2; x[2 * n]",
        "len(x); x.shape; x.nbytes; x is None; y = x[:4]; x.reshape(2, 4).T; np.zeros_like(x)",
        "kept = [x]; kept.append(x); kept[0] = x; {}.setdefault(0, x); isinstance(x, list)",
        "np.asarray(x); memoryview(x); np.split(x, 2); (lambda y: y)(x); zip([x], [x])",
        "np.allclose(x, s.synchronize() or 0)",
        "a.copy_to_device(x, s); put[1, 8, s](x)",
        "host[:] = np.random.rand(8); host[0] = {0: 1}.get(0); host[:] = np.ones(8) * 2",
    )
}
CORRECT |= {
    "a pipeline with two buffers": """
        import queue, time
        class Slot:
            def __init__(self, staged): self.staged, self.stream = staged, cuda.stream()
        slots, results = [Slot(cuda.pinned_array(8)) for _ in 'ab'], np.zeros((6, 8))
        for n in range(8):
            slot = slots[n % 2]
            slot.stream.synchronize()
            if n >= 2:
                results[n - 2] = slot.staged
            slot.staged[:] = np.arange(8) + n
            d = cuda.to_device(slot.staged, slot.stream)
            count[1, 1, slot.stream](d)
            d.copy_to_host(slot.staged, slot.stream)
            queue.Queue().put(slot.staged); Slot(slot.staged); time.time()
        assert results[5, 0] == 6
    """,
    "other arrays come from anywhere": FILL + "todo = [np.ones(8)] * 2; host[:] = todo.pop(); "
    "host[:] = next(iter(todo)); host[:] = np.ones((2, 8))[np.argmax(host)]; todo[:] = mapped, 0",
    "tracing changes no variable": FILL
    + "v = 9; assert [v + host[v] for v in range(2)] == [0, 1]; "
    "assert v == 9\nclass C: x = [n * 2 for n in (1, 2)]\nassert C.x == [2, 4]",
    "the rest is picked": "put[1, 4](mapped); late = np.arange(8) > 3; host[4:] = mapped[4:]; "
    "np.take(mapped, [5]); np.where(late, mapped, 0); np.putmask(mapped, late, 1); "
    "np.add(mapped, 1, where=late, out=host); memoryview(mapped)[7]",
}
FAULTY |= {
    f"plain: {read}": PLAIN.format(4, f"import copy, math, pickle; {read}  # !")
    for read in (
        *("list(map(float, x))", "[v for _, v in enumerate(x)]", "[].extend(x)", "math.fsum(x)"),
        *("pickle.dumps(x)", "copy.deepcopy(x)", "repr({'k': x})", "'{}'.format(x)"),
        *("np.array([[0] * 8, x])", "y = x[:1]; z = 1 if y else 2", "y = x[:1]; z = not y"),
        *("[*x]", "sorted(x)", "max(x)", "both = [x]; f'{both}'", "host + [x]"),
        *("np.array(list(x.reshape(2, 4)))", "box = {'k': x}; np.stack(list(box.values()))"),
    )
}
CORRECT |= {
    f"plain: {use}": PLAIN.format(4, use)
    for use in (
        "rows = x.reshape(2, 4); low, high = rows; [r for r in rows]; list(zip(rows, 'ab'))",
        "both = [x, x]; list(both); tuple(both); sorted(both, key=len); [].extend(both)",
        "list(map(len, [x])); list(map(lambda y: y.size, [x])); list({'k': x}); dict({'k': x})",
        "import copy; box = {'k': x}; copy.copy(box); max(box); max([x], key=len); [x] + [x]",
        "np.array([y.size for y in [x]]); np.array([v for v in x[4:]])",
        "np.array([x[n] for n in (5, 6)])",
        "ring = [1, x]; ring.append(ring); len(ring); y = x[7:]; z = 1 if y else x is None",
        "import collections, queue; collections.deque([x]).append(x); queue.Queue().put(x)",
    )
}
LIBC = "import ctypes; libc = ctypes.CDLL(None); libc.strlen.argtypes = [ctypes.c_void_p]\n"
KEPT = LIBC + "libc.strtok(ctypes.c_void_p(mapped.ctypes.data), b' ')\n"
CORRECT |= {
    "C code that was given no address": LIBC + FILL + "libc.getpid()",
    "C code after a wait": KEPT + FILL + "s.synchronize(); libc.getpid()",
    **{
        f"C code that is given the other buffer by {address}": f"{KEPT}{FILL}libc.strlen({address})"
        for address in (
            *("pinned.ctypes.data", "pinned.ctypes", "ctypes.c_void_p(pinned.ctypes.data)"),
            "pinned.ctypes.data_as(ctypes.c_void_p)",
        )
    },
}
UNDECIDED = {
    "an address that C code has kept": KEPT + FILL + "libc.strtok(None, b' ')  # ?",
    **{
        f"C code that is given {address}": f"{LIBC}{FILL}libc.strlen({address})  # ?"
        for address in ("mapped.ctypes", "mapped.ctypes.data_as(ctypes.c_void_p)")
    },
    **{
        f"plain: {read}": PLAIN.format(4, f"import statistics; {read}  # ?")
        for read in (
            *("list(zip(x, 'ab'))", "statistics.fmean(x)", "list(map(np.sum, [x]))"),
            *("sorted([x], key=np.sum)", "np.stack([row for row in x.reshape(2, 4)])"),
            "todo = [x]; np.sum(todo.pop())",
        )
    },
    "compiled code": FILL + "import numba; numba.njit(lambda x: x[0])(mapped)  # ?",
    "an address": "import ctypes\n" + FILL + "ctypes.string_at(mapped.ctypes.data, 8)  # ?",
    "an array of ctypes": "x = np.ctypeslib.as_ctypes(mapped)\n" + FILL + "x[0]  # ?",
    "an object made on the spot": FILL + "import io; io.BytesIO().write(mapped)  # ?",
    "a part of a buffer": FILL + "import struct; struct.unpack_from('d', mapped)  # ?",
    "an array from nowhere": FILL + "todo = [mapped]; host[:] = todo.pop()  # ?",
    "a plain flag": f"done = []\n{FILL}{WAITER.format('done.append(1)')}"
    "while not done: pass\nmapped[0]  # ?",
    "a stream from elsewhere": "put[1, 8](a)\nput[1, 8, cuda.external_stream(4096)](a)  # ?",
}


def checked(body, **options):
    source = START + textwrap.dedent(body)
    run = cpu.run("program.py", source=source, trace=False, **options)
    assert run.ending == "finished", run.error
    return run, source.split("\n")


@pytest.mark.parametrize("name", CORRECT)
def test_ordered_or_disjoint_work_is_clean(name, no_event_loop):
    run, _ = checked(CORRECT[name])
    assert (run.findings, run.unseen) == ((), ())


@pytest.mark.parametrize("name", [name for name in CORRECT if "query" in CORRECT[name].lower()])
def test_it_is_clean_when_every_query_finds_the_work_done(name):
    assert checked(CORRECT[name], queries="done")[0].clean


@pytest.mark.parametrize("name", FAULTY)
def test_a_race_names_both_lines(name, no_event_loop):
    run, lines = checked(FAULTY[name])
    (found,) = run.findings
    assert (found.kind, found.severity) == ("stream-race", "error")
    assert lines[found.line - 1].endswith("# !")
    earlier = next((n for n, line in enumerate(lines, 1) if line.endswith("# <")), found.line)
    assert earlier in found.lines and f"queued on line {earlier}," in found.message


@pytest.mark.parametrize("name", UNDECIDED)
def test_what_cannot_be_seen_is_not_checked(name):
    run, lines = checked(UNDECIDED[name])
    (line,) = (n for n, text in enumerate(lines, 1) if text.endswith("# ?"))
    assert not run.findings and not run.clean
    assert [reason.split(": ")[0] for reason in run.unseen] == [f"program.py:{line}"]


def test_two_threads_may_parse_the_program_at_once():
    class Litter:
        def __init__(self):
            self.cycle = self

        def __del__(self):
            time.sleep(0.001)  # lets the other thread in

    def parse(depth):
        if depth:
            return parse(depth - 1)
        Litter()
        return len(syntax.parse("x = [1, 2, 3]\n" * 300).body)

    with ThreadPoolExecutor(2) as pool:
        assert set(pool.map(parse, range(20))) == {300}
    assert gc.isenabled()


@pytest.mark.parametrize(("wait", "severity"), [("", "error"), ("s.synchronize()", "warning")])
def test_an_events_time_needs_a_wait(wait, severity):
    body = f"f = cuda.event(); f.record(s); put[1, 8, s](a); {wait}\ne.record(s)\nf.elapsed_time(e)"
    run, lines = checked(body)
    assert [(f.kind, f.severity, f.line) for f in run.findings] == [
        ("stream-race", severity, len(lines))
    ]


def test_a_trace_function_and_the_locks_are_put_back():
    def mine(*_):
        return None

    before = sys.gettrace(), threading.Lock, threading.RLock, dict(vars(threading.Thread))
    sys.settrace(mine)
    try:
        checked(
            "import sys; put[1, 8](mapped); assert sys.gettrace().__class__.__name__ == '_Tracer'"
        )
        assert sys.gettrace() is mine
    finally:
        sys.settrace(before[0])
    assert (threading.Lock, threading.RLock, vars(threading.Thread)) == before[1:]


def test_numpy_and_the_modules_are_left_as_they_were():
    before = np.array, np.asarray, sys.modules.get("cuda"), sys.meta_path[:]
    checked(APART)
    assert np.array is before[0] and np.asarray is before[1]
    assert (sys.modules.get("cuda"), sys.meta_path) == before[2:]


def test_the_rest_of_the_bindings_is_not_modelled():
    run = cpu.run("program.py", source="from cuda.bindings import driver\ndriver.cuMemAlloc(8)")
    assert run.ending == "unsupported" and "cuMemAlloc" in run.error


def test_a_program_may_have_its_own_module_named_cuda(tmp_path):
    (tmp_path / "cuda.py").write_text("MINE = 1")
    (tmp_path / "program.py").write_text("import cuda\nassert cuda.MINE")
    assert cpu.run(tmp_path / "program.py").ending == "finished"


def test_the_default_stream_alone_keeps_no_record(check, monkeypatch):
    from casebook.checker.checks.streams import StreamRaces

    monkeypatch.setattr(StreamRaces, "_judge", lambda *_: pytest.fail("it was followed"))
    check("b[i] = a[i]", after="b.copy_to_host(); k[1, 64](np.ones(64, np.int32), b); b[0] = b[1]")


def test_the_checkers_own_reading_of_outputs_is_no_race():
    source = START + "def main():\n    put[1, 8](mapped)\n    return {'mapped': mapped}"
    run = cpu.run("program.py", {}, source=source, trace=False)
    assert run.clean and type(run.outputs["mapped"]) is np.ndarray and run.outputs["mapped"].all()
