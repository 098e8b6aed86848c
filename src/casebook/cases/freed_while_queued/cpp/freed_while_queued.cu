// Look up each request's last token on a second stream, after SGLang's resolve_future.
// The pool here is CUDA's own, behind cudaMallocAsync and cudaFreeAsync.

#include <cassert>

#include "../../support.cuh"

constexpr int REQUESTS = 4, ROWS = 8;
using Item = long long;

cudaEvent_t event_in(cudaStream_t stream) {
  cudaEvent_t event;
  check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
  check(cudaEventRecord(event, stream));
  return event;
}

__global__ void earlier_work(int milliseconds) {
  for (int i = 0; i < milliseconds; ++i) __nanosleep(1000000);
}

__global__ void arange(Item* indices) {
  indices[threadIdx.x] = 1 + threadIdx.x;
}

__global__ void fill(Item* other, Item value) {
  other[threadIdx.x] = value;
}

__global__ void gather(const Item* table, const Item* indices, Item* out) {
  Item row = indices[threadIdx.x];
  assert(0 <= row && row < ROWS);
  out[threadIdx.x] = table[row];
}

void run_batch(const Item* table, Item* out, cudaStream_t forward) {
  Item* indices;
  check(cudaMallocAsync(&indices, REQUESTS * sizeof(Item), 0));
  arange<<<1, REQUESTS>>>(indices);
  check(cudaStreamWaitEvent(forward, event_in(0)));  // the forward stream waits for the indices
  gather<<<1, REQUESTS, 0, forward>>>(table, indices, out);  // FAULT read: only queued
  check(cudaFreeAsync(indices, 0));  // FAULT free: in the default stream's order
}

void prepare_next(int count, Item value, cudaStream_t stream) {
  Item* other;
  check(cudaMallocAsync(&other, count * sizeof(Item), stream));
  fill<<<1, count, 0, stream>>>(other, value);
  check(cudaFreeAsync(other, stream));
}

int main(int argc, char** argv) {
  Flags flags(argc, argv, "--value --count --stream --backlog --repeats");
  int value = flags.integer("--value", 1000), count = flags.integer("--count", REQUESTS);
  int backlog = flags.integer("--backlog", 50), repeats = flags.integer("--repeats", 1);
  std::string stream = flags.text("--stream", "default");
  require(stream == "default" || stream == "forward", "the streams are: default, forward");
  require(1 <= count && count <= 1024 && repeats >= 1 && backlog >= 0,
          "count is from 1 to 1024, repeats at least 1, and backlog at least 0");
  std::vector<Item> tokens(ROWS), got;
  for (int row = 0; row < ROWS; ++row) tokens[row] = 100 + row;
  std::vector<Item> expected(tokens.begin() + 1, tokens.begin() + 1 + REQUESTS);
  Item *table = to_device(tokens), *out = device_array<Item>(REQUESTS);
  cudaStream_t forward;
  check(cudaStreamCreateWithFlags(&forward, cudaStreamNonBlocking));

  // A kernel's first launch is slow, and so is the pool's first block. Either would hide the race.
  Item* first;
  check(cudaMallocAsync(&first, REQUESTS * sizeof(Item), 0));
  earlier_work<<<1, 1>>>(0);
  fill<<<1, REQUESTS>>>(first, 0);
  arange<<<1, REQUESTS>>>(first);
  gather<<<1, REQUESTS>>>(table, first, out);
  check(cudaDeviceSynchronize());

  int wrong = 0;
  for (int run = 0; run < repeats; ++run) {
    earlier_work<<<1, 1, 0, forward>>>(backlog);
    run_batch(table, out, forward);
    prepare_next(count, value, stream == "default" ? 0 : forward);
    check(cudaDeviceSynchronize());
    got = to_host(out, REQUESTS);
    wrong += got != expected;
  }

  printf("got     ");
  for (Item token : got) printf(" %lld", token);
  printf("\nexpected");
  for (Item token : expected) printf(" %lld", token);
  printf("\nwrong runs: %d of %d\n", wrong, repeats);
  output("got", got);
  output("expected", expected);
  output("wrong", wrong);
  output("tried", repeats);
}
