from casebook.lab.description import Cpp

_STARTER = """\
#include <cstdio>
#include <vector>

__global__ void squared_norm(const double* vector, int n, double* out) {
  int i = threadIdx.x;
  double total = vector[i] * vector[i];
  for (int distance = 16; distance > 0; distance /= 2)
    total += __shfl_xor_sync(0xFFFFFFFF, total, distance);
  if (i % 32 == 0) atomicAdd(out, total);
}

double solve(const std::vector<double>& vector) {
  int n = vector.size();
  double *d_vector, *d_out;
  cudaMalloc(&d_vector, n * sizeof(double));
  cudaMalloc(&d_out, sizeof(double));
  cudaMemcpy(d_vector, vector.data(), n * sizeof(double), cudaMemcpyHostToDevice);
  cudaMemset(d_out, 0, sizeof(double));

  squared_norm<<<1, n>>>(d_vector, n, d_out);

  double out = 0;
  cudaMemcpy(&out, d_out, sizeof(double), cudaMemcpyDeviceToHost);
  cudaFree(d_vector);
  cudaFree(d_out);
  return out;
}

int main() {
  printf("%g ", solve(std::vector<double>(33, 1.0)));
  printf("(%s)\\n", cudaGetErrorString(cudaGetLastError()));
}
"""

_SOLUTION = """\
@@
-  double total = vector[i] * vector[i];
+  double total = i < n ? vector[i] * vector[i] : 0;
@@
-  squared_norm<<<1, n>>>(d_vector, n, d_out);
+  squared_norm<<<1, (n + 31) / 32 * 32>>>(d_vector, n, d_out);
"""

_NEAR_MISS = """\
@@
   int i = threadIdx.x;
+  if (i >= n) return;
@@
-  squared_norm<<<1, n>>>(d_vector, n, d_out);
+  squared_norm<<<1, (n + 31) / 32 * 32>>>(d_vector, n, d_out);
"""

CPP = Cpp(
    starter=_STARTER,
    solution=_SOLUTION,
    near_miss=_NEAR_MISS,
    hint=(
        "Every lane that `__shfl_xor_sync` reads from must exist, and must reach that call. What "
        "could a lane with no item contribute?"
    ),
)
