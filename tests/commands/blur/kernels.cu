#include "index.cuh"
namespace img {
template <class T, int K> __global__ void blur(const T* in, T* out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = own_and_next(in, i) / K;
}
}
void run_blur(const float* in, float* out, int n) {
  img::blur<float, N><<<(n + 63) / 64, 64>>>(in, out, n);
}
