from casebook.lab.description import Cpp

_STARTER = """\
#include <cstdio>
#include <vector>

struct Shape {
  int blocks, threads;
};

Shape launch_shape(int rows) {
  int threads = 2;
  while (threads * (rows <= 100 ? 1 : 80) < rows) threads *= 2;
  return {(rows + threads - 1) / threads, threads};
}

__global__ void count_left(const char* goes_left, int rows, int* counts) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  int count = __syncthreads_count(row < rows && goes_left[row]);
  if (threadIdx.x == 0) counts[blockIdx.x + 1] = count;
}

__global__ void add_up(const int* counts, int blocks, int* out) {
  int total = 0;
  for (int block = 0; block < blocks; ++block) total += counts[block + 1];
  *out = total;
}

// The dataset has so many rows. For each row of the leaf, goes_left has 1 or 0.
int solve(int dataset, const std::vector<char>& goes_left) {
  int rows = goes_left.size();
  Shape shape = launch_shape(rows);
  int slots = launch_shape(dataset).blocks + 1;
  char* d_goes_left;
  int *d_out, *d_counts;
  cudaMalloc(&d_goes_left, rows);
  cudaMalloc(&d_out, sizeof(int));
  cudaMalloc(&d_counts, slots * sizeof(int));
  cudaMemcpy(d_goes_left, goes_left.data(), rows, cudaMemcpyHostToDevice);
  cudaMemset(d_counts, 0, slots * sizeof(int));

  count_left<<<shape.blocks, shape.threads>>>(d_goes_left, rows, d_counts);
  add_up<<<1, 1>>>(d_counts, shape.blocks, d_out);

  int out = 0;
  cudaMemcpy(&out, d_out, sizeof(int), cudaMemcpyDeviceToHost);
  cudaFree(d_goes_left);
  cudaFree(d_out);
  cudaFree(d_counts);
  return out;
}

int main() {
  printf("%d ", solve(200, std::vector<char>(122, 1)));
  printf("(%s)\\n", cudaGetErrorString(cudaGetLastError()));
}
"""

_SOLUTION = """\
@@
-  int slots = launch_shape(dataset).blocks + 1;
+  int slots = shape.blocks + 1;
"""

_NEAR_MISS = """\
@@
   int slots = launch_shape(dataset).blocks + 1;
+  if (shape.blocks >= slots) shape.blocks = slots - 1;
"""

CPP = Cpp(
    starter=_STARTER,
    solution=_SOLUTION,
    near_miss=_NEAR_MISS,
    hint=("Which launch is the `cudaMalloc` of `d_counts` sized for, and which launch uses it?"),
    why_it_misses=(
        "Launching no more blocks than there are slots keeps the kernel in bounds, but the rows "
        "of the blocks that are left out are then never counted:"
    ),
)
