from casebook.lab.description import Cpp

_STARTER = """\
#include <cstdio>
#include <cuda_fp16.h>
#include <vector>

// Each box has two sides: its width, and then its height.
__global__ void diagonals(const __half* sides, int boxes, float* out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < boxes) {
    __half width = sides[2 * i], height = sides[2 * i + 1];
    out[i] = sqrtf(float(width * width + height * height));
  }
}

std::vector<float> solve(const std::vector<__half>& sides) {
  int boxes = sides.size() / 2;
  __half* d_sides;
  float* d_out;
  cudaMalloc(&d_sides, 2 * boxes * sizeof(__half));
  cudaMalloc(&d_out, boxes * sizeof(float));
  cudaMemcpy(d_sides, sides.data(), 2 * boxes * sizeof(__half), cudaMemcpyHostToDevice);

  diagonals<<<(boxes + 31) / 32, 32>>>(d_sides, boxes, d_out);

  std::vector<float> out(boxes);
  cudaMemcpy(out.data(), d_out, boxes * sizeof(float), cudaMemcpyDeviceToHost);
  cudaFree(d_sides);
  cudaFree(d_out);
  return out;
}

int main() {
  for (float diagonal : solve({3.0f, 4.0f, 300.0f, 400.0f})) printf("%g ", diagonal);
  printf("(%s)\\n", cudaGetErrorString(cudaGetLastError()));
}
"""

_SOLUTION = """\
@@
-    __half width = sides[2 * i], height = sides[2 * i + 1];
-    out[i] = sqrtf(float(width * width + height * height));
+    float width = sides[2 * i], height = sides[2 * i + 1];
+    out[i] = sqrtf(width * width + height * height);
"""

_NEAR_MISS = """\
@@
-    out[i] = sqrtf(float(width * width + height * height));
+    out[i] = sqrtf(float(width * width) + float(height * height));
"""

CPP = Cpp(
    starter=_STARTER,
    solution=_SOLUTION,
    near_miss=_NEAR_MISS,
    task=(
        "This program finds the diagonal of each box from its two sides, which are of the 16-bit "
        "type `__half`. The result is a `float`, and yet a box of 300 by 400 gets infinity. Make "
        "it right for any sides that a `__half` can hold."
    ),
    hint=("A `__half` times a `__half` is a `__half`, whatever type the product is later cast to."),
    why_it_misses=(
        "Turning each product into a `float` keeps their sum from overflowing, but by then a "
        "product may have overflowed already:"
    ),
)
