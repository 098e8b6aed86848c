// What orders two accesses: libcu++'s atomics, volatile flags, shuffles and votes.
#include <cuda/atomic>

#include "common.cuh"

namespace ordering_cases {

// Each of these kernels gets zeros, and should leave `wanted` in the first of them.
template <void (*KERNEL)(int*), int WANTED, int GRID = 2>
bool leaves(int) {
  OnDevice<int> memory(Ints(256));
  KERNEL<<<GRID, 64>>>(memory.at);
  return memory.holds({WANTED});
}

template <cuda::thread_scope SCOPE>
using Atomic = cuda::atomic_ref<int, SCOPE>;
constexpr auto BLOCK = cuda::thread_scope_block, DEVICE = cuda::thread_scope_device;
constexpr auto RELAXED = cuda::memory_order_relaxed, ACQUIRE = cuda::memory_order_acquire,
               RELEASE = cuda::memory_order_release, SEQ_CST = cuda::memory_order_seq_cst;

template <cuda::thread_scope SCOPE>
__global__ void count(int* memory) {
  Atomic<SCOPE>(memory[0]).fetch_add(1);  // block_scope_count: race
}

__global__ void count_for_block(int* memory) {
  atomicAdd_block(memory, 1);  // block_scope_intrinsic: race
}

template <cuda::thread_scope SCOPE, cuda::memory_order GIVE, cuda::memory_order TAKE>
__global__ void message(int* memory) {
  Atomic<SCOPE> flag(memory[1]);
  if (threadIdx.x) return;
  if (blockIdx.x == 1) {
    memory[2] = 7;  // relaxed_message: race, block_scope_message: race
    flag.store(1, GIVE);
  } else {
    while (!flag.load(TAKE)) {}
    memory[0] = memory[2];  // unacquired_message: race
  }
}

template <cuda::memory_order GIVE, cuda::memory_order TAKE>
__global__ void atomic_message(int* memory) {
  Atomic<DEVICE> flag(memory[1]), data(memory[2]);
  if (threadIdx.x) return;
  if (blockIdx.x == 1) {
    data.store(7, RELAXED);
    flag.store(1, GIVE);
  } else {
    while (!flag.load(TAKE)) {}
    memory[0] = data.load(RELAXED);  // relaxed_atomic_message: race
  }
}

__global__ void locked(int* memory) {
  Atomic<DEVICE> lock(memory[1]);
  while (lock.exchange(1, ACQUIRE)) {}
  ++memory[0];
  lock.store(0, RELEASE);
}

// As in the CUDA programming guide: the last block reads volatile sums, with no fence of its own.
__global__ void last_block(int* memory) {
  __shared__ bool is_last;
  volatile int* sums = memory + 2;
  if (threadIdx.x == 0) {
    sums[blockIdx.x] = blockIdx.x + 1;
    __threadfence();
    is_last = atomicInc((unsigned*)memory + 1, gridDim.x) == gridDim.x - 1;
  }
  __syncthreads();
  if (is_last && threadIdx.x < gridDim.x) atomicAdd(memory, sums[threadIdx.x]);
}

template <bool GIVES_UP>
__global__ void volatile_flag(int* memory) {
  volatile int* flag = memory + 1;
  if (threadIdx.x) return;
  if (blockIdx.x == 1) {
    memory[2] = 7;
    __threadfence();
    *flag = 1;
  } else {
    int tries = 0;
    while (!*flag && ++tries < 100000) {}
    if (!GIVES_UP && tries == 100000) __trap();
    __threadfence();
    memory[0] = memory[2];  // timed_out_flag: race
  }
}

// An old value of `found` only makes a thread search for longer.
__global__ void search(int* memory) {
  __shared__ volatile int found;
  if (threadIdx.x == 0) found = 0;
  __syncthreads();
  for (int at = threadIdx.x; at < 1000 && !found; at += blockDim.x)
    if (at == 700) found = 1, memory[0] = at;
}

__global__ void volatile_count(int* memory) {
  if (threadIdx.x == 0) *(volatile int*)memory += 1;  // volatile_count: race
}

// Each lane reads its neighbour's item, and then writes its own. Only a warp call is between.
enum Call { SHUFFLE, WIDE_SHUFFLE, SUM_BY_SHUFFLES, VOTE, MATCH, REDUCE };

template <Call CALL>
__device__ int exchanged(int x) {
  for (int apart = 16; CALL == SUM_BY_SHUFFLES && apart; apart /= 2)
    x += __shfl_down_sync(~0u, x, apart);
  if (CALL == SHUFFLE) return __shfl_xor_sync(~0u, x, 1);
  if (CALL == WIDE_SHUFFLE) return __shfl_xor_sync(~0u, x * 0.5, 1);
  if (CALL == VOTE) return __ballot_sync(~0u, x > 0);
  if (CALL == MATCH) return ~__match_any_sync(~0u, x);
  if (CALL == REDUCE) return __reduce_add_sync(~0u, x);
  return x;
}

template <Call CALL>
__global__ void sent_read(int* memory) {
  memory[threadIdx.x] = 7 + exchanged<CALL>(memory[threadIdx.x ^ 1]);
}

// One load brings both halves of a pair.
__global__ void half_sent_read(int* memory) {
  int2 *pairs = (int2*)memory, pair = pairs[threadIdx.x ^ 1];
  pairs[threadIdx.x] = {7 + exchanged<SHUFFLE>(pair.x), pair.y + 1};
}

template <Call CALL>
__global__ void unsent_read(int* memory) {
  int kept = memory[threadIdx.x ^ 1], sent = exchanged<CALL>(memory[64 + threadIdx.x]);
  memory[threadIdx.x] = 7 + kept + sent;  // unshuffled_read: race, unvoted_read: race
}

const Cases CASES{
    {"count", leaves<count<DEVICE>, 128>},
    {"count_in_one_block", leaves<count<BLOCK>, 64, 1>},
    {"message", leaves<message<DEVICE, RELEASE, ACQUIRE>, 7>},
    {"sequential_message", leaves<message<cuda::thread_scope_system, SEQ_CST, SEQ_CST>, 7>},
    {"atomic_message", leaves<atomic_message<RELEASE, ACQUIRE>, 7>},
    {"lock", leaves<locked, 128>},
    {"last_block", leaves<last_block, 10, 4>},
    {"volatile_flag", leaves<volatile_flag<false>, 7>},
    {"search", leaves<search, 700, 1>},
    {"block_scope_count", leaves<count<BLOCK>, 128>},
    {"block_scope_intrinsic", leaves<count_for_block, 128>},
    {"block_scope_message", leaves<message<BLOCK, RELEASE, ACQUIRE>, 7>},
    {"relaxed_message", leaves<message<DEVICE, RELAXED, ACQUIRE>, 7>},
    {"unacquired_message", leaves<message<DEVICE, RELEASE, RELAXED>, 7>},
    {"relaxed_atomic_message", leaves<atomic_message<RELAXED, RELAXED>, 7>},
    {"timed_out_flag", leaves<volatile_flag<true>, 7>},
    {"volatile_count", leaves<volatile_count, 2>},
    {"shuffled_read", leaves<sent_read<SHUFFLE>, 7, 1>},
    {"widely_shuffled_read", leaves<sent_read<WIDE_SHUFFLE>, 7, 1>},
    {"summed_read", leaves<sent_read<SUM_BY_SHUFFLES>, 7, 1>},
    {"voted_read", leaves<sent_read<VOTE>, 7, 1>},
    {"matched_read", leaves<sent_read<MATCH>, 7, 1>},
    {"reduced_read", leaves<sent_read<REDUCE>, 7, 1>},
    {"half_shuffled_read", leaves<half_sent_read, 7, 1>},
    {"unshuffled_read", leaves<unsent_read<SHUFFLE>, 7, 1>},
    {"unvoted_read", leaves<unsent_read<VOTE>, 7, 1>},
};

}  // namespace ordering_cases
