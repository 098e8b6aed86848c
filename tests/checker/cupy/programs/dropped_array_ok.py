"""A slow kernel copies its input in a stream of its own, while the host makes the next input."""

import cupy as cp
import numpy as np

N = 32

copy = cp.RawKernel(
    r"""
extern "C" __global__ void copy(const volatile float* x, float* out) {
  for (int turn = 0; turn < 1000; turn++) __nanosleep(1000000);
  out[threadIdx.x] = x[threadIdx.x];
}
""",
    "copy",
)

side = cp.cuda.Stream(non_blocking=True)
want = np.arange(N, dtype=np.float32)
x, out = cp.asarray(want), cp.empty(N, cp.float32)
cp.cuda.Device().synchronize()
copy((1,), (N,), (x, out), stream=side)
following = cp.zeros(N, cp.float32)
side.synchronize()
del x
np.testing.assert_array_equal(out.get(), want)
print("ok")
