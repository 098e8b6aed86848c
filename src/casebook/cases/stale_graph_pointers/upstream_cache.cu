// Asks llama.cpp's CUDA backend for the copies that fill a key/value cache, a token at a time.

#include <cstdio>
#include <cstdlib>
#include <vector>

#include "ggml-alloc.h"
#include "ggml-backend.h"
#include "ggml-cuda.h"
#include "ggml.h"

constexpr int ROWS = 4, TOKENS = 4, WIDTH = 32;  // two layers, and one block of q8_0 to a key

// With 127 as the largest, q8_0 holds these exactly.
std::vector<float> numbers(int row, int token) {
  std::vector<float> all{127};
  for (int i = 1; i < WIDTH; ++i) all.push_back(1 + (11 * token + WIDTH * row + i) % 127);
  return all;
}

bool holds(const void* bytes, ggml_type type, int row, int token) {
  std::vector<float> found(WIDTH);
  ggml_internal_get_type_traits(type).to_float(bytes, found.data(), WIDTH);
  return found == numbers(row, token);
}

ggml_context* new_context() { return ggml_init({1 << 20, nullptr, true}); }

// Unless it uses flash attention, llama.cpp keeps its values transposed: a token's is a column.
void fill(ggml_type keys, bool transposed) {
  ggml_backend_t backend = ggml_backend_cuda_init(0);
  GGML_ASSERT(backend);
  ggml_context* lasting = new_context();
  ggml_tensor *cache[ROWS], *fresh[ROWS];
  for (int row = 0; row < ROWS; ++row) {
    cache[row] = ggml_new_tensor_1d(lasting, row % 2 ? GGML_TYPE_F16 : keys, TOKENS * WIDTH);
    fresh[row] = ggml_new_tensor_1d(lasting, GGML_TYPE_F32, WIDTH);
  }
  ggml_backend_buffer_clear(ggml_backend_alloc_ctx_tensors(lasting, backend), 0);
  ggml_gallocr_t allocator = ggml_gallocr_new(ggml_backend_get_default_buffer_type(backend));

  for (int token = 0; token < TOKENS; ++token) {
    ggml_context* step = new_context();
    ggml_cgraph* work = ggml_new_graph(step);
    for (int row = 0; row < ROWS; ++row) {
      ggml_backend_tensor_set(fresh[row], numbers(row, token).data(), 0, WIDTH * sizeof(float));
      size_t size = ggml_row_size(cache[row]->type, WIDTH), half = sizeof(ggml_fp16_t);
      ggml_tensor* slot =
          transposed && row % 2
              ? ggml_view_2d(step, cache[row], 1, WIDTH, TOKENS * half, token * half)
              : ggml_view_1d(step, cache[row], WIDTH, token * size);
      ggml_build_forward_expand(work, ggml_cpy(step, fresh[row], slot));
    }
    GGML_ASSERT(ggml_gallocr_alloc_graph(allocator, work));
    GGML_ASSERT(ggml_backend_graph_compute(backend, work) == GGML_STATUS_SUCCESS);
    ggml_free(step);
  }

  const char *name = ggml_type_name(keys), *flag = transposed ? "true" : "false";
  printf("RESULT {\"%s %s\": {\"keys\": \"%s\", \"transposed\": %s, \"right\": [", name, flag, name,
         flag);
  bool has_a_key = false;
  for (int row = 0; row < ROWS; ++row) {
    std::vector<ggml_fp16_t> all(TOKENS * WIDTH);
    ggml_backend_tensor_get(cache[row], all.data(), 0, ggml_nbytes(cache[row]));
    size_t pairs = ggml_row_size(cache[row]->type, WIDTH) / sizeof(ggml_fp16_t);
    bool by_column = transposed && row % 2;
    for (int token = 0; token < TOKENS; ++token) {
      std::vector<ggml_fp16_t> slot;
      for (size_t i = 0; i < pairs; ++i)
        slot.push_back(all[by_column ? i * TOKENS + token : token * pairs + i]);
      printf("%s%d", row || token ? ", " : "", holds(slot.data(), cache[row]->type, row, token));
    }
    // Is layer 1's last key at the address of layer 0's last value?
    int last = TOKENS - 1;
    if (row == 1) has_a_key = holds(&all[by_column ? last : last * pairs], keys, 2, last);
  }
  printf("], \"key among values\": %s}}\n", has_a_key ? "true" : "false");
}

int main() {
  for (ggml_type keys : {GGML_TYPE_Q8_0, GGML_TYPE_F16})
    for (bool transposed : {true, false}) fill(keys, transposed);
}
