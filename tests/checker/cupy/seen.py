"""What a raw kernel sees of each argument. `seen.out` is its output on a GPU.

Each case is a parameter's type, an argument, and the finding that the checker should give.
"""

import sys

import cupy as cp
import numpy as np

CASES = [
    ("int", "7", None),
    ("int", "-7", None),
    ("int", "np.uint32(7)", None),
    ("int", "np.array([7], np.int32)", None),
    ("unsigned", "2**32 - 1", None),
    ("short", "np.int32(-7)", None),
    ("bool", "True", None),
    ("bool", "1", None),
    ("size_t", "7", None),
    ("long long", "2**40", None),
    ("float", "np.float32(1.5)", None),
    ("double", "1.5", None),
    ("int", "2**32 + 7", "error"),
    ("int", "7.0", "error"),
    ("int", "np.float32(7)", "error"),
    ("float", "1.5", "error"),
    ("float", "0.1", "error"),
    ("float", "3", "error"),
    ("float", "np.int32(3)", "error"),
    ("double", "3", "error"),
    ("double", "np.float32(1.5)", "error"),
    ("long long", "np.int32(-7)", "error"),
    ("float", "0.0", "warning"),
    ("double", "0", "warning"),
    ("int", "True", "warning"),
    ("size_t", "np.int32(7)", "warning"),
    ("const float*", "cp.asarray([1.5, 2])", "error"),
    ("const double*", "cp.asarray([1, 2])", "error"),
    ("const float*", "cp.asarray(np.int32([1, 2]))", "error"),
    ("const int*", "cp.asarray([-1, 2])", "error"),
    ("const unsigned*", "cp.asarray(np.float32([1, 2]))", "warning"),
    ("const unsigned*", "cp.asarray(np.int32([-1, 2]))", None),
    ("const float*", "cp.asarray(np.complex64([1 + 2j]))", None),
    ("const char*", "cp.asarray(np.int32([258]))", None),
    ("const unsigned char*", "cp.asarray([False, True])", None),
]
TYPES = list(dict.fromkeys(declared for declared, *_ in CASES))
KERNEL = 'extern "C" __global__ void see{}({} given, double* out) {{ *out = given{}; }}'


def kernels():
    code = "\n".join(KERNEL.format(n, t, "[1]" * ("*" in t)) for n, t in enumerate(TYPES))
    return cp.RawModule(code=code)


def see(module, declared, argument):
    out = cp.zeros(1)
    module.get_function(f"see{TYPES.index(declared)}")(
        (1,), (1,), (eval(argument, {"cp": cp, "np": np}), out)
    )
    print(f"{declared} given {argument} sees {out.get()[0]}")


if __name__ == "__main__":
    module = kernels()
    for declared, argument, _ in [CASES[int(n)] for n in sys.argv[1:]] or CASES:
        see(module, declared, argument)
