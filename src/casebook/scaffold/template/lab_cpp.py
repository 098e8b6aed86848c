"""The Fix exercise in C++. It meets the trials and the demands of `lab.py`."""

from casebook.lab.description import Cpp

_STARTER = """\
#include <cstdio>
#include <vector>

constexpr int THREADS = 32;

__global__ void square(const double* values, int n, double* out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i <= n) out[i] = values[i] * values[i];
}

std::vector<double> solve(const std::vector<double>& values) {
  int n = values.size();
  double *d_values, *d_out;
  cudaMalloc(&d_values, n * sizeof(double));
  cudaMalloc(&d_out, n * sizeof(double));
  cudaMemcpy(d_values, values.data(), n * sizeof(double), cudaMemcpyHostToDevice);

  square<<<(n + THREADS - 1) / THREADS, THREADS>>>(d_values, n, d_out);

  std::vector<double> out(n);
  cudaMemcpy(out.data(), d_out, n * sizeof(double), cudaMemcpyDeviceToHost);
  cudaFree(d_values);
  cudaFree(d_out);
  return out;
}

int main() {
  for (double square : solve(std::vector<double>(40, 1.0))) printf("%g ", square);
  printf("(%s)\\n", cudaGetErrorString(cudaGetLastError()));
}
"""

_SOLUTION = """\
@@
-  if (i <= n) out[i] = values[i] * values[i];
+  if (i < n) out[i] = values[i] * values[i];
"""

_NEAR_MISS = """\
@@
-constexpr int THREADS = 32;
+constexpr int THREADS = 8;
"""

CPP = Cpp(
    starter=_STARTER,
    solution=_SOLUTION,
    near_miss=_NEAR_MISS,
    hint="Which values of `i` in the last block have an item of `values`?",
)
