from casebook.lab.description import Cpp

_STARTER = """\
#include <cstdio>
#include <vector>

using Sum = float;

__global__ void add_to_bins(const int* bins, const float* values, int n, Sum* out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) atomicAdd(&out[bins[i]], values[i]);
}

std::vector<Sum> solve(const std::vector<int>& bins, const std::vector<float>& values, int size) {
  int n = values.size();
  int* d_bins;
  float* d_values;
  Sum* d_out;
  cudaMalloc(&d_bins, n * sizeof(int));
  cudaMalloc(&d_values, n * sizeof(float));
  cudaMalloc(&d_out, size * sizeof(Sum));
  cudaMemcpy(d_bins, bins.data(), n * sizeof(int), cudaMemcpyHostToDevice);
  cudaMemcpy(d_values, values.data(), n * sizeof(float), cudaMemcpyHostToDevice);
  cudaMemset(d_out, 0, size * sizeof(Sum));

  add_to_bins<<<(n + 63) / 64, 64>>>(d_bins, d_values, n, d_out);

  std::vector<Sum> out(size);
  cudaMemcpy(out.data(), d_out, size * sizeof(Sum), cudaMemcpyDeviceToHost);
  cudaFree(d_bins);
  cudaFree(d_values);
  cudaFree(d_out);
  return out;
}

int main() {
  std::vector<int> bins;
  std::vector<float> values;
  for (int i = 0; i < 200; ++i) {
    bins.push_back(i % 2);
    values.push_back(i / 100.0f);
  }
  for (Sum sum : solve(bins, values, 2)) printf("%.9g ", sum);
  printf("(%s)\\n", cudaGetErrorString(cudaGetLastError()));
}
"""

_SOLUTION = """\
@@
-  if (i < n) atomicAdd(&out[bins[i]], values[i]);
+  const float big = 1024;  // a power of two above any total
+  if (i < n) atomicAdd(&out[bins[i]], (big + values[i]) - big);
"""

_NEAR_MISS = """\
@@
-using Sum = float;
+using Sum = double;
"""

CPP = Cpp(
    starter=_STARTER,
    solution=_SOLUTION,
    near_miss=_NEAR_MISS,
    task=(
        "This program adds `float` values to the bins that `bins` names. There are at most 500 "
        "values, each from 0 to 2, and every bin's sum is over 10. Make it leave exactly the same "
        "bits in any order of the threads, with each sum still right to 1 part in 10,000. You "
        "may choose a scale or a bound on the host and pass it as a number, but if you scale the "
        "values, scale the sums back in a kernel too."
    ),
    hint=(
        "The order cannot matter if no `atomicAdd` has to round. Round each value first, so "
        "coarsely that even the largest sum is exact."
    ),
    why_it_misses=(
        "A `double` sum rounds less often, but it still rounds when the values differ greatly in "
        "size:"
    ),
)
