// A softmax with one block for each row, after llama.cpp's soft_max_f32.

#include "../../support.cuh"

#include "../../random.cuh"

constexpr int WARP = 32;
constexpr unsigned ALL_LANES = 0xffffffff;

__device__ float warp_max(float value) {
  for (int distance = WARP / 2; distance > 0; distance /= 2)
    value = fmaxf(value, __shfl_xor_sync(ALL_LANES, value, distance));
  return value;
}

__device__ float warp_sum(float value) {
  for (int distance = WARP / 2; distance > 0; distance /= 2)
    value += __shfl_xor_sync(ALL_LANES, value, distance);
  return value;
}

__global__ void softmax(const float* scores, int columns, float* out) {
  __shared__ float slots[WARP];
  int column = threadIdx.x, warp = column / WARP, lane = column % WARP;
  size_t at = size_t(blockIdx.x) * columns + column;
  float score = column < columns ? scores[at] : -INFINITY;

  float top = warp_max(score);
  if (blockDim.x > WARP) {
    if (warp == 0)
      slots[lane] = -INFINITY;  // CLEAR 1
    __syncthreads();
    if (lane == 0) slots[warp] = top;  // STORE 1
    __syncthreads();
    top = warp_max(slots[lane]);  // READ 1
  }

  float weight = expf(score - top);
  float total = warp_sum(weight);
  if (blockDim.x > WARP) {
    if (warp == 0)  // FAULT: no barrier since READ 1
      slots[lane] = 0;  // CLEAR 2
    __syncthreads();
    if (lane == 0) slots[warp] = total;  // STORE 2
    __syncthreads();
    total = warp_sum(slots[lane]);  // READ 2
  }

  if (column < columns) out[at] = weight / total;
}

int main(int argc, char** argv) {
  Flags flags(argc, argv, "--columns --rows --repeats");
  int columns = flags.integer("--columns", 128), rows = flags.integer("--rows", 1);
  int repeats = flags.integer("--repeats", 1);
  require(1 <= columns && columns <= 1024, "this softmax takes from 1 to 1,024 columns");
  require(rows >= 1 && repeats >= 1, "rows and repeats are at least 1");
  Random random;
  std::vector<float> scores(size_t(rows) * columns), got;
  std::vector<double> expected(scores.size()), totals(rows);
  for (size_t i = 0; i < scores.size(); ++i) {
    scores[i] = random.uniform(1, 3);
    totals[i / columns] += expected[i] = exp(double(scores[i]));
  }
  for (size_t i = 0; i < scores.size(); ++i) expected[i] /= totals[i / columns];

  int threads = WARP;
  while (threads < columns) threads *= 2;
  float *device_scores = to_device(scores), *out = device_array<float>(scores.size());
  long long wrong = 0;
  for (int repeat = 0; repeat < repeats; ++repeat) {
    softmax<<<rows, threads>>>(device_scores, columns, out);
    got = to_host(out, scores.size());
    for (size_t start = 0; start < got.size(); start += columns) {
      bool right = true;
      for (size_t i = start; i < start + columns; ++i)
        right &= fabs(got[i] - expected[i]) <= 1e-4 * expected[i];
      wrong += !right;
    }
  }
  printf("wrong rows: %lld of %lld\n", wrong, 1ll * repeats * rows);
  output("got", std::vector(got.begin(), got.begin() + columns));
  output("expected", std::vector(expected.begin(), expected.begin() + columns));
  output("wrong", wrong);
}
