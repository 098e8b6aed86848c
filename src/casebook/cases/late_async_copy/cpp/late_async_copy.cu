// A small matrix product whose tiles arrive by cp.async, after CUTLASS's main loop for Ampere.

#include <cuda_pipeline.h>

#include "../../support.cuh"

constexpr int SIDE = 8;            // the product is 8 by 8, with a thread for each number
constexpr int TILE = SIDE * SIDE;  // a tile is DEPTH columns of A, and then DEPTH rows of B
constexpr int DEPTH = SIDE / 2;
constexpr int STAGES = 3;

using Stage = float[TILE];

__device__ void fetch(Stage* ring, const float* input, int tile, int tiles) {
  const float* source = input + min(tile, tiles - 1) * TILE;
  int at = 4 * threadIdx.x;  // a copy is of 4 numbers, or 16 bytes
  if (at < TILE)
    __pipeline_memcpy_async(&ring[tile % STAGES][at], &source[at], 16);
  __pipeline_commit();
}

__device__ float multiply(const float* tile) {
  int row = threadIdx.x % SIDE, column = threadIdx.x / SIDE;
  float sum = 0;
  for (int k = 0; k < DEPTH; ++k)
    sum += tile[k * SIDE + row] * tile[(DEPTH + k) * SIDE + column];
  return sum;
}

__device__ float main_loop(Stage* ring, const float* input, int tiles) {
  for (int tile = 0; tile < STAGES - 1; ++tile) fetch(ring, input, tile, tiles);
  __pipeline_wait_prior(STAGES - 2);
  __syncthreads();
  float sum = 0;
  for (int tile = 0; tile < tiles; ++tile) {
    fetch(ring, input, tile + STAGES - 1, tiles);
    sum += multiply(ring[tile % STAGES]);
    __pipeline_wait_prior(STAGES - 2);
    __syncthreads();
  }
  return sum;  // FAULT return: the last copy is still in flight
}

__device__ void epilogue(float* staged, float sum, float* out) {
  int row = threadIdx.x % SIDE, column = threadIdx.x / SIDE;
  staged[row * SIDE + column] = sum;  // FAULT store: that copy may land on this
  __syncthreads();
  out[threadIdx.x] = staged[threadIdx.x];
}

__global__ void product(const float* input, int tiles, float* out) {
  __shared__ __align__(16) Stage ring[STAGES];
  float sum = main_loop(ring, input + size_t(blockIdx.x) * tiles * TILE, tiles);
  epilogue(ring[0], sum, out + size_t(blockIdx.x) * TILE);
}

int main(int argc, char** argv) {
  Flags flags(argc, argv, "--tiles --blocks --repeats --pinned");
  int tiles = flags.integer("--tiles", 5), blocks = flags.integer("--blocks", 1);
  int repeats = flags.integer("--repeats", 1);
  require(tiles >= 1 && blocks >= 1 && repeats >= 1, "tiles, blocks and repeats are at least 1");
  require(1ll * tiles * blocks <= 1 << 20, "tiles times blocks is at most 1,048,576");
  std::vector<float> input(size_t(blocks) * tiles * TILE), expected(size_t(blocks) * TILE), got;
  for (size_t i = 0; i < input.size(); ++i) input[i] = 2 + i % 7;  // so that every sum is exact
  for (size_t tile = 0; tile < size_t(blocks) * tiles; ++tile)
    for (int at = 0; at < TILE; ++at)
      for (int k = 0; k < DEPTH; ++k)
        expected[tile / tiles * TILE + at] += input[tile * TILE + k * SIDE + at / SIDE] *
                                              input[tile * TILE + (DEPTH + k) * SIDE + at % SIDE];

  float *source = to_device(input), *out = device_array<float>(expected.size());
  if (flags.has("--pinned")) {  // the host's memory, which is much slower for a kernel to read
    check(cudaMallocHost(&source, input.size() * sizeof(float)));
    for (size_t i = 0; i < input.size(); ++i) source[i] = input[i];
  }
  long long wrong = 0;
  for (int repeat = 0; repeat < repeats; ++repeat) {
    product<<<blocks, TILE>>>(source, tiles, out);
    got = to_host(out, expected.size());
    for (size_t i = 0; i < got.size(); ++i) wrong += got[i] != expected[i];
  }
  printf("wrong numbers: %lld of %lld\n", wrong, 1ll * repeats * blocks * TILE);
  output("got", std::vector(got.begin(), got.begin() + TILE));
  output("expected", std::vector(expected.begin(), expected.begin() + TILE));
  output("wrong", wrong);
}
