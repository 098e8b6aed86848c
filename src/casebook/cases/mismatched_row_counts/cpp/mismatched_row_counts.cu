// Multiply a few tokens by one expert's matrix, after ik_llama.cpp's mul_mat_vec_q.

#include "../../support.cuh"

constexpr int WIDTH = 32;  // of a row, and of a block: each thread has one column

__device__ float warp_sum(float value) {
  for (int distance = 16; distance > 0; distance /= 2)
    value += __shfl_xor_sync(0xFFFFFFFF, value, distance);
  return value;
}

__global__ void multiply(const float* matrix, const float* inputs, float* out, int tokens,
                         int rows) {
  int rows_per_block = tokens == 1 ? 1 : 2;  // FAULT: the host counts otherwise for 2 or 3 tokens
  int first = rows_per_block * blockIdx.x, column = threadIdx.x;
  for (int row = first; row < first + rows_per_block; ++row)
    for (int token = 0; token < tokens; ++token) {
      float total = warp_sum(matrix[row * WIDTH + column] * inputs[token * WIDTH + column]);
      if (column == 0 && row < rows) out[token * rows + row] = total;
    }
}

void launch(const float* weights, int expert, const float* inputs, float* out, int tokens,
            int rows) {
  int rows_per_block = tokens < 4 ? 1 : 2;
  int blocks = (rows + rows_per_block - 1) / rows_per_block;
  multiply<<<blocks, WIDTH>>>(weights + expert * rows * WIDTH, inputs, out, tokens, rows);
}

std::vector<float> small_numbers(int count, int period) {
  std::vector<float> numbers(count);
  for (int i = 0; i < count; ++i) numbers[i] = i % period - period / 2;
  return numbers;
}

// Says what a call returned, and stops at the first error.
void step(const char* what, cudaError_t error) {
  printf("%s: %s\n", what, cudaGetErrorString(error));
  check(error);
}

int main(int argc, char** argv) {
  Flags flags(argc, argv, "--tokens --expert --experts --rows --wait");
  int tokens = flags.integer("--tokens", 2), expert = flags.integer("--expert", 255);
  int experts = flags.integer("--experts", 256), rows = flags.integer("--rows", 64);
  require(tokens >= 1 && tokens <= 8 && expert >= 0 && expert < experts && experts <= 4096 &&
              rows >= 1 && rows <= 256,
          "tokens is 1 to 8, rows 1 to 256, experts 1 to 4,096, and expert 0 to experts - 1");
  std::vector<float> weights = small_numbers(experts * rows * WIDTH, 11);
  std::vector<float> inputs = small_numbers(tokens * WIDTH, 7);
  int results = tokens * rows;
  float* d_inputs = to_device(inputs);
  float* d_out = device_array<float>(results);
  float* d_next = device_array<float>(results);  // stands for another GPU's memory
  float* d_weights = to_device(weights);         // last, so that no array of ours comes after it

  launch(d_weights, expert, d_inputs, d_out, tokens, rows);
  step("launch the kernel", cudaGetLastError());
  if (flags.has("--wait")) step("wait for the kernel", cudaDeviceSynchronize());
  step("queue the copy",
       cudaMemcpyAsync(d_next, d_out, results * sizeof(float), cudaMemcpyDeviceToDevice));
  step("wait for the copy", cudaStreamSynchronize(0));

  std::vector<float> got = to_host(d_next, results), expected(results);
  int right = 0;
  for (int i = 0; i < results; ++i) {
    const float* row = &weights[(expert * rows + i % rows) * WIDTH];
    for (int column = 0; column < WIDTH; ++column)
      expected[i] += row[column] * inputs[i / rows * WIDTH + column];
    right += got[i] == expected[i];
  }
  printf("%d of %d results are right\n", right, results);
  output("got", got);
  output("expected", expected);
}
