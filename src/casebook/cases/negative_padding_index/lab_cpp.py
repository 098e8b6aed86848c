from casebook.lab.description import Cpp

_STARTER = """\
#include <cstdio>
#include <vector>

constexpr int TILE = 32;

__global__ void moving_sum(const double* signal, int n, int width, double* out) {
  extern __shared__ double window[];
  int thread = threadIdx.x, start = blockIdx.x * TILE, padding = width - 1;
  for (int slot = thread; slot < padding; slot += TILE) {
    int item = start - padding + slot;
    window[slot] = start > 0 ? signal[item] : 0;
  }
  window[padding + thread] = start + thread < n ? signal[start + thread] : 0;
  __syncthreads();
  if (start + thread < n) {
    double sum = 0;
    for (int slot = thread; slot < thread + width; ++slot) sum += window[slot];
    out[start + thread] = sum;
  }
}

std::vector<double> solve(const std::vector<double>& signal, int width) {
  int n = signal.size();
  double *d_signal, *d_out;
  cudaMalloc(&d_signal, n * sizeof(double));
  cudaMalloc(&d_out, n * sizeof(double));
  cudaMemcpy(d_signal, signal.data(), n * sizeof(double), cudaMemcpyHostToDevice);

  size_t shared = (TILE + width) * sizeof(double);
  moving_sum<<<(n + TILE - 1) / TILE, TILE, shared>>>(d_signal, n, width, d_out);

  std::vector<double> out(n);
  cudaMemcpy(out.data(), d_out, n * sizeof(double), cudaMemcpyDeviceToHost);
  cudaFree(d_signal);
  cudaFree(d_out);
  return out;
}

int main() {
  std::vector<double> sums = solve(std::vector<double>(64, 1.0), 40);
  for (int i = 32; i < 40; ++i) printf("%g ", sums[i]);
  printf("(%s)\\n", cudaGetErrorString(cudaGetLastError()));
}
"""

_SOLUTION = """\
@@
-    window[slot] = start > 0 ? signal[item] : 0;
+    window[slot] = item >= 0 ? signal[item] : 0;
"""

_NEAR_MISS = """\
@@
-    window[slot] = start > 0 ? signal[item] : 0;
+    window[slot] = start > 0 ? signal[max(item, 0)] : 0;
"""

CPP = Cpp(
    starter=_STARTER,
    solution=_SOLUTION,
    near_miss=_NEAR_MISS,
    task=(
        "Each output of this program should be the sum of the `width` items that end at its own, "
        "where items before the start count as 0. A block loads its *tile* of the signal, and the "
        "*halo* of items before it. The program works as long as the halo is no wider than a "
        "tile. Make it right for any length, and any width up to 2,000."
    ),
    hint=(
        "The guard `start > 0` asks whether the tile is the first. What should it ask about the "
        "item that is being read?"
    ),
    why_it_misses=(
        "Clamping the index keeps the read inside the array, but an item before the start then "
        "counts as the first item, and not as 0:"
    ),
)
