from casebook.lab.description import Cpp

_STARTER = """\
#include <cstdio>
#include <vector>

__global__ void square(const double* values, int n, double* out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = values[i] * values[i];
}

__global__ void add_one(double* values, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) values[i] += 1;
}

void library_square(const double* values, int n, double* out) {
  square<<<(n + 63) / 64, 64>>>(values, n, out);
}

std::vector<double> solve(const std::vector<double>& values) {
  int n = values.size(), blocks = (n + 63) / 64;
  double *d_values, *d_out;
  cudaMalloc(&d_values, n * sizeof(double));
  cudaMalloc(&d_out, n * sizeof(double));
  cudaMemcpy(d_values, values.data(), n * sizeof(double), cudaMemcpyHostToDevice);
  cudaDeviceSynchronize();
  cudaStream_t stream;
  cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);

  add_one<<<blocks, 64, 0, stream>>>(d_values, n);
  library_square(d_values, n, d_out);
  add_one<<<blocks, 64, 0, stream>>>(d_out, n);

  cudaDeviceSynchronize();
  std::vector<double> out(n);
  cudaMemcpy(out.data(), d_out, n * sizeof(double), cudaMemcpyDeviceToHost);
  cudaStreamDestroy(stream);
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
-void library_square(const double* values, int n, double* out) {
-  square<<<(n + 63) / 64, 64>>>(values, n, out);
+void library_square(const double* values, int n, double* out, cudaStream_t stream) {
+  square<<<(n + 63) / 64, 64, 0, stream>>>(values, n, out);
@@
-  library_square(d_values, n, d_out);
+  library_square(d_values, n, d_out, stream);
"""

_NEAR_MISS = """\
@@
   add_one<<<blocks, 64, 0, stream>>>(d_values, n);
+  cudaStreamSynchronize(stream);
   library_square(d_values, n, d_out);
"""

CPP = Cpp(
    starter=_STARTER,
    solution=_SOLUTION,
    near_miss=_NEAR_MISS,
    task=(
        "This program adds 1 to each value, squares it, and adds 1 again. `solve` is the caller, "
        "and works on a non-blocking stream of its own. The squaring stands for a library's "
        "function, which you may change. Make the three launches run in order."
    ),
    hint=(
        "The host need not wait for anything. Launches on one stream run in order, and the stream "
        "is the fourth item between `<<<` and `>>>`. Tell the library which one the caller uses."
    ),
)
