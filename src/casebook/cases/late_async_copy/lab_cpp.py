from casebook.lab.description import Cpp

_STARTER = """\
#include <cuda_pipeline.h>

#include <cstdio>
#include <vector>

__device__ void fetch(double ring[2][32], const double* rows, int row, int count) {
  const double* source = rows + min(row, count - 1) * 32;
  __pipeline_memcpy_async(&ring[row % 2][threadIdx.x], &source[threadIdx.x], sizeof(double));
  __pipeline_commit();
}

__global__ void running_totals(const double* rows, int count, double* out) {
  __shared__ double ring[2][32];
  int lane = threadIdx.x;
  fetch(ring, rows, 0, count);
  double total = 0;
  for (int row = 0; row < count; ++row) {
    fetch(ring, rows, row + 1, count);
    __pipeline_wait_prior(1);
    total += ring[row % 2][lane];
  }

  ring[0][lane] = total;
  __syncthreads();
  for (int earlier = 0; earlier < lane; ++earlier) total += ring[0][earlier];
  out[lane] = total;
}

std::vector<double> solve(const std::vector<double>& rows) {
  double *d_rows, *d_out;
  cudaMalloc(&d_rows, rows.size() * sizeof(double));
  cudaMalloc(&d_out, 32 * sizeof(double));
  cudaMemcpy(d_rows, rows.data(), rows.size() * sizeof(double), cudaMemcpyHostToDevice);

  running_totals<<<1, 32>>>(d_rows, rows.size() / 32, d_out);

  std::vector<double> out(32);
  cudaMemcpy(out.data(), d_out, 32 * sizeof(double), cudaMemcpyDeviceToHost);
  cudaFree(d_rows);
  cudaFree(d_out);
  return out;
}

int main() {
  std::vector<double> totals = solve(std::vector<double>(4 * 32, 1));
  printf("%g %g %g ", totals[0], totals[1], totals[31]);
  printf("(%s)\\n", cudaGetErrorString(cudaGetLastError()));
}
"""

_SOLUTION = """\
@@
+  __pipeline_wait_prior(0);
   ring[0][lane] = total;
"""

_NEAR_MISS = """\
@@
+  __syncthreads();
   ring[0][lane] = total;
"""

CPP = Cpp(
    starter=_STARTER,
    solution=_SOLUTION,
    near_miss=_NEAR_MISS,
    task=(
        "This program adds up each of the 32 columns of `rows`, and then makes running totals of "
        "those sums. Each thread fetches its number of the next row with an asynchronous copy, "
        "while it adds this one. Remove the race. There are from 1 to 25 rows."
    ),
    hint=(
        "`__pipeline_wait_prior(1)` lets one copy stay in flight. Where is that copy going when "
        "the loop ends?"
    ),
    why_it_misses=(
        "A barrier waits for threads, and not for their copies, so the last copy may still land "
        "on the sums:"
    ),
)
