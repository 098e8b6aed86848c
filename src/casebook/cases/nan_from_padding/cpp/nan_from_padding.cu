// Attention over a cache that is kept in pages, after vLLM's paged attention kernel.

#include <cuda_fp16.h>

#include <cstring>

#include "../../random.cuh"
#include "../../support.cuh"

constexpr int HEAD = 8;    // numbers in a query, in a key and in a value
constexpr int PAGE = 16;   // slots in a page, each for one token
constexpr int VECTOR = 8;  // slots that are loaded at once: 16 bytes of __half
constexpr int PAGES = 4, LONGEST = PAGE * PAGES;
const std::vector<int> TABLE = {2, 0, 3, 1};  // the pages that our text is given, in order

struct alignas(16) Vector {
  __half slot[VECTOR];
};

// A cache is [page][number][slot].
__device__ int place(const int* table, int token, int i) {
  return (table[token / PAGE] * HEAD + i) * PAGE + token % PAGE;
}

__global__ void store(const __half* tokens, const int* table, __half* cache) {
  int token = blockIdx.x, i = threadIdx.x;
  cache[place(table, token, i)] = tokens[token * HEAD + i];
}

__device__ float weight_of(const float* query, const __half* key) {
  float score = 0;
  for (int i = 0; i < HEAD; ++i) score += query[i] * float(key[i * PAGE]);
  return expf(score);
}

// Thread i works out number i of the output. Both loops go over whole pages.
__global__ void attend(const float* query, const __half* keys, const __half* values,
                       const int* table, int length, float* out) {
  int i = threadIdx.x, slots = (length + PAGE - 1) / PAGE * PAGE;
  __shared__ float weights[LONGEST];
  for (int token = i; token < slots; token += HEAD) {
    float weight = weight_of(query, keys + place(table, token, 0));
    weights[token] = token < length ? weight : 0.f;
  }
  __syncthreads();

  float total = 0, all_weights = 0;
  for (int first = 0; first < slots; first += VECTOR) {
    Vector vector = *reinterpret_cast<const Vector*>(values + place(table, first, i));
    for (int j = 0; j < VECTOR; ++j) {
      total += weights[first + j] * float(vector.slot[j]);  // FAULT: the padding, times 0
      all_weights += weights[first + j];
    }
  }
  out[i] = total / all_weights;
}

template <class T>
std::vector<T> draw(Random& random, int count) {
  std::vector<T> numbers;
  while (count--) numbers.push_back(T(random.uniform(-1, 1)));
  return numbers;
}

int main(int argc, char** argv) {
  Flags flags(argc, argv, "--length --leftover --fresh");
  int length = flags.integer("--length", 17);
  require(length >= 1 && length <= LONGEST, "the length is from 1 to 64");
  Random random;
  std::vector<float> query = draw<float>(random, HEAD);
  std::vector<__half> keys = draw<__half>(random, LONGEST * HEAD);
  std::vector<__half> values = draw<__half>(random, LONGEST * HEAD);

  // The cache's memory last held ordinary floats, or the leftover in every slot.
  std::vector<__half> old(LONGEST * HEAD, __half(flags.numbers("--leftover", {0})[0]));
  std::vector<float> floats = draw<float>(random, old.size() / 2);
  if (!flags.has("--leftover")) memcpy((void*)old.data(), floats.data(), 2 * old.size());

  bool fresh = flags.has("--fresh");  // nothing has written it
  int* table = to_device(TABLE);
  __half* key_cache = fresh ? device_array<__half>(old.size()) : to_device(old);
  __half* value_cache = fresh ? device_array<__half>(old.size()) : to_device(old);
  store<<<length, HEAD>>>(to_device(keys), table, key_cache);
  store<<<length, HEAD>>>(to_device(values), table, value_cache);
  float* out = device_array<float>(HEAD);
  attend<<<1, HEAD>>>(to_device(query), key_cache, value_cache, table, length, out);
  std::vector<float> got = to_host(out, HEAD);

  std::vector<double> expected(HEAD);
  double all_weights = 0;
  for (int token = 0; token < length; ++token) {
    double score = 0;
    for (int i = 0; i < HEAD; ++i) score += double(query[i]) * float(keys[token * HEAD + i]);
    for (int i = 0; i < HEAD; ++i) expected[i] += exp(score) * float(values[token * HEAD + i]);
    all_weights += exp(score);
  }
  printf("got     ");
  for (float number : got) printf(" %6.3f", std::isnan(number) ? NAN : number);
  printf("\nexpected");
  for (double& number : expected) printf(" %6.3f", number /= all_weights);
  printf("\n");
  output("got", got);
  output("expected", expected);
}
