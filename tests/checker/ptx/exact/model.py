"""Runs the kernels on the checker."""

import numpy as np

from casebook.checker.frontends.ptx.language import CPP
from casebook.checker.frontends.ptx.module import Module
from casebook.checker.runtime.session import Options, Session
from casebook.checker.stops import Site

from .kernels import BLOCK


def results(ptx, kernels):
    """Each kernel's results, and then the Run of them all."""
    session, found = Session(Options(), CPP), []
    module, heap = Module(session, ptx), session.heap
    for kernel in kernels:
        allocations = []
        for array in kernel.arguments():
            allocations.append(allocation := heap.allocate((array.nbytes,), np.dtype(np.uint8)))
            allocation.data[: array.nbytes] = array.ravel().view(np.uint8)
            allocation.written = None
        pointers = [np.int64(heap.pointer_to(each)).tobytes() for each in allocations]
        shape = (kernel.threads // BLOCK, 1, 1), (BLOCK, 1, 1)
        launched = module.kernel(kernel.symbol)
        launched.launch(Site("host", 1), session.timeline.legacy, *shape, 0, pointers)
        found.append(allocation.items().view(np.uint64).reshape(array.shape).copy())
        for each in allocations:
            heap.free(each, Site("host", 1))
    return found, session.as_run("exact")
