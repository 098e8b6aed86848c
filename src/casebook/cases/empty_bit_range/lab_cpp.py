from casebook.lab.description import Cpp

_STARTER = """\
#include <algorithm>
#include <cstdio>
#include <vector>

__global__ void one_pass(const int* source, int* target, int n, int shift, int bits) {
  int i = threadIdx.x, mask = (1 << bits) - 1;
  int mine = (source[i] >> shift) & mask, place = 0;
  for (int j = 0; j < n; ++j) {
    int other = (source[j] >> shift) & mask;
    place += other < mine || (other == mine && j < i);
  }
  target[place] = source[i];
}

std::vector<int> solve(const std::vector<int>& keys, int begin, int end) {
  int n = keys.size();
  size_t bytes = n * sizeof(int);
  int *d_keys, *d_out, *d_spare;
  cudaMalloc(&d_keys, bytes);
  cudaMalloc(&d_out, bytes);
  cudaMalloc(&d_spare, bytes);
  cudaMemcpy(d_keys, keys.data(), bytes, cudaMemcpyHostToDevice);
  cudaMemset(d_out, 0, bytes);

  int passes = (end - begin + 3) / 4;
  int* pair[2] = {d_spare, d_out};
  if (passes % 2 == 1) std::swap(pair[0], pair[1]);
  const int* source = d_keys;
  for (int pass = 0; pass < std::max(passes, 1); ++pass) {
    int shift = begin + 4 * pass;
    one_pass<<<1, n>>>(source, pair[pass % 2], n, shift, std::min(4, end - shift));
    source = pair[pass % 2];
  }

  std::vector<int> out(n);
  cudaMemcpy(out.data(), d_out, bytes, cudaMemcpyDeviceToHost);
  cudaFree(d_keys);
  cudaFree(d_out);
  cudaFree(d_spare);
  return out;
}

int main() {
  for (int key : solve({7, 2, 9, 4}, 0, 4)) printf("%d ", key);
  printf("and ");
  for (int key : solve({7, 2, 9, 4}, 0, 0)) printf("%d ", key);
  printf("(%s)\\n", cudaGetErrorString(cudaGetLastError()));
}
"""

_SOLUTION = """\
@@
-  for (int pass = 0; pass < std::max(passes, 1); ++pass) {
+  if (passes == 0) cudaMemcpy(d_out, d_keys, bytes, cudaMemcpyDeviceToDevice);
+  for (int pass = 0; pass < passes; ++pass) {
"""

_NEAR_MISS = """\
@@
-  for (int pass = 0; pass < std::max(passes, 1); ++pass) {
+  for (int pass = 0; pass < passes; ++pass) {
"""

CPP = Cpp(
    starter=_STARTER,
    solution=_SOLUTION,
    near_miss=_NEAR_MISS,
    task=(
        "This program sorts keys by their bits from `begin` up to `end`, four bits in each "
        "*pass*. The passes go back and forth between two buffers, so that the last should land "
        "in `d_out`. When `begin` equals `end`, the keys should come back in the order that they "
        "had. Make that case right too."
    ),
    hint=(
        "When `passes` is 0, which buffer does the kernel write, and which does `cudaMemcpy` "
        "bring back?"
    ),
    why_it_misses=("Making no pass is not enough, because nothing has copied the keys to `d_out`:"),
)
