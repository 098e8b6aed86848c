"""The squared length of each point of a cloud whose fourth column is an intensity."""

import cupy as cp
import numpy as np

N, THREADS = 200, 64

norms = cp.RawKernel(
    r"""
extern "C" __global__ void norms(const float* xyz, float* out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  const float* p = xyz + 3 * i;
  out[i] = p[0] * p[0] + p[1] * p[1] + p[2] * p[2];
}
""",
    "norms",
)

cloud = np.random.default_rng(9).uniform(-5, 5, (N, 4)).astype(np.float32)
xyz = cp.ascontiguousarray(cp.asarray(cloud)[:, :3])
out = cp.empty(N, cp.float32)
blocks = (N + THREADS - 1) // THREADS
norms((blocks,), (THREADS,), (xyz, out, np.int32(N)))
got = out.get()
want = (cloud[:, :3] ** 2).sum(axis=1)
np.testing.assert_allclose(got, want, rtol=1e-5)
print("ok")
