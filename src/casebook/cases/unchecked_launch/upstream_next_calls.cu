// Has a launch refused, makes one more call, and reports what that says and what it leaves.

#include <thrust/execution_policy.h>
#include <thrust/fill.h>
#include <thrust/reduce.h>
#include <thrust/system_error.h>

#include <cstdio>

__global__ void mark(int* flag) { *flag = 1; }

template <class Call>
void after_refusal(const char* name, int* flag, Call call) {
  cudaGetLastError();
  mark<<<dim3(1, 65536), 1>>>(flag);
  cudaError_t refusal = cudaPeekAtLastError(), said;
  try {
    said = call();
  } catch (const thrust::system_error& error) {
    said = cudaError_t(error.code().value());
  }
  printf("RESULT {\"%s\": {\"refusal\": \"%s\", \"says\": \"%s\", \"leaves\": \"%s\"}}\n", name,
         cudaGetErrorName(refusal), cudaGetErrorName(said),
         cudaGetErrorName(cudaPeekAtLastError()));
}

int main() {
  int *flag, copy;
  if (cudaMalloc(&flag, sizeof(int)) || cudaMemset(flag, 0, sizeof(int))) return 1;
  after_refusal("cudaDeviceSynchronize", flag, [] { return cudaDeviceSynchronize(); });
  after_refusal("cudaStreamSynchronize", flag, [] { return cudaStreamSynchronize(0); });
  after_refusal("cudaMemcpy", flag,
                [&] { return cudaMemcpy(&copy, flag, sizeof(int), cudaMemcpyDeviceToHost); });
  after_refusal("cudaPeekAtLastError", flag, [] { return cudaPeekAtLastError(); });
  after_refusal("cudaGetLastError", flag, [] { return cudaGetLastError(); });
  after_refusal("a good launch, and its check", flag, [&] {
    mark<<<1, 1>>>(flag);
    return cudaGetLastError();
  });
  // Thrust asks about the device on its first call, and then remembers.
  for (const char* name : {"thrust::fill, first use", "thrust::fill"})
    after_refusal(name, flag, [&] {
      thrust::fill(thrust::device, flag, flag + 1, 0);
      return cudaSuccess;
    });
  for (const char* name : {"thrust::reduce, first use", "thrust::reduce"})
    after_refusal(name, flag, [&] {
      thrust::reduce(thrust::device, flag, flag + 1);
      return cudaSuccess;
    });
}
