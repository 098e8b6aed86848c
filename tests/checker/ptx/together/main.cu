// Threads that work together, in every way that the checker models. All of it is correct.
// record.py keeps what it prints on a GPU. With arguments, it runs only the kernels that they name.
#include <cstdio>
#include <cstring>
#include <cuda_runtime.h>

constexpr int THREADS = 128, BLOCKS = 2, COUNT = THREADS * BLOCKS, INPUTS = 4096;
#define KERNEL(name) extern "C" __global__ void name(const int* in, unsigned* out)

// Folds a result into the thread's answer.
__device__ void note(unsigned* out, unsigned value) {
  unsigned& own = out[blockIdx.x * THREADS + threadIdx.x];
  own = (own << 5 | own >> 27) ^ value;
}

#include "copies.cuh"
#include "driver.cuh"
#include "groups.cuh"
#include "matrices.cuh"
#include "memory.cuh"
#include "warps.cuh"

#define ENTRY(name) {#name, name}
struct { const char* name; void (*kernel)(const int*, unsigned*); } KERNELS[] = {
    ENTRY(shuffles), ENTRY(partial_shuffles), ENTRY(votes), ENTRY(reductions), ENTRY(aggregated),
    ENTRY(registers), ENTRY(sleeping), ENTRY(block_votes), ENTRY(halves), ENTRY(producing),
    ENTRY(tiles), ENTRY(coalesced), ENTRY(labelled), ENTRY(large_tiles), ENTRY(whole_grid),
    ENTRY(primitives), ENTRY(padded), ENTRY(group_copy), ENTRY(own_pipeline), ENTRY(split_barrier),
    ENTRY(barrier_copy), ENTRY(shared_pipeline), ENTRY(barrier_primitives),
    ENTRY(wmma_halves), ENTRY(wmma_others), ENTRY(mma_shapes), ENTRY(loaded_matrices),
    ENTRY(printing), ENTRY(heap), ENTRY(cache_hints), ENTRY(scoped_atomics),
};

int main(int count, char** names) {
  int inputs[INPUTS], *in;
  unsigned answers[COUNT], *out, state = 1;
  for (int& each : inputs) each = (state = state * 1664525 + 1013904223) >> 8;
  cudaMalloc(&in, sizeof inputs);
  cudaMalloc(&out, sizeof answers);
  cudaMemcpy(in, inputs, sizeof inputs, cudaMemcpyHostToDevice);
  for (auto [name, kernel] : KERNELS) {
    bool is_wanted = count == 1;
    for (int at = 1; at < count; ++at) is_wanted |= !strcmp(names[at], name);
    if (!is_wanted) continue;
    printf("# %s\n", name);
    cudaMemset(out, 0, sizeof answers);
    void* arguments[] = {&in, &out};
    cudaLaunchCooperativeKernel((void*)kernel, BLOCKS, THREADS, arguments);
    cudaMemcpy(answers, out, sizeof answers, cudaMemcpyDeviceToHost);
    for (int first = 0; first < COUNT; first += 32) {  // one number for each warp
      unsigned hash = 0;
      for (int lane = 0; lane < 32; ++lane) hash = hash * 16777619 + answers[first + lane];
      printf("%08x ", hash);
    }
    printf("%s\n", cudaGetErrorName(cudaGetLastError()));
  }
}
