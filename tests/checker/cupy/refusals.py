"""Which raw kernels CuPy compiles and launches. `refusals.out` is its output on a GPU."""

import sys

import cupy as cp
import numpy as np

PLAIN = 'extern "C" __global__ void k(int* x) { *x = 1; }'
ONCE = "k((1,), (1,), (x,))"
HEADERS = "stdio.h math.h stdint.h cstdint cmath assert.h float.h algorithm cuda_fp16.h"
CASES = {
    **{name: (f"#include <{name}>\n{PLAIN}", ONCE) for name in HEADERS.split()},
    "cuda/std/cstdint": (f"#include <cuda/std/cstdint>\n{PLAIN}", ONCE),
    "mangled": (PLAIN.removeprefix('extern "C"'), ONCE),
    "misnamed": (PLAIN.replace(" k(", " j("), ONCE),
    "no semicolon": (PLAIN.replace(";", ""), ONCE),
    "no __device__": ("int one() { return 1; }\n" + PLAIN.replace("1", "one()"), ONCE),
    "uint32_t": (PLAIN.replace("*x = 1", "*x = uint32_t(1)"), ONCE),
    "INFINITY": (PLAIN.replace("*x = 1", "*x = 1 < INFINITY"), ONCE),
    "C++17": (PLAIN.replace("*x = 1", "if constexpr (__cplusplus == 201703) *x = 1"), ONCE),
    "architecture": (PLAIN.replace("1", "__CUDA_ARCH__"), ONCE),
    "undefined": ("__device__ int one();\n" + PLAIN.replace("1", "one()"), ONCE),
    "64 KB": (PLAIN.replace("*x = 1", "volatile __shared__ int s[16384]; s[*x] = 1"), ONCE),
    "a grid of int": (PLAIN, "k(1, (1,), (x,))"),
    "a grid of list": (PLAIN, "k([1], (1,), (x,))"),
    "a grid of float": (PLAIN, "k((2.0,), (1,), (x,))"),
    "a grid of numpy's float": (PLAIN, "k((np.ceil(1.5),), (1,), (x,))"),
    "a grid of numpy's int": (PLAIN, "k((np.int64(1),), (1,), (x,))"),
    "a grid of a 0-d array": (PLAIN, "k((cp.array(2),), (1,), (x,))"),
    "a negative grid": (PLAIN, "k((-1,), (0,), (x,))"),
    "four axes": (PLAIN, "k((1, 1, 1, 2), (1,), (x,))"),
    "a large block": (PLAIN, "k((1,), (2048,), (x,))"),
    "no opt-in": (PLAIN, "k((1,), (1,), (x,), shared_mem=50_000)"),
    "keywords": (PLAIN, "k(grid=(1,), block=(1,), args=[x])"),
    "one too many": (PLAIN, "k((1,), (1,), (x, 1))"),
    "numpy's array": (PLAIN, "k((1,), (1,), (np.zeros(2, np.int32),))"),
    "numba's array": (PLAIN, "from numba import cuda; k((1,), (1,), (cuda.as_cuda_array(x),))"),
    "a list": (PLAIN, "k((1,), (1,), ([1],))"),
}


def attempt(name):
    code, launch = CASES[name]
    x = cp.zeros(1, cp.int32)
    exec(launch, {"k": cp.RawKernel(code, "k"), "x": x, "np": np, "cp": cp})
    return x.get()[0]


if __name__ == "__main__":
    for name in sys.argv[1:] or CASES:
        try:
            print(f"{name}: {attempt(name)}")
        except Exception as error:
            print(f"{name}: raises {type(error).__name__}")
