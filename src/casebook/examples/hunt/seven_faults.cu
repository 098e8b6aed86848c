// Seven small faults, of which the argument chooses one.
#include <cstdio>
#include <string>

__global__ void overrun(int* a) { a[threadIdx.x + 100] = 1; }

__global__ void far_overrun(int* a) { a[threadIdx.x + 128] = 1; }

__global__ void shared_race(int* a) {
  __shared__ int tile[64];
  tile[threadIdx.x] = threadIdx.x;
  a[threadIdx.x] = tile[63 - threadIdx.x];
}

__global__ void global_race(int* a) { a[0] += threadIdx.x; }

__global__ void unwritten_global(int* a, const int* fresh) { a[threadIdx.x] = fresh[threadIdx.x] + 1; }

__global__ void unwritten_shared(int* a) {
  __shared__ int tile[64];
  if (threadIdx.x < 32) tile[threadIdx.x] = threadIdx.x;
  __syncthreads();
  a[threadIdx.x] = tile[63 - threadIdx.x] + 1;
}

__global__ void wrong_mask(int* a) {
  if (threadIdx.x <= 16) {
    a[threadIdx.x] = 1;
    __syncwarp(0xffff);
  }
}

int main(int argc, char** argv) {
  int *a, *fresh;
  std::string name = argv[1];
  int count = name == "overrun" ? 100 : 128;
  cudaMalloc(&a, count * sizeof(int));
  cudaMalloc(&fresh, 1024 * sizeof(int));
  cudaMemset(a, 0, count * sizeof(int));
  if (name == "overrun") overrun<<<1, 1>>>(a);
  if (name == "far_overrun") far_overrun<<<1, 1>>>(a);
  if (name == "shared_race") shared_race<<<1, 64>>>(a);
  if (name == "global_race") global_race<<<1, 64>>>(a);
  if (name == "unwritten_global") unwritten_global<<<1, 1>>>(a, fresh);
  if (name == "unwritten_shared") unwritten_shared<<<1, 64>>>(a);
  if (name == "wrong_mask") wrong_mask<<<1, 32>>>(a);
  printf("%s\n", cudaGetErrorString(cudaDeviceSynchronize()));
}
