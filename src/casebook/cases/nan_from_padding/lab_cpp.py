from casebook.lab.description import Cpp

_STARTER = """\
#include <cmath>
#include <cstdio>
#include <vector>

// The pages come one after another, and each has the same number of slots.
__global__ void page_means(const double* pages, const int* lengths, int count, int slots,
                           double* out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) {
    double total = 0;
    for (int slot = 0; slot < slots; ++slot) {
      double weight = slot < lengths[i] ? 1.0 / lengths[i] : 0.0;
      total += weight * pages[i * slots + slot];
    }
    out[i] = total;
  }
}

std::vector<double> solve(const std::vector<double>& pages, const std::vector<int>& lengths) {
  int count = lengths.size(), slots = pages.size() / count;
  double *d_pages, *d_out;
  int* d_lengths;
  cudaMalloc(&d_pages, pages.size() * sizeof(double));
  cudaMalloc(&d_lengths, count * sizeof(int));
  cudaMalloc(&d_out, count * sizeof(double));
  cudaMemcpy(d_pages, pages.data(), pages.size() * sizeof(double), cudaMemcpyHostToDevice);
  cudaMemcpy(d_lengths, lengths.data(), count * sizeof(int), cudaMemcpyHostToDevice);

  page_means<<<(count + 31) / 32, 32>>>(d_pages, d_lengths, count, slots, d_out);

  std::vector<double> out(count);
  cudaMemcpy(out.data(), d_out, count * sizeof(double), cudaMemcpyDeviceToHost);
  cudaFree(d_pages);
  cudaFree(d_lengths);
  cudaFree(d_out);
  return out;
}

int main() {
  for (double mean : solve({1, 2, 3, 999, 4, 6, NAN, 999}, {3, 2})) printf("%g ", mean);
  printf("(%s)\\n", cudaGetErrorString(cudaGetLastError()));
}
"""

_SOLUTION = """\
@@
-    for (int slot = 0; slot < slots; ++slot) {
-      double weight = slot < lengths[i] ? 1.0 / lengths[i] : 0.0;
-      total += weight * pages[i * slots + slot];
-    }
-    out[i] = total;
+    for (int slot = 0; slot < lengths[i]; ++slot) total += pages[i * slots + slot];
+    out[i] = total / lengths[i];
"""

_NEAR_MISS = """\
@@
-      total += weight * pages[i * slots + slot];
+      if (isfinite(pages[i * slots + slot])) total += weight * pages[i * slots + slot];
"""

CPP = Cpp(
    starter=_STARTER,
    solution=_SOLUTION,
    near_miss=_NEAR_MISS,
    hint="Decide by a slot's position whether it counts, and keep the others out of the sum.",
)
