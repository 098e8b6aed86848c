from casebook.lab.description import Cpp

_STARTER = """\
#include <cstdio>
#include <vector>

// The table holds one column after another, and a column holds one group after another.
__global__ void shares(const double* table, int groups, double* out) {
  int column = blockIdx.x, group = blockIdx.y, row = threadIdx.x;
  int start = (column * groups + group) * 2;
  out[start + row] = table[start + row] / (table[start] + table[start + 1]);
}

std::vector<double> solve(const std::vector<double>& table, int columns, int groups) {
  size_t bytes = table.size() * sizeof(double);
  double *d_table, *d_out;
  cudaMalloc(&d_table, bytes);
  cudaMalloc(&d_out, bytes);
  cudaMemcpy(d_table, table.data(), bytes, cudaMemcpyHostToDevice);
  cudaMemset(d_out, 0, bytes);

  dim3 grid(columns, groups);
  shares<<<grid, 2>>>(d_table, groups, d_out);

  std::vector<double> out(table.size());
  cudaMemcpy(out.data(), d_out, bytes, cudaMemcpyDeviceToHost);
  cudaFree(d_table);
  cudaFree(d_out);
  return out;
}

int main() {
  std::vector<double> out = solve(std::vector<double>(70000 * 2, 1), 1, 70000);
  printf("%g %g (%s)\\n", out[0], out[1], cudaGetErrorString(cudaGetLastError()));
}
"""

_SOLUTION = """\
@@
-  int column = blockIdx.x, group = blockIdx.y, row = threadIdx.x;
+  int column = blockIdx.x / groups, group = blockIdx.x % groups, row = threadIdx.x;
@@
-  dim3 grid(columns, groups);
+  dim3 grid(columns * groups);
   shares<<<grid, 2>>>(d_table, groups, d_out);
+  if (cudaGetLastError() != cudaSuccess) return {};
"""

_NEAR_MISS = """\
@@
-  int column = blockIdx.x, group = blockIdx.y, row = threadIdx.x;
+  int column = blockIdx.y, group = blockIdx.x, row = threadIdx.x;
@@
-  dim3 grid(columns, groups);
+  dim3 grid(groups, columns);
"""

CPP = Cpp(
    starter=_STARTER,
    solution=_SOLUTION,
    near_miss=_NEAR_MISS,
    hint=(
        "`cudaGetLastError()` tells you that the launch was refused, but only another grid mends "
        "it. `gridDim.y` may be 65,535 at most, and `gridDim.x` 2,147,483,647."
    ),
    derived={
        "columns": lambda given: given["table"].shape[0],
        "groups": lambda given: given["table"].shape[1],
    },
)
