from casebook.lab.description import Cpp

_STARTER = """\
#include <cstdio>
#include <vector>

__global__ void scatter_add(const int* cells, const double* values, int n, double* out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[cells[i]] += values[i];
}

std::vector<double> solve(const std::vector<int>& cells, const std::vector<double>& values,
                          int size) {
  int n = values.size();
  int* d_cells;
  double *d_values, *d_out;
  cudaMalloc(&d_cells, n * sizeof(int));
  cudaMalloc(&d_values, n * sizeof(double));
  cudaMalloc(&d_out, size * sizeof(double));
  cudaMemcpy(d_cells, cells.data(), n * sizeof(int), cudaMemcpyHostToDevice);
  cudaMemcpy(d_values, values.data(), n * sizeof(double), cudaMemcpyHostToDevice);
  cudaMemset(d_out, 0, size * sizeof(double));

  scatter_add<<<(n + 31) / 32, 32>>>(d_cells, d_values, n, d_out);

  std::vector<double> out(size);
  cudaMemcpy(out.data(), d_out, size * sizeof(double), cudaMemcpyDeviceToHost);
  cudaFree(d_cells);
  cudaFree(d_values);
  cudaFree(d_out);
  return out;
}

int main() {
  for (double sum : solve({0, 1, 1, 2}, {1, 1, 1, 1}, 3)) printf("%g ", sum);
  printf("(%s)\\n", cudaGetErrorString(cudaGetLastError()));
}
"""

_SOLUTION = """\
@@
-  if (i < n) out[cells[i]] += values[i];
+  if (i < n) atomicAdd(&out[cells[i]], values[i]);
"""

_NEAR_MISS = """\
@@
-  if (i < n) out[cells[i]] += values[i];
+  for (int turn = 0; turn < 32; ++turn) {
+    if (i < n && threadIdx.x == turn) out[cells[i]] += values[i];
+    __syncthreads();
+  }
"""

CPP = Cpp(
    starter=_STARTER,
    solution=_SOLUTION,
    near_miss=_NEAR_MISS,
    hint=(
        "`+=` reads a cell and then writes it, and no other thread may come between the two. "
        "Which family of CUDA's functions does both as one step?"
    ),
)
