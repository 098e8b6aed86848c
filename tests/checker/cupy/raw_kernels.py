"""Correct uses of RawKernel and RawModule. `raw_kernels.out` is its output on a GPU."""

import cupy as cp
import numpy as np
from numba import cuda

SOURCE = r"""
struct Affine { double scale; int shift; };
__constant__ float weights[4];
__device__ int calls = 5;

template <class T, int K> __global__ void times(T* x, unsigned n) {
  if (threadIdx.x < n) x[threadIdx.x] *= K;
}
extern "C" {
__global__ void weigh(const float4* __restrict__ x, float* out) {
  float4 v = x[threadIdx.x];
  out[threadIdx.x] = v.x * weights[0] + v.y * weights[1] + v.z * weights[2] + v.w * weights[3];
  atomicAdd(&calls, BUMP);
}
__global__ void affine(Affine a, float2 by, double* x) {
  x[threadIdx.x] = a.scale * x[threadIdx.x] + a.shift + by.x * by.y;
}
__global__ void reverse(int* x, int n, int last) {
  extern __shared__ int tile[];
  tile[last - threadIdx.x] = x[threadIdx.x];
  __syncthreads();
  x[threadIdx.x] = tile[last - (n - 1 - threadIdx.x)];
}
__global__ void column(const float* x, long long stride, float* out) {
  out[threadIdx.x] = x[threadIdx.x * stride];
}
__global__ void above(const float* inner, int pitch, float* out) {
  out[threadIdx.y * blockDim.x + threadIdx.x] = inner[((int)threadIdx.y - 1) * pitch + (int)threadIdx.x];
}
__global__ void gather(const float* const* rows, float* out, float* optional) {
  out[threadIdx.x] = rows[threadIdx.x][1] + (optional ? 1 : 0);
}
__global__ void count(int* n) { atomicAdd(n, 1); }
}
"""  # noqa: E501
names = ["times<float, 3>", "times<long long, 2>"]
module = cp.RawModule(code=SOURCE, options=("-DBUMP=2",), name_expressions=names)
kernel = module.get_function


def show(label, *arrays):
    print(label, *(cp.asnumpy(each).tolist() for each in arrays))


x, k = cp.asarray(np.arange(8, dtype=np.float32)), cp.asarray([1, 2, 3])
kernel(names[0])((1,), (32,), (x, 8))
kernel(names[1])((1,), (32,), (k, np.int32(3)))
show("templates", x, k)

cp.ndarray(4, cp.float32, module.get_global("weights")).set(np.float32([1, 2, 3, 4]))
out = cp.empty(2, cp.float32)
kernel("weigh")((1,), (2,), (x, out))
show("globals", out, cp.ndarray(1, cp.int32, module.get_global("calls")))

affine = np.array([(0.5, 3)], np.dtype([("scale", "f8"), ("shift", "i4")], align=True))
d = cp.asarray([2.0, 4.0])
kernel("affine")((1,), (2,), (affine, np.complex64(2 + 5j), d))
show("by value", d)

reverse, i = kernel("reverse"), cp.asarray(np.arange(4, dtype=np.int32))
print("attributes", reverse.max_dynamic_shared_size_bytes, reverse.shared_size_bytes)
reverse.max_dynamic_shared_size_bytes = 80_000
reverse((1,), (4,), (i, 4, 19_999), shared_mem=80_000)
show("shared", i)

m, out = cp.asarray(np.arange(16, dtype=np.float32).reshape(4, 4)), cp.empty(4, cp.float32)
kernel("column")((1,), (4,), (m[:, 2], 4, out))
show("with its stride", out)
kernel("column")((1,), (4,), (m[::-1, 0], -4, out))
show("backwards", out)
kernel("column")((1,), (4,), (m.T, 1, out))
show("in Fortran's order", out)
kernel("above")((1,), (2, 2), (m[1:-1, 1:-1], 4, out))
show("with a border", out)

rows = cp.asarray(np.array([row.data.ptr for row in m], np.uint64))
kernel("gather")((1,), (4,), (rows, out.data, None))
show("pointers", out)
kernel("column")((1,), (4,), (m.data.ptr + 4, 2, out))
show("an address", out)

n = cp.zeros(1, cp.int32)
kernel("count")((0,), (3,), (n,))
show("a grid of 0", n)

side = cp.cuda.Stream(non_blocking=True)
side.wait_event(cp.cuda.get_current_stream().record())
kernel("count")((2, 2), (2, 1, 2), (n,), stream=side)
show("a stream", n.get(stream=side))

rotate = cp.RawKernel(
    """
    #include <cupy/complex.cuh>
    extern "C" __global__ void rotate(complex<float>* z, complex<float> by) {
      z[threadIdx.x] = conj(z[threadIdx.x]) * by + complex<float>(z[threadIdx.x].real(), 0);
    }""",
    "rotate",
)
z = cp.asarray(np.complex64([1 + 2j, 3]))
rotate((1,), (2,), (z, np.complex64(1j)))
show("complex", z)

turn = cp.RawKernel(
    """
    #include <cooperative_groups.h>
    extern "C" __global__ void turn(int* x, int* out) {
      x[blockIdx.x] = 10 * blockIdx.x;
      cooperative_groups::this_grid().sync();
      out[blockIdx.x] = x[(blockIdx.x + 1) % gridDim.x];
    }""",
    "turn",
    enable_cooperative_groups=True,
)
turn((4,), (1,), (cp.empty(4, cp.int32), i))
show("cooperative", i)


@cuda.jit
def double(values):
    values[cuda.grid(1)] *= 2


double[1, 4](m[:, 1])
theirs = cuda.to_device(np.arange(4, dtype=np.float32))
kernel(names[0])((1,), (4,), (cp.asarray(theirs), 4))
kernel(names[0])((1,), (4,), (theirs.__cuda_array_interface__["data"][0], 2))
show(
    "numba",
    m[:, 1] + cp.asarray(theirs),
    theirs.copy_to_host(),
    cuda.as_cuda_array(k).copy_to_host(),
)
