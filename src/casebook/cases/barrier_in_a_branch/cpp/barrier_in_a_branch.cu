// Combine the results of several warps, after the end of llama.cpp's flash attention kernel.

#include "../../support.cuh"

constexpr int WARP = 32, WARPS = 4;

__global__ void combine(const float* maxima, const float* values, float* out, int parallel,
                        int tiles) {
  __shared__ float scales[WARPS], tile[WARPS][WARP];
  int warp = threadIdx.y, lane = threadIdx.x;
  bool leads = warp % parallel == 0;
  float value = values[warp * WARP + lane];
  if (lane == 0) scales[warp] = maxima[warp];
  __syncthreads();

  float top = -INFINITY;
  if (leads) {
    for (int other = warp; other < warp + parallel; ++other) top = fmaxf(top, scales[other]);
    __syncthreads();  // FAULT: only the leading warps come here
    if (lane < parallel) scales[warp + lane] = expf(scales[warp + lane] - top);
  }

  for (int step = 0; step < tiles; ++step) {
    tile[warp][lane] = value + step;  // this thread's next result
    __syncthreads();  // FULL: the tile may be read
    if (leads) {
      float total = 0;
      for (int other = warp; other < warp + parallel; ++other)
        total += scales[other] * tile[other][lane];
      out[(step * WARPS + warp) / parallel * WARP + lane] = total;
    }
    __syncthreads();  // FREE: the tile may be overwritten
  }
}

int main(int argc, char** argv) {
  Flags flags(argc, argv, "--parallel --tiles --repeats");
  int parallel = flags.integer("--parallel", 4), tiles = flags.integer("--tiles", 3);
  int repeats = flags.integer("--repeats", 1);
  require(parallel == 1 || parallel == 2 || parallel == 4, "parallel is 1, 2 or 4");
  require(tiles >= 1 && repeats >= 1, "tiles and repeats are at least 1");
  require(tiles <= INT_MAX / (WARPS * WARP), "there are too many values for an int to count");
  std::vector<float> levels{0, 1, 2, 3}, input(WARPS * WARP), got;
  std::vector<float> expected(tiles * WARPS / parallel * WARP);
  for (int i = 0; i < WARPS * WARP; ++i) {
    int warp = i / WARP, last = warp / parallel * parallel + parallel - 1;
    input[i] = i % 7 + 1;
    for (int step = 0; step < tiles; ++step)
      expected[(step * WARPS + warp) / parallel * WARP + i % WARP] +=
          expf(levels[warp] - levels[last]) * (input[i] + step);
  }

  float *maxima = to_device(levels), *values = to_device(input);
  float* out = device_array<float>(expected.size());
  int wrong = 0;
  for (int run = 0; run < repeats; ++run) {
    combine<<<1, dim3(WARP, WARPS)>>>(maxima, values, out, parallel, tiles);
    got = to_host(out, expected.size());
    bool right = true;
    for (size_t i = 0; i < got.size(); ++i)
      right &= fabsf(got[i] - expected[i]) <= 1e-5f * expected[i];
    wrong += !right;
  }

  printf("first item: got %.2f, expected %.2f\n", got[0], expected[0]);
  printf("wrong runs: %d of %d\n", wrong, repeats);
  output("got", got);
  output("expected", expected);
  output("wrong", wrong);
  output("tried", repeats);
}
