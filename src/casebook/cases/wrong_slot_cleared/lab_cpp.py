from casebook.lab.description import Cpp

_STARTER = """\
#include <cstdio>
#include <vector>

// A curve has a row of heights, with one for each time, and a row of scratch for its slopes.
__global__ void total_slope(const double* times, int points, const double* heights,
                            double* scratch, double* out) {
  int curve = blockIdx.x * blockDim.x + threadIdx.x, steps = points - 1;
  const double* height = heights + curve * points;
  double* slopes = scratch + curve * steps;
  for (int n = 0; n < steps; ++n) {
    if (times[n] == times[n + 1]) {
      slopes[0] = 0;
      continue;
    }
    slopes[n] = (height[n + 1] - height[n]) / (times[n + 1] - times[n]);
  }
  double total = 0;
  for (int n = 0; n < steps; ++n) total += slopes[n];
  out[curve] = total;
}

std::vector<double> solve(const std::vector<double>& times, const std::vector<double>& heights) {
  int points = times.size(), curves = heights.size() / points;
  double *d_times, *d_heights, *d_scratch, *d_out;
  cudaMalloc(&d_times, points * sizeof(double));
  cudaMalloc(&d_heights, curves * points * sizeof(double));
  cudaMalloc(&d_scratch, curves * (points - 1) * sizeof(double));
  cudaMalloc(&d_out, curves * sizeof(double));
  cudaMemcpy(d_times, times.data(), points * sizeof(double), cudaMemcpyHostToDevice);
  cudaMemcpy(d_heights, heights.data(), curves * points * sizeof(double), cudaMemcpyHostToDevice);

  total_slope<<<1, curves>>>(d_times, points, d_heights, d_scratch, d_out);

  std::vector<double> out(curves);
  cudaMemcpy(out.data(), d_out, curves * sizeof(double), cudaMemcpyDeviceToHost);
  cudaFree(d_times);
  cudaFree(d_heights);
  cudaFree(d_scratch);
  cudaFree(d_out);
  return out;
}

int main() {
  printf("%g ", solve({0, 1, 1, 2}, {0, 1, 5, 7})[0]);
  printf("(%s)\\n", cudaGetErrorString(cudaGetLastError()));
}
"""

_SOLUTION = """\
@@
-      slopes[0] = 0;
+      slopes[n] = 0;
       continue;
"""

_NEAR_MISS = """\
@@
-      slopes[0] = 0;
       continue;
"""

CPP = Cpp(
    starter=_STARTER,
    solution=_SOLUTION,
    near_miss=_NEAR_MISS,
    hint=(
        "`cudaMalloc` does not clear memory. When two times are equal, which slot of `slopes` is "
        "cleared, and which is left unwritten?"
    ),
)
