"""Apply a gain to a ramp with a RawKernel."""

import cupy as cp
import numpy as np

N, THREADS = 1000, 128

amplify = cp.RawKernel(
    r"""
extern "C" __global__ void amplify(const float* x, float gain, float* out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = gain * x[i];
}
""",
    "amplify",
)

ramp = cp.linspace(0, 1, N)
out = cp.zeros(N, cp.float32)
blocks = (N + THREADS - 1) // THREADS
amplify((blocks,), (THREADS,), (ramp, np.float32(3), out, np.int32(N)))  # FAULT: argument-mismatch
got = cp.asnumpy(out)
want = 3 * np.linspace(0, 1, N)
print("matches numpy:", np.allclose(got, want, rtol=1e-5))
