// Count, per block, the samples that are above zero.

#include <cstdio>
#include <vector>

constexpr int THREADS = 64;

__device__ bool is_positive(const float* samples, int i) { return samples[i] > 0; }

__global__ void count_positive(const float* samples, int n, int* per_block) {
  int i = blockIdx.x * THREADS + threadIdx.x;
  int count = __syncthreads_count(i <= n && is_positive(samples, i));
  if (threadIdx.x == 0) per_block[blockIdx.x] = count;
}

int main() {
  const int n = 150, blocks = (n + THREADS - 1) / THREADS;
  std::vector<float> host(n, 1.0f);
  std::vector<int> counts(blocks);
  float* samples;
  int* per_block;
  cudaMalloc(&samples, n * sizeof(float));
  cudaMalloc(&per_block, blocks * sizeof(int));
  cudaMemcpy(samples, host.data(), n * sizeof(float), cudaMemcpyHostToDevice);
  count_positive<<<blocks, THREADS>>>(samples, n, per_block);
  cudaMemcpy(counts.data(), per_block, blocks * sizeof(int), cudaMemcpyDeviceToHost);
  std::printf("counts: %d %d %d\n", counts[0], counts[1], counts[2]);
}
