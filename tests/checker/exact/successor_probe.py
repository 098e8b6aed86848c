"""probe.py, for numba-cuda-mlir, whose overloads name a registry and whose scalars have no view."""

import numpy as np
from numba_cuda_mlir import cuda
from numba_cuda_mlir.cuda import libdevice
from numba_cuda_mlir.extending import overload, typing_registry

KINDS = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64"


def show(out, x):
    """A value that must be exact."""


def about(out, x):
    """A value that may be a few ulps out. Its kind is negative."""


@cuda.jit(device=True)
def append(out, kind, bits):
    thread = cuda.threadIdx.x
    if thread < len(out):
        count = out[thread, 0]
        out[thread, 0] = count + 1
        out[thread, 2 * count + 1] = kind
        out[thread, 2 * count + 2] = bits


def selector(sign):
    def select(out, x):
        kind = sign * (KINDS.split().index(x.name) + 1)

        def real(out, x):
            append(out, kind, libdevice.double_as_longlong(np.float64(x)))

        def whole(out, x):
            append(out, kind, np.int64(x))

        return real if x.name.startswith("float") else whole

    return select


overload(show, inline="always", typing_registry=typing_registry)(selector(1))
overload(about, inline="always", typing_registry=typing_registry)(selector(-1))
