// Calls the parts of LightGBM that the checker objects to in a training, each by itself.
#include <LightGBM/cuda/cuda_algorithms.hpp>

#include <cstdio>
#include <numeric>
#include <vector>

#include "src/cuda/cuda_algorithms.cu"
#include "src/cuda/cuda_utils.cpp"
#include "src/io/cuda/cuda_tree.cpp"
#include "src/io/cuda/cuda_tree.cu"
#include "src/io/tree.cpp"
#include "src/treelearner/cuda/cuda_leaf_splits.hpp"
#include "src/utils/openmp_wrapper.cpp"

using namespace LightGBM;

#include "fix_histogram.cuh"  // that one kernel, cut from its file as the driver is built

Common::Timer LightGBM::global_timer;

template <typename T>
T* to_device(const std::vector<T>& host) {
  T* device = nullptr;
  cudaMalloc(&device, host.size() * sizeof(T));
  cudaMemcpy(device, host.data(), host.size() * sizeof(T), cudaMemcpyHostToDevice);
  return device;
}

template <typename T>
T* unwritten(int count) {
  T* device = nullptr;
  cudaMalloc(&device, count * sizeof(T));
  return device;
}

template <typename T>
T fetched(const T* device) {
  T host;
  CUDASUCCESS_OR_FATAL(cudaMemcpy(&host, device, sizeof host, cudaMemcpyDeviceToHost));
  return host;
}

// As earlier work in the same process would. A new process is given memory that holds zeros.
void leave_dirty_memory() {
  unwritten<char>(1);  // while this lives, the driver keeps its pages
  std::vector<char*> blocks(64);
  for (char*& block : blocks) block = to_device(std::vector<char>(512, 0x40));
  for (char* block : blocks) cudaFree(block);
}

double depth() {  // of a leaf, after one split
  CUDATree tree(4, false, false, 0, false);
  auto* split = reinterpret_cast<CUDASplitInfo*>(to_device(std::vector<char>(sizeof(CUDASplitInfo))));
  tree.Split(0, 0, 0.5, MissingType::None, split);
  cudaDeviceSynchronize();
  tree.ToHost();
  return tree.leaf_depth(0);
}

double histogram() {  // 64 bins of 1 and a total of 100, so bin 0 must become 37
  CUDALeafSplitsStruct leaf{};
  leaf.sum_of_gradients = leaf.sum_of_hessians = 100;
  leaf.hist_in_leaf = to_device(std::vector<hist_t>(128, 1));
  auto one = [](auto value) { return to_device(std::vector{value}); };
  FixHistogramKernel<<<1, 512>>>(one(64u), one(0u), one(0u), one(0), one(64u), one(leaf));
  return fetched(leaf.hist_in_leaf);
}

__global__ void leaf_median(const float* labels, const float* weights, int* order, double* sums,
                            int n, float* median) {
  float found = PercentileDevice<float, int, float, double, false, true>(labels, weights, order, sums, 0.5, n);
  if (threadIdx.x == 0) *median = found;
}

double median(bool of_a_leaf) {  // of the labels 0, 1, 2 ... with weights of 1
  const int n = of_a_leaf ? 20 : 100;
  std::vector<float> counting(n);
  std::iota(counting.begin(), counting.end(), 0);
  float *labels = to_device(counting), *weights = to_device(std::vector<float>(n, 1));
  float* found = unwritten<float>(1);
  int* order = unwritten<int>(n);
  double *sums = unwritten<double>(n), *totals = unwritten<double>(2);  // as the objectives do
  if (of_a_leaf)
    leaf_median<<<1, 256>>>(labels, weights, order, sums, n, found);
  else
    PercentileGlobal<float, int, float, double, false, true>(labels, weights, order, sums, totals, 0.5, n, found);
  return fetched(found);
}

void report(const char* part, double value) {
  std::printf("RESULT {\"%s\": %.17g}\n", part, value);
  std::fflush(stdout);
}

int main() {
  report("histogram", histogram());
  report("leaf", median(true));
  report("initial score", median(false));
  report("depth", depth());
  leave_dirty_memory();
  report("initial score, in dirty memory", median(false));
  leave_dirty_memory();
  report("depth, in dirty memory", depth());
}
