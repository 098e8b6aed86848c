// CUB's radix sort of as many random keys as the argument says. It exits with 1 if it is wrong.
#include <algorithm>
#include <cub/device/device_radix_sort.cuh>
#include <random>
#include <string>
#include <vector>

int main(int, char** argv) {
  int n = std::stoi(argv[1]);
  std::vector<unsigned> keys(n), sorted(n);
  std::generate(keys.begin(), keys.end(), std::mt19937(1));
  unsigned *in, *out;
  size_t size = n * sizeof(unsigned), bytes = 0;
  cudaMalloc(&in, size);
  cudaMalloc(&out, size);
  cudaMemcpy(in, keys.data(), size, cudaMemcpyHostToDevice);
  void* storage = nullptr;
  cub::DeviceRadixSort::SortKeys(storage, bytes, in, out, n);
  cudaMalloc(&storage, bytes);
  cub::DeviceRadixSort::SortKeys(storage, bytes, in, out, n);
  cudaMemcpy(sorted.data(), out, size, cudaMemcpyDeviceToHost);
  std::sort(keys.begin(), keys.end());
  return keys != sorted;
}
