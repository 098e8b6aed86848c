// Runs a release's attention kernel in float16, on one head of 128 numbers, at each length up to 64
// and with different leftovers in each cache. upstream.py writes released_kernel.cuh.

#include <cassert>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <random>
#include <string>
#include <vector>

#include "released_kernel.cuh"

constexpr int HEAD = 128, PAGE = 16, PAGES = 4, LONGEST = PAGE * PAGES, THREADS = 128;
using Halves = std::vector<__half>;

void check(cudaError_t error) {
  if (error == cudaSuccess) return;
  fprintf(stderr, "%s\n", cudaGetErrorString(error));
  exit(1);
}

template <class T> struct OnDevice {
  T* data;
  explicit OnDevice(const std::vector<T>& values) {
    check(cudaMalloc(&data, values.size() * sizeof(T)));
    put(values);
  }
  ~OnDevice() { cudaFree(data); }
  void put(const std::vector<T>& values) {
    check(cudaMemcpy(data, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice));
  }
  uint16_t* bits() { return reinterpret_cast<uint16_t*>(data); }  // vLLM's type for float16
};

template <class T> std::vector<T> draw(size_t count, int seed) {
  std::mt19937 random(seed);
  std::vector<T> numbers(count);
  for (T& number : numbers) number = T(ldexp(random(), -31) - 1);
  return numbers;
}

Halves leftovers(const std::string& kind, size_t count) {
  if (kind != "float32") return Halves(count, __half(std::stof(kind)));
  Halves halves(count);
  memcpy((void*)halves.data(), draw<float>(count / 2, 3).data(), 2 * count);
  return halves;
}

// The lengths at which some of the output is not finite, and at which it is finite but wrong.
void sweep(const std::string& in_keys, const std::string& in_values) {
  std::vector<int> table = {2, 0, 3, 1};
  Halves query = draw<__half>(HEAD, 0), got(HEAD);
  Halves keys = draw<__half>(LONGEST * HEAD, 1), values = draw<__half>(LONGEST * HEAD, 2);
  Halves key_cache = leftovers(in_keys, keys.size());
  Halves value_cache = leftovers(in_values, values.size());
  OnDevice<__half> d_query(query), d_keys(key_cache), d_values(value_cache), d_out(got);
  OnDevice<int> d_table(table), d_head({0}), d_length({0});
  float scale = 1 / sqrtf(HEAD);
  std::vector<double> totals(HEAD);
  double all_weights = 0;
  std::string spoilt, wrong;
  for (int token = 0; token < LONGEST; ++token) {
    int page = table[token / PAGE] * HEAD * PAGE, slot = token % PAGE;
    double score = 0;
    for (int i = 0; i < HEAD; ++i) {
      key_cache[page + (i / 8 * PAGE + slot) * 8 + i % 8] = keys[token * HEAD + i];
      value_cache[page + i * PAGE + slot] = values[token * HEAD + i];
      score += scale * double(float(query[i])) * float(keys[token * HEAD + i]);
    }
    for (int i = 0; i < HEAD; ++i) totals[i] += exp(score) * float(values[token * HEAD + i]);
    all_weights += exp(score);

    d_keys.put(key_cache), d_values.put(value_cache), d_length.put({token + 1});
    vllm::single_query_cached_kv_attention_kernel<uint16_t, HEAD, PAGE, THREADS>
        <<<1, THREADS, 2 * HEAD * sizeof(float)>>>(
            d_out.bits(), d_query.bits(), d_keys.bits(), d_values.bits(), d_head.data, scale,
            d_table.data, d_length.data, PAGES, nullptr, HEAD, HEAD * PAGE, HEAD * PAGE);
    check(cudaGetLastError());
    check(cudaMemcpy(got.data(), d_out.data, HEAD * sizeof(__half), cudaMemcpyDeviceToHost));
    bool is_finite = true, is_right = true;
    for (int i = 0; i < HEAD; ++i) {
      is_finite &= std::isfinite(float(got[i]));
      is_right &= fabs(float(got[i]) - totals[i] / all_weights) < 0.005;
    }
    std::string& list = is_finite ? wrong : spoilt;
    if (!is_right) list += (list.empty() ? "" : ", ") + std::to_string(token + 1);
  }
  printf(R"({"keys": "%s", "values": "%s", "not finite": [%s], "wrong": [%s]})", in_keys.c_str(),
         in_values.c_str(), spoilt.c_str(), wrong.c_str());
}

// Frees an array of floats, allocates as much again, and looks at it as float16.
void reuse(size_t bytes) {
  OnDevice<int> neighbour({0});  // a program seldom frees all that it has
  { OnDevice<float> earlier(draw<float>(bytes / 4, 3)); }
  Halves found(bytes / 2);
  __half* cache;
  check(cudaMalloc(&cache, bytes));
  check(cudaMemcpy(found.data(), cache, bytes, cudaMemcpyDeviceToHost));
  check(cudaFree(cache));
  size_t zeros = 0, not_finite = 0;
  for (__half one : found) zeros += float(one) == 0, not_finite += !std::isfinite(float(one));
  printf(R"({"bytes": %zu, "zeros": %zu, "not finite": %zu})", bytes, zeros, not_finite);
}

int main() {
  printf("RESULT {\"sweeps\": [");
  for (const char* in_values : {"0", "60000", "inf", "nan", "float32"})
    sweep("0", in_values), printf(", ");
  sweep("nan", "0");
  printf("], \"reuse\": [");
  reuse(64 << 10), printf(", "), reuse(16 << 20);
  printf("]}\n");
}
