from casebook.lab.description import Cpp

_STARTER = """\
#include <cmath>
#include <cstdio>
#include <vector>

constexpr int CHUNK = 8;

// A block has one thread.
__global__ void largest(const double* values, int n, double* partials, int* counter, double* out) {
  int block = blockIdx.x, blocks = gridDim.x;
  double best = -INFINITY;
  for (int i = block * CHUNK; i < min((block + 1) * CHUNK, n); ++i) best = fmax(best, values[i]);
  partials[block] = best;
  if (atomicAdd(counter, 1) == blocks - 1) {
    for (int other = 0; other < blocks; ++other) best = fmax(best, partials[other]);
    *out = best;
  }
}

double solve(const std::vector<double>& values) {
  int n = values.size(), blocks = (n + CHUNK - 1) / CHUNK;
  double *d_values, *d_partials, *d_out;
  int* d_counter;
  cudaMalloc(&d_values, n * sizeof(double));
  cudaMalloc(&d_partials, blocks * sizeof(double));
  cudaMalloc(&d_counter, sizeof(int));
  cudaMalloc(&d_out, sizeof(double));
  cudaMemcpy(d_values, values.data(), n * sizeof(double), cudaMemcpyHostToDevice);
  cudaMemset(d_partials, 0, blocks * sizeof(double));
  cudaMemset(d_counter, 0, sizeof(int));

  largest<<<blocks, 1>>>(d_values, n, d_partials, d_counter, d_out);

  double out = 0;
  cudaMemcpy(&out, d_out, sizeof(double), cudaMemcpyDeviceToHost);
  cudaFree(d_values);
  cudaFree(d_partials);
  cudaFree(d_counter);
  cudaFree(d_out);
  return out;
}

int main() {
  printf("%g ", solve({3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8, 19, 7, 9, 3, 2, 3, 8, 4}));
  printf("(%s)\\n", cudaGetErrorString(cudaGetLastError()));
}
"""

_SOLUTION = """\
@@
   partials[block] = best;
+  __threadfence();
   if (atomicAdd(counter, 1) == blocks - 1) {
+    __threadfence();
"""

_NEAR_MISS = """\
@@
   partials[block] = best;
+  __threadfence();
   if (atomicAdd(counter, 1) == blocks - 1) {
"""

CPP = Cpp(
    starter=_STARTER,
    solution=_SOLUTION,
    near_miss=_NEAR_MISS,
    hint=(
        "`__threadfence()` is a *fence*: it keeps the thread's accesses before it in order with "
        "those after it. The store must come before the `atomicAdd`. What must come after it?"
    ),
)
