from casebook.lab.description import Cpp

_STARTER = """\
#include <cstdio>
#include <vector>

__global__ void running_total(const double* weights, int n, double* out) {
  __shared__ double totals[32];
  int thread = threadIdx.x, warp = thread / 32, lane = thread % 32;
  double value = thread < n ? weights[thread] : 0;
  for (int step = 1; step < 32; step *= 2) {
    double earlier = __shfl_up_sync(0xFFFFFFFF, value, step);
    if (lane >= step) value += earlier;
  }
  if (lane == 31) totals[warp] = value;
  value += totals[thread];
  if (thread < n) out[thread] = value;
}

std::vector<double> solve(const std::vector<double>& weights) {
  int n = weights.size();
  double *d_weights, *d_out;
  cudaMalloc(&d_weights, n * sizeof(double));
  cudaMalloc(&d_out, n * sizeof(double));
  cudaMemcpy(d_weights, weights.data(), n * sizeof(double), cudaMemcpyHostToDevice);

  running_total<<<1, 256>>>(d_weights, n, d_out);

  std::vector<double> out(n);
  cudaMemcpy(out.data(), d_out, n * sizeof(double), cudaMemcpyDeviceToHost);
  cudaFree(d_weights);
  cudaFree(d_out);
  return out;
}

int main() {
  std::vector<double> sums = solve(std::vector<double>(40, 1.0));
  for (int i = 28; i < 36; ++i) printf("%g ", sums[i]);
  printf("(%s)\\n", cudaGetErrorString(cudaGetLastError()));
}
"""

_SOLUTION = """\
@@
-  value += totals[thread];
+  __syncthreads();
+  for (int before = 0; before < warp; ++before) value += totals[before];
"""

_NEAR_MISS = """\
@@
-  value += totals[thread];
+  for (int before = 0; before < warp; ++before) value += totals[before];
"""

CPP = Cpp(
    starter=_STARTER,
    solution=_SOLUTION,
    near_miss=_NEAR_MISS,
    hint=(
        "Which slots of `totals` does a thread need? And what tells it that the other warps have "
        "written that `__shared__` array yet?"
    ),
)
