// What the cases share: seeded inputs, and arrays on the device.
#pragma once

#include <algorithm>
#include <numeric>
#include <random>
#include <vector>

#include <cuda_runtime.h>

using Ints = std::vector<int>;

inline Ints sorted(Ints values) {
  std::sort(values.begin(), values.end());
  return values;
}

template <typename T>
std::vector<T> seeded(int n, unsigned below) {
  std::mt19937 random(n + below);
  std::vector<T> values(n);
  for (T& value : values) value = T(random() % below);
  return values;
}

template <typename T>
struct OnDevice {
  T* at;
  explicit OnDevice(size_t n) { cudaMalloc(&at, n * sizeof(T)); }
  explicit OnDevice(const std::vector<T>& values) : OnDevice(values.size()) {
    cudaMemcpy(at, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice);
  }
  OnDevice(const OnDevice&) = delete;
  ~OnDevice() { cudaFree(at); }
  std::vector<T> first(size_t n) const {
    std::vector<T> values(n);
    cudaMemcpy(values.data(), at, n * sizeof(T), cudaMemcpyDeviceToHost);
    return values;
  }
  bool holds(const std::vector<T>& wanted) const { return first(wanted.size()) == wanted; }
};

struct Case {
  const char* name;
  bool (*is_right)(int n);
};
using Cases = std::vector<Case>;
