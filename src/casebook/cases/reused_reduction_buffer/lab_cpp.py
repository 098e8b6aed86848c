from casebook.lab.description import Cpp

_STARTER = """\
#include <cstdio>
#include <vector>

__device__ double block_max(double value, double* slots) {
  for (int distance = 16; distance > 0; distance /= 2)
    value = fmax(value, __shfl_xor_sync(0xFFFFFFFF, value, distance));
  if (threadIdx.x % 32 == 0) slots[threadIdx.x / 32] = value;
  __syncthreads();
  for (int warp = 0; warp < blockDim.x / 32; ++warp) value = fmax(value, slots[warp]);
  return value;
}

__global__ void rescale(const double* values, double* out) {
  __shared__ double slots[32];
  double mine = values[threadIdx.x];
  double high = block_max(mine, slots);
  double low = -block_max(-mine, slots);
  out[threadIdx.x] = (mine - low) / (high - low);
}

std::vector<double> solve(const std::vector<double>& values) {
  int n = values.size();
  double *d_values, *d_out;
  cudaMalloc(&d_values, n * sizeof(double));
  cudaMalloc(&d_out, n * sizeof(double));
  cudaMemcpy(d_values, values.data(), n * sizeof(double), cudaMemcpyHostToDevice);

  rescale<<<1, n>>>(d_values, d_out);

  std::vector<double> out(n);
  cudaMemcpy(out.data(), d_out, n * sizeof(double), cudaMemcpyDeviceToHost);
  cudaFree(d_values);
  cudaFree(d_out);
  return out;
}

int main() {
  std::vector<double> values;
  for (int value = 63; value >= 0; --value) values.push_back(value);
  std::vector<double> scaled = solve(values);
  printf("%g %g %g ", scaled[0], scaled[32], scaled[63]);
  printf("(%s)\\n", cudaGetErrorString(cudaGetLastError()));
}
"""

_SOLUTION = """\
@@
   for (int warp = 0; warp < blockDim.x / 32; ++warp) value = fmax(value, slots[warp]);
+  __syncthreads();
   return value;
"""

_NEAR_MISS = """\
@@
   if (threadIdx.x % 32 == 0) slots[threadIdx.x / 32] = value;
+  __syncthreads();
   __syncthreads();
"""

CPP = Cpp(
    starter=_STARTER,
    solution=_SOLUTION,
    near_miss=_NEAR_MISS,
    hint=(
        "`block_max` has one `__syncthreads()`. What can a fast warp do to `slots` in the second "
        "call while a slow warp is still in the first?"
    ),
)
