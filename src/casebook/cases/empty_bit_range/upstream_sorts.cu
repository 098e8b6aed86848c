// Sorts pairs with CUB over key widths, sizes, bit ranges and calls, against std::stable_sort.
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_segmented_radix_sort.cuh>
#include <cub/version.cuh>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <numeric>
#include <random>
#include <vector>

int number = 0;  // of the next result

template <typename T>
struct OnDevice {
  T* items = nullptr;
  explicit OnDevice(const std::vector<T>& host) {
    cudaMalloc(&items, host.size() * sizeof(T));
    cudaMemcpy(items, host.data(), host.size() * sizeof(T), cudaMemcpyHostToDevice);
  }
  ~OnDevice() { cudaFree(items); }
};

template <typename Key>
void try_sort(int n, int begin, int end, bool overwrite, bool segmented) {
  std::mt19937 random(0);
  std::vector<Key> keys(n);
  for (Key& key : keys) key = static_cast<Key>(random());
  std::vector<int> expected(n), got(n, -1);
  std::iota(expected.begin(), expected.end(), 0);
  const std::vector<int> bounds = {0, segmented ? n / 2 : n, n};

  OnDevice<Key> keys_in(keys), keys_out(keys);
  OnDevice<int> values_in(expected), values_out(got), offsets(bounds);
  cub::DoubleBuffer<Key> key_pair(keys_in.items, keys_out.items);
  cub::DoubleBuffer<int> value_pair(values_in.items, values_out.items);
  auto sort = [&](void* scratch, size_t& bytes) {
    using Whole = cub::DeviceRadixSort;
    using Parts = cub::DeviceSegmentedRadixSort;
    int* starts = offsets.items;
    if (segmented && overwrite)
      return Parts::SortPairs(scratch, bytes, key_pair, value_pair, n, 2, starts, starts + 1, begin, end);
    if (segmented)
      return Parts::SortPairs(scratch, bytes, keys_in.items, keys_out.items, values_in.items,
                              values_out.items, n, 2, starts, starts + 1, begin, end);
    if (overwrite) return Whole::SortPairs(scratch, bytes, key_pair, value_pair, n, begin, end);
    return Whole::SortPairs(scratch, bytes, keys_in.items, keys_out.items, values_in.items,
                            values_out.items, n, begin, end);
  };
  size_t bytes = 0;
  cudaError_t status = sort(nullptr, bytes);
  OnDevice<char> scratch(std::vector<char>(bytes + 1));
  if (status == cudaSuccess) status = sort(scratch.items, bytes);
  if (status == cudaSuccess) status = cudaDeviceSynchronize();
  cudaGetLastError();  // a refused launch must not be blamed on the next sort
  cudaMemcpy(got.data(), overwrite ? value_pair.Current() : values_out.items, n * sizeof(int),
             cudaMemcpyDeviceToHost);

  auto bits = [&](int i) { return (uint64_t{keys[i]} >> begin) % (uint64_t{1} << (end - begin)); };
  for (int part = 0; part < 2; ++part)
    std::stable_sort(expected.begin() + bounds[part], expected.begin() + bounds[part + 1],
                     [&](int a, int b) { return bits(a) < bits(b); });
  int wrong = 0;
  for (int i = 0; i < n; ++i) wrong += got[i] != expected[i];

  std::printf("RESULT {\"%d\": {\"cub\": \"%d.%d.%d\", \"key_bits\": %zu, \"n\": %d, \"begin\": %d, "
              "\"end\": %d, \"overwrite\": %d, \"segmented\": %d, \"status\": \"%s\", \"wrong\": %d}}\n",
              number++, CUB_MAJOR_VERSION, CUB_MINOR_VERSION, CUB_SUBMINOR_VERSION, 8 * sizeof(Key),
              n, begin, end, overwrite, segmented, cudaGetErrorString(status), wrong);
}

template <typename Key>
void try_all() {
  const int ranges[][2] = {{0, 0}, {5, 5}, {1, 8}};
  for (int n : {100, 4864, 4865, 100000})
    for (auto range : ranges)
      for (bool overwrite : {false, true})
        for (bool segmented : {false, true}) try_sort<Key>(n, range[0], range[1], overwrite, segmented);
}

int main() {
  try_all<uint8_t>();
  try_all<uint16_t>();
  try_all<uint32_t>();
  try_all<uint64_t>();
}
