// Makes a call alone, and then after a refused launch. Reports what it says and what it leaves.

#include <thrust/execution_policy.h>
#include <thrust/fill.h>
#include <thrust/system_error.h>

#include <cstdio>

__global__ void mark(int* flag) { *flag = 1; }

template <class Call>
const char* outcome(Call call) {
  try {
    return cudaGetErrorName(call());
  } catch (const thrust::system_error& error) {
    return cudaGetErrorName(cudaError_t(error.code().value()));
  }
}

template <class Call>
void after_refusal(const char* name, int* flag, Call call) {
  printf("RESULT {\"%s\": {\"alone\": \"%s\", ", name, outcome(call));
  mark<<<dim3(1, 65536), 1>>>(flag);
  printf("\"refusal\": \"%s\", ", outcome(cudaPeekAtLastError));
  printf("\"says\": \"%s\", ", outcome(call));
  printf("\"leaves\": \"%s\"}}\n", outcome(cudaGetLastError));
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
  after_refusal("a good launch", flag, [&] {
    mark<<<1, 1>>>(flag);
    return cudaGetLastError();
  });
  after_refusal("thrust::fill", flag, [&] {
    thrust::fill(thrust::device, flag, flag + 1, 0);
    return cudaSuccess;
  });
}
