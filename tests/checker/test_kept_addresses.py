"""Code that keeps the address of locked memory. `# ?` marks the line that is not checked."""

import sys

import pytest

from casebook.checker import cpu

START = """
import numpy as np
from numba import cuda
@cuda.jit
def put(a):
    a[cuda.grid(1)] = 1
mapped, other = cuda.mapped_array(8), cuda.mapped_array(8)
mapped[:] = other[:] = 0
"""
LAUNCH = "put[1, 8](mapped)"
LIBRARY = """
import ctypes
class Ring:
    def __init__(self, array=None):
        self._address = array is not None and array.ctypes.data
    def peek(self, *_):
        return self._address and ctypes.c_double.from_address(self._address).value
    first, __getitem__ = property(peek), peek
def log(*_): pass
"""
CFFI = """import cffi; ffi = cffi.FFI()
ffi.cdef("char *strtok(char *, char *); int getpid(); typedef struct { double x; } point;")
libc = ffi.dlopen(None)
"""
CTYPES = "import ctypes; libc = ctypes.CDLL(None)\n"
KEEP = "libc.strtok(ctypes.c_void_p(mapped.ctypes.data), b' ')\n"
THREAD = """thread, gate = ctypes.c_void_p(), ctypes.create_string_buffer(64)
libc.sem_init(gate, 0, 0); libc.pthread_create(ctypes.byref(thread), None, libc.sem_wait, gate)
{}
cuda.synchronize(); libc.sem_post(gate); libc.pthread_join(thread, None)
"""
# What is done first, and what then may read the memory.
KEPT = [
    ("import rings; ring = rings.Ring(mapped)", "ring.peek()"),
    ("from rings import Ring; ring = Ring(array=mapped[2:])", "ring.first"),
    ("import rings; ring = rings.Ring(mapped)", "ring[0]"),
    (CFFI + "libc.strtok(ffi.from_buffer(mapped), b' ')", "libc.strtok(ffi.NULL, b' ')"),
    (CFFI + "p = ffi.from_buffer('double[]', mapped)", "p[0]"),
    (CFFI + "p = ffi.cast('point *', mapped.ctypes.data)", "p.x"),
    (CFFI + "p = ffi.buffer(ffi.from_buffer(mapped))", "p[:8]"),
    (CTYPES + "x = ctypes.c_double.from_buffer(mapped)", "x.value"),
    (CTYPES + "p = mapped.ctypes.data_as(ctypes.POINTER(ctypes.c_double))", "p.contents"),
    (CTYPES + "import helper; helper.keep(libc, mapped)", "libc.strtok(None, b' ')"),
]
CLEAN = [
    *(f"{first}\n{LAUNCH}; cuda.synchronize()\n{then}" for first, then in KEPT),
    *(f"{first}\nput[1, 8](other)\n{then}" for first, then in KEPT[:3] + KEPT[4:9]),
    f"import rings; ring = rings.Ring(np.zeros(8))\n{LAUNCH}\nring.peek(); rings.log('queued')",
    f"import rings; rings.Ring(mapped)\n{LAUNCH}\nrings.Ring(other); print(np.ones(3).sum())",
    f"{CFFI}{LAUNCH}\nlibc.getpid(); ffi.new('int *')[0]",
    CTYPES + THREAD.format(LAUNCH),
    f"{CTYPES}{KEEP}import threading; t = threading.Thread(); t.start(); t.join(); {LAUNCH}",
]
UNDECIDED = [f"{first}\n{LAUNCH}\n{then}  # ?" for first, then in KEPT]
if sys.platform == "linux":
    UNDECIDED.append(CTYPES + KEEP + THREAD.format(f"{LAUNCH}  # ?"))


@pytest.fixture
def checked(tmp_path, monkeypatch):
    (installed := tmp_path / "site-packages").mkdir()
    (installed / "rings.py").write_text(LIBRARY)
    keep = "import ctypes\ndef keep(libc, mapped):\n    " + KEEP
    (tmp_path / "helper.py").write_text(keep)
    monkeypatch.syspath_prepend(installed)

    def run(body):
        (file := tmp_path / "program.py").write_text(START + body)
        result = cpu.run(file, trace=False)
        assert (result.ending, result.findings) == ("finished", ()), result.error
        return [int(reason.split(":")[1]) for reason in result.unseen]

    yield run
    for name in ("rings", "helper"):
        sys.modules.pop(name, None)


@pytest.mark.parametrize("body", CLEAN)
def test_a_program_that_waits_or_gave_no_address_is_clean(checked, body):
    assert checked(body) == []


@pytest.mark.parametrize("body", UNDECIDED)
def test_a_kept_address_is_not_checked_while_work_is_pending(checked, body):
    lines = (START + body).split("\n")
    assert checked(body) == [n for n, line in enumerate(lines, 1) if line.endswith("# ?")]
