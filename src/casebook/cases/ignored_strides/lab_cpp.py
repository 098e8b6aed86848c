from casebook.lab.description import Cpp

_STARTER = """\
#include <cstdio>
#include <vector>

__global__ void square(const double* view, int count, double* out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) {
    double value = view[i];
    out[i] = value * value;
  }
}

std::vector<double> solve(const std::vector<double>& memory, int first, int rows, int columns,
                          int row_stride, int column_stride) {
  int count = rows * columns;
  double *d_memory, *d_out;
  cudaMalloc(&d_memory, memory.size() * sizeof(double));
  cudaMalloc(&d_out, count * sizeof(double));
  cudaMemcpy(d_memory, memory.data(), memory.size() * sizeof(double), cudaMemcpyHostToDevice);

  square<<<(count + 31) / 32, 32>>>(d_memory + first, count, d_out);

  std::vector<double> out(count);
  cudaMemcpy(out.data(), d_out, count * sizeof(double), cudaMemcpyDeviceToHost);
  cudaFree(d_memory);
  cudaFree(d_out);
  return out;
}

int main() {
  // Rows 0 and 2 of a 4 by 3 matrix that counts from 0.
  for (double value : solve({0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}, 0, 2, 3, 6, 1))
    printf("%g ", value);
  printf("(%s)\\n", cudaGetErrorString(cudaGetLastError()));
}
"""

_SOLUTION = """\
@@
-__global__ void square(const double* view, int count, double* out) {
+__global__ void square(const double* view, int count, int columns, int row_stride,
+                       int column_stride, double* out) {
@@
-    double value = view[i];
+    double value = view[i / columns * row_stride + i % columns * column_stride];
@@
-  square<<<(count + 31) / 32, 32>>>(d_memory + first, count, d_out);
+  square<<<(count + 31) / 32, 32>>>(d_memory + first, count, columns, row_stride,
+                                    column_stride, d_out);
"""

_NEAR_MISS = """\
@@
-__global__ void square(const double* view, int count, double* out) {
+__global__ void square(const double* view, int count, int columns, int row_stride, double* out) {
@@
-    double value = view[i];
+    double value = view[i / columns * row_stride + i % columns];
@@
-  square<<<(count + 31) / 32, 32>>>(d_memory + first, count, d_out);
+  square<<<(count + 31) / 32, 32>>>(d_memory + first, count, columns, row_stride, d_out);
"""

CPP = Cpp(
    starter=_STARTER,
    solution=_SOLUTION,
    near_miss=_NEAR_MISS,
    hint=(
        "A pointer has no strides, so pass them to the kernel. Thread `i` stands for row "
        "`i / columns` and column `i % columns`."
    ),
)
