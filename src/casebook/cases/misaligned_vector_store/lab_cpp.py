from casebook.lab.description import Cpp

_STARTER = """\
#include <cstdio>
#include <vector>

__global__ void larger_of_two(const double* values, int n, double* out, int start) {
  extern __shared__ __align__(16) char pool[];
  char* flags = pool;
  double* copies = reinterpret_cast<double*>(pool + start);
  int t = threadIdx.x;
  copies[t] = values[t];
  flags[t] = t + 1 < n;
  __syncthreads();
  out[t] = flags[t] ? fmax(copies[t], copies[t + 1]) : copies[t];
}

std::vector<double> solve(const std::vector<double>& values) {
  int n = values.size();
  size_t bytes = n * sizeof(double);
  double *d_values, *d_out;
  cudaMalloc(&d_values, bytes);
  cudaMalloc(&d_out, bytes);
  cudaMemcpy(d_values, values.data(), bytes, cudaMemcpyHostToDevice);

  int start = n;
  larger_of_two<<<1, n, start + bytes>>>(d_values, n, d_out, start);

  std::vector<double> out(n);
  cudaMemcpy(out.data(), d_out, bytes, cudaMemcpyDeviceToHost);
  cudaFree(d_values);
  cudaFree(d_out);
  return out;
}

int main() {
  for (double larger : solve({3, 1, 2})) printf("%g ", larger);
  printf("(%s)\\n", cudaGetErrorString(cudaGetLastError()));
}
"""

_SOLUTION = """\
@@
-  int start = n;
+  int start = (n + 7) / 8 * 8;
"""

_NEAR_MISS = """\
@@
-  int start = n;
+  int start = (n + 3) / 4 * 4;
"""

CPP = Cpp(
    starter=_STARTER,
    solution=_SOLUTION,
    near_miss=_NEAR_MISS,
    task=(
        "This program gives the larger of each value and the next. It divides one pool of shared "
        "memory in two: first a `char` for each thread, and then a `double` for each thread. It "
        "works with 32 values, but with 30 a GPU stops it with a misaligned address. Make it "
        "right for any number of values up to 1,024."
    ),
    hint=(
        "The address of a `double` must be a multiple of `sizeof(double)`, and `reinterpret_cast` "
        "does nothing to make it one. Where does `copies` start?"
    ),
    why_it_misses=(
        "Rounding up to a multiple of 4 bytes would suit a `float`, but a `double` takes 8:"
    ),
)
