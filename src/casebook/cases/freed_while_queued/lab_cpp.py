from casebook.lab.description import Cpp

_STARTER = """\
#include <cstdio>
#include <vector>

__global__ void raise_to(const double* values, int n, int power, double* term) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) term[i] = values[i] * values[i] * (power == 3 ? values[i] : 1);
}

__global__ void add(const double* term, int n, double* out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] += term[i];
}

std::vector<double> solve(const std::vector<double>& values) {
  int n = values.size(), blocks = (n + 63) / 64;
  double *d_values, *d_out, *d_term;
  cudaMalloc(&d_values, n * sizeof(double));
  cudaMalloc(&d_out, n * sizeof(double));
  cudaMemcpy(d_values, values.data(), n * sizeof(double), cudaMemcpyHostToDevice);
  cudaMemset(d_out, 0, n * sizeof(double));
  cudaStream_t producer, consumer;
  cudaStreamCreate(&producer);
  cudaStreamCreate(&consumer);
  cudaEvent_t event;
  cudaEventCreate(&event);

  for (int power : {2, 3}) {
    cudaMallocAsync(&d_term, n * sizeof(double), producer);
    raise_to<<<blocks, 64, 0, producer>>>(d_values, n, power, d_term);
    cudaEventRecord(event, producer);
    cudaStreamWaitEvent(consumer, event);
    add<<<blocks, 64, 0, consumer>>>(d_term, n, d_out);
    cudaFreeAsync(d_term, producer);
  }

  cudaDeviceSynchronize();
  std::vector<double> out(n);
  cudaMemcpy(out.data(), d_out, n * sizeof(double), cudaMemcpyDeviceToHost);
  cudaFree(d_values);
  cudaFree(d_out);
  return out;
}

int main() {
  for (double result : solve({0, 1, 2, 3})) printf("%g ", result);
  printf("(%s)\\n", cudaGetErrorString(cudaGetLastError()));
}
"""

_SOLUTION = """\
@@
-    cudaFreeAsync(d_term, producer);
+    cudaFreeAsync(d_term, consumer);
"""

_NEAR_MISS = """\
@@
     cudaStreamWaitEvent(consumer, event);
+    cudaEventRecord(event, consumer);
     add<<<blocks, 64, 0, consumer>>>(d_term, n, d_out);
+    cudaStreamWaitEvent(producer, event);
"""

CPP = Cpp(
    starter=_STARTER,
    solution=_SOLUTION,
    near_miss=_NEAR_MISS,
    task=(
        "This program adds each value's square to its cube. One stream, the producer, writes each "
        "of those terms into temporary memory from `cudaMallocAsync`. Another, the consumer, adds "
        "it to the result. Keep that memory from being freed before the consumer has read it."
    ),
    hint=(
        "`cudaFreeAsync` frees the memory when the stream that it is given gets that far. It need "
        "not be the stream that allocated it."
    ),
    why_it_misses=(
        "An event stands only for the work that its stream had been given when it was recorded, "
        "and this one is recorded before `add` is launched:"
    ),
)
