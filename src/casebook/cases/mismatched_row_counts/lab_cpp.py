from casebook.lab.description import Cpp

_STARTER = """\
#include <cstdio>
#include <vector>

__global__ void sum_rows(const double* table, int rows, int width, double* out) {
  int rows_per_block = width <= 16 ? 4 : width <= 64 ? 2 : 1;
  int first = rows_per_block * blockIdx.x, lane = threadIdx.x;
  for (int row = first; row < first + rows_per_block; ++row) {
    double total = 0;
    for (int column = lane; column < width; column += 32) total += table[row * width + column];
    for (int distance = 16; distance > 0; distance /= 2)
      total += __shfl_xor_sync(0xFFFFFFFF, total, distance);
    if (lane == 0 && row < rows) out[row] = total;
  }
}

std::vector<double> solve(const std::vector<double>& table, int width) {
  int rows = table.size() / width;
  double *d_table, *d_out;
  cudaMalloc(&d_table, table.size() * sizeof(double));
  cudaMalloc(&d_out, rows * sizeof(double));
  cudaMemcpy(d_table, table.data(), table.size() * sizeof(double), cudaMemcpyHostToDevice);
  cudaMemset(d_out, 0, rows * sizeof(double));

  int rows_per_block = width <= 8 ? 4 : width <= 128 ? 2 : 1;
  int blocks = (rows + rows_per_block - 1) / rows_per_block;
  sum_rows<<<blocks, 32>>>(d_table, rows, width, d_out);

  std::vector<double> out(rows);
  cudaMemcpy(out.data(), d_out, rows * sizeof(double), cudaMemcpyDeviceToHost);
  cudaFree(d_table);
  cudaFree(d_out);
  return out;
}

int main() {
  for (double sum : solve(std::vector<double>(8 * 12, 1.0), 12)) printf("%g ", sum);
  printf("(%s)\\n", cudaGetErrorString(cudaGetLastError()));
}
"""

_SOLUTION = """\
@@
-__global__ void sum_rows(const double* table, int rows, int width, double* out) {
-  int rows_per_block = width <= 16 ? 4 : width <= 64 ? 2 : 1;
+__global__ void sum_rows(const double* table, int rows, int width, int rows_per_block,
+                         double* out) {
   int first = rows_per_block * blockIdx.x, lane = threadIdx.x;
-  for (int row = first; row < first + rows_per_block; ++row) {
+  for (int row = first; row < min(first + rows_per_block, rows); ++row) {
@@
-  sum_rows<<<blocks, 32>>>(d_table, rows, width, d_out);
+  sum_rows<<<blocks, 32>>>(d_table, rows, width, rows_per_block, d_out);
"""

_NEAR_MISS = """\
@@
-  int rows_per_block = width <= 16 ? 4 : width <= 64 ? 2 : 1;
+  int rows_per_block = width <= 8 ? 4 : width <= 128 ? 2 : 1;
"""

CPP = Cpp(
    starter=_STARTER,
    solution=_SOLUTION,
    near_miss=_NEAR_MISS,
    hint=(
        "Work out `rows_per_block` in `solve`, and pass it to the kernel. Then ask what the last "
        "block reads when the rows do not divide evenly among the blocks."
    ),
    derived={"width": lambda arguments: arguments["table"].shape[1]},
)
