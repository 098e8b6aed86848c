// A first program, for the time that a whole check takes beyond nvcc's own.
#include <vector>

__global__ void add(const float* a, const float* b, float* out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = a[i] + b[i];
}

int main() {
  const int n = 65536, bytes = n * sizeof(float);
  std::vector<float> host(n, 1);
  float *ones, *out;
  cudaMalloc(&ones, bytes);
  cudaMalloc(&out, bytes);
  cudaMemcpy(ones, host.data(), bytes, cudaMemcpyHostToDevice);
  add<<<n / 256, 256>>>(ones, ones, out, n);
  cudaMemcpy(host.data(), out, bytes, cudaMemcpyDeviceToHost);
  cudaFree(ones);
  cudaFree(out);
  return host.back() != 2;
}
