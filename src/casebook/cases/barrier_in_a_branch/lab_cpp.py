from casebook.lab.description import Cpp

_STARTER = """\
#include <cstdio>
#include <vector>

constexpr int THREADS = 128;

__global__ void total(const double* values, int n, double* out) {
  __shared__ double sums[THREADS];
  int t = threadIdx.x;
  sums[t] = 0;
  for (int i = t; i < n; i += THREADS) sums[t] += values[i];
  __syncthreads();
  for (int width = THREADS / 2; width > 0; width /= 2) {
    if (t < width) {
      sums[t] += sums[t + width];
      __syncthreads();
    }
  }
  __syncthreads();
  if (t == 0) *out = sums[0];
}

double solve(const std::vector<double>& values) {
  int n = values.size();
  double *d_values, *d_out;
  cudaMalloc(&d_values, n * sizeof(double));
  cudaMalloc(&d_out, sizeof(double));
  cudaMemcpy(d_values, values.data(), n * sizeof(double), cudaMemcpyHostToDevice);

  total<<<1, THREADS>>>(d_values, n, d_out);

  double out = 0;
  cudaMemcpy(&out, d_out, sizeof(double), cudaMemcpyDeviceToHost);
  cudaFree(d_values);
  cudaFree(d_out);
  return out;
}

int main() {
  printf("%g ", solve(std::vector<double>(200, 1.0)));
  printf("(%s)\\n", cudaGetErrorString(cudaGetLastError()));
}
"""

_SOLUTION = """\
@@
       sums[t] += sums[t + width];
-      __syncthreads();
     }
+    __syncthreads();
"""

_NEAR_MISS = """\
@@
       __syncthreads();
+    } else {
+      __syncthreads();
     }
"""

CPP = Cpp(
    starter=_STARTER,
    solution=_SOLUTION,
    near_miss=_NEAR_MISS,
    task=(
        "This program adds up its values in rounds, with half as many threads at work in each "
        "round. `__syncthreads()` is a *barrier*: a thread waits there until the whole block has "
        "arrived. Make every thread of the block reach the same barriers."
    ),
    hint=(
        "The `if` should decide which threads add. It should not decide which threads reach "
        "`__syncthreads()`."
    ),
)
