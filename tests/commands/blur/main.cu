#include <cstdio>
#include <string>
void run_blur(const float*, float*, int);

__global__ void append(int* list) { list[1 + atomicAdd(list, 1)] = threadIdx.x; }
__global__ void flag(int* list) {
  list[0] = threadIdx.x;  // casebook: ignore[race]
}
__global__ void reverse(int* list) {
  __shared__ int tile[64];
  tile[threadIdx.x] = 1;
  list[threadIdx.x] = tile[63 - threadIdx.x];
}

int main(int, char** words) {
  std::string mode = words[1];
  float *in, *out;
  cudaMalloc(&in, 200 * sizeof(float));
  cudaMalloc(&out, 200 * sizeof(float));
  cudaMemset(in, 0, 200 * sizeof(float));
  int* list;
  cudaMalloc(&list, 100 * sizeof(int));
  cudaMemset(list, 0, 100 * sizeof(int));
  if (mode == "blur") run_blur(in, out, 200);
  if (mode == "append" || mode == "fail") append<<<1, 64>>>(list);
  if (mode == "flag") flag<<<1, 64>>>(list);
  if (mode == "reverse") reverse<<<1, 64>>>(list);
  cudaDeviceSynchronize();
  std::printf("did %s\n", mode.c_str());
  return mode == "fail" ? 3 : 0;
}
