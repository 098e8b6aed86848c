from casebook.lab.description import Cpp

_STARTER = """\
#include <cstdio>
#include <numeric>
#include <vector>

__global__ void last_pixels(const double* video, int frames, int pixels, double* out) {
  int frame = blockIdx.x * blockDim.x + threadIdx.x;
  if (frame < frames) {
    long long start = short(frame * pixels);
    out[frame] = video[start + pixels - 1];
  }
}

// The frames lie one after another, and each has so many pixels.
std::vector<double> solve(const std::vector<double>& video, int pixels) {
  int frames = video.size() / pixels;
  double *d_video, *d_out;
  cudaMalloc(&d_video, video.size() * sizeof(double));
  cudaMalloc(&d_out, frames * sizeof(double));
  cudaMemcpy(d_video, video.data(), video.size() * sizeof(double), cudaMemcpyHostToDevice);

  last_pixels<<<(frames + 31) / 32, 32>>>(d_video, frames, pixels, d_out);

  std::vector<double> out(frames);
  cudaMemcpy(out.data(), d_out, frames * sizeof(double), cudaMemcpyDeviceToHost);
  cudaFree(d_video);
  cudaFree(d_out);
  return out;
}

int main() {
  std::vector<double> video(50000);
  std::iota(video.begin(), video.end(), 0);
  for (double pixel : solve(video, 10000)) printf("%g ", pixel);
  printf("(%s)\\n", cudaGetErrorString(cudaGetLastError()));
}
"""

_SOLUTION = """\
@@
-    long long start = short(frame * pixels);
+    long long start = (long long)frame * pixels;
"""

_NEAR_MISS = """\
@@
-    long long start = short(frame * pixels);
+    long long start = frame * pixels;
"""

CPP = Cpp(
    starter=_STARTER,
    solution=_SOLUTION,
    near_miss=_NEAR_MISS,
    task=(
        "This program takes the last pixel of each frame of a video. It cuts a product down to a "
        "`short`, so that the fault shows in a small video. A frame's *offset*, the place where "
        "it starts, is stored in a `long long`, and yet long videos come out wrong. Make it right "
        "for a video of any length."
    ),
    hint=(
        "An `int` times an `int` is an `int`, and bits that the product has lost do not come back "
        "when it is stored in a `long long`. Widen before you multiply."
    ),
    why_it_misses=(
        "Without the cast, the product is still an `int`. Small videos now come out right, and "
        "the offset overflows at 2,147,483,648 instead, as it does in real code:"
    ),
    derived={"pixels": lambda arguments: arguments["video"].shape[1]},
)
