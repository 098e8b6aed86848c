"""Kernels in PTX or in C++, launched from Python with no host program."""

import numpy as np
import pytest

from casebook.checker.frontends.ptx.faults import DeviceFault
from casebook.checker.frontends.ptx.language import CPP
from casebook.checker.frontends.ptx.module import Module
from casebook.checker.runtime.session import Options, Session
from casebook.checker.stops import Site, Stop

from ... import compiler


def _launch(text, name, *arguments, grid=1, block=32, shared=0, cooperative=False, **options):
    """Returns the Run. An array is passed as a pointer to a copy, which is then copied back.

    Its masked items, if it has any, are unwritten.
    """
    session, copies, passed, result = Session(Options(**options), CPP), [], [], {}
    for number, given in enumerate(arguments):
        if isinstance(given, np.ndarray):
            allocation = session.heap.allocate((given.nbytes,), np.dtype(np.uint8))
            allocation.name, allocation.written = f"argument{number}", None
            allocation.data[: given.nbytes] = np.asarray(given).ravel().view(np.uint8)
            if np.ma.is_masked(given):
                allocation.written = np.zeros(len(allocation.data), np.uint8)
                allocation.written[: given.nbytes] = ~given.mask.ravel().repeat(given.itemsize)
            copies.append((given, allocation))
            given = np.int64(session.heap.pointer_to(allocation))
        passed.append((np.int32(given) if isinstance(given, int) else given).tobytes())
    shape = [(*np.atleast_1d(each).tolist(), 1, 1)[:3] for each in (grid, block)]
    try:
        kernel = Module(session, text).kernel(name)
        kernel.launch(Site("host", 1), session.timeline.legacy, *shape, shared, passed, cooperative)
    except DeviceFault as fault:
        result = {"ending": "crashed", "error": str(fault)}
    except Stop:
        assert session.stopped
    for given, allocation in copies:
        given[...] = allocation.items().view(given.dtype).reshape(given.shape)
    return session.as_run("by hand", **result)


@pytest.fixture(scope="session")
def launch():
    return _launch


@pytest.fixture(scope="session")
def run_ptx():
    """Runs a kernel's body. %a, %b and so on hold the arguments, and %i the thread's place."""

    def run(body, *arguments, outside="", **options):
        sizes = [8 if isinstance(a, np.ndarray) else getattr(a, "nbytes", 4) for a in arguments]
        named = list(zip("abcdefgh", [f"b{8 * size}" for size in sizes], strict=False))
        text = f"""
            .version 9.0
            .target sm_80
            .address_size 64
            {outside}
            .visible .entry k({", ".join(f".param .{t} {name}" for name, t in named)}) {{
            .reg .pred %p<99>; .reg .b16 %rs<99>; .reg .b32 %r<99>, %i; .reg .b64 %rd<99>;
            .reg .f32 %f<99>; .reg .f64 %fd<99>;
            {"".join(f".reg .{t} %{name}; ld.param.{t} %{name}, [{name}];" for name, t in named)}
            mov.u32 %i, %tid.x;
            {body}
            }}"""
        return _launch(text, "k", *arguments, **options)

    return run


@pytest.fixture(scope="session")
def compiled(nvcc):
    """The PTX of a .cu file. Give its kernels `extern "C"`, so that they keep their names."""

    def compile_(path, *flags):
        target = [] if any(each.startswith("-arch") for each in flags) else ["-arch=compute_80"]
        return compiler.output(nvcc, path, *target, "-lineinfo", "-ptx", *flags).read_text()

    return compile_
