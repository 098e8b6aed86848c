// Calls LightGBM's ShuffleSortedPrefixSumDevice on n weights of 1, in a block of 256 threads.
#include <LightGBM/cuda/cuda_algorithms.hpp>

#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <vector>

__global__ void prefix_sum(const float* weights, const int* order, double* sums, int n) {
  LightGBM::ShuffleSortedPrefixSumDevice<float, double, int>(weights, order, sums, n);
}

template <typename T>
T* to_device(const std::vector<T>& host) {
  T* device = nullptr;
  cudaMalloc(&device, host.size() * sizeof(T));
  cudaMemcpy(device, host.data(), host.size() * sizeof(T), cudaMemcpyHostToDevice);
  return device;
}

int main(int, char** argv) {
  const int n = std::atoi(argv[1]);
  std::vector<int> order(n);
  std::iota(order.begin(), order.end(), 0);
  std::vector<double> sums(n);
  double* device_sums = to_device(sums);
  prefix_sum<<<1, 256>>>(to_device(std::vector<float>(n, 1)), to_device(order), device_sums, n);
  cudaMemcpy(sums.data(), device_sums, n * sizeof(double), cudaMemcpyDeviceToHost);
  if (cudaError_t error = cudaGetLastError()) {
    std::fprintf(stderr, "%s\n", cudaGetErrorString(error));
    return 1;
  }
  std::printf("RESULT {\"sums\": [");
  for (int i = 0; i < n; ++i) std::printf("%s\"%.17g\"", i ? ", " : "", sums[i]);
  std::printf("]}\n");
}
