#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cuda_awbarrier_primitives.h>
#include <cuda_pipeline.h>

#include <cuda/barrier>
#include <cuda/pipeline>
#pragma nv_diag_suppress static_var_with_dynamic_init
using BlockBarrier = cuda::barrier<cuda::thread_scope_block>;

KERNEL(primitives) {
  __shared__ int4 stages[3][THREADS];
  for (int turn = -2; turn < 6; ++turn) {
    if (turn < 4)
      __pipeline_memcpy_async(&stages[(turn + 2) % 3][threadIdx.x],
                              in + 4 * ((turn + 2) * THREADS + threadIdx.x), 16);
    __pipeline_commit();
    if (turn < 0) continue;
    __pipeline_wait_prior(2);
    __syncthreads();
    note(out, stages[turn % 3][threadIdx.x ^ 77].z);
    __syncthreads();
  }
}

// The last thread's source would end past the array, were all of it read.
KERNEL(padded) {
  __shared__ int4 items[2][THREADS];
  unsigned to = __cvta_generic_to_shared(&items[0][threadIdx.x]), size = (127 - threadIdx.x) % 17;
  const int* from = in + INPUTS - 4 * (THREADS - 1 - threadIdx.x);
  asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16, %2;" ::"r"(to), "l"(from), "r"(size));
  asm volatile("{ .reg .pred p; setp.lt.u32 p, %2, 8; cp.async.ca.shared.global [%0], [%1], 8, p; }"
               ::"r"(to + (unsigned)sizeof items[0]), "l"(from), "r"(size));
  asm volatile("cp.async.wait_all;" ::: "memory");
  int4 got = items[0][threadIdx.x];
  note(out, got.x), note(out, got.y), note(out, got.z), note(out, got.w);
  note(out, items[1][threadIdx.x].y);
}

KERNEL(group_copy) {
  __shared__ alignas(16) int items[300];
  auto block = cooperative_groups::this_thread_block();
  for (int turn = 0; turn < 2; ++turn) {
    cooperative_groups::memcpy_async(block, items, in + 300 * turn, sizeof items);
    cooperative_groups::wait(block);
    note(out, items[299 - 2 * threadIdx.x]);
    block.sync();
  }
}

KERNEL(own_pipeline) {
  __shared__ int stages[2][THREADS];
  auto pipeline = cuda::make_pipeline();
  for (int turn = 0, fetched = 0; turn < 5; ++turn) {
    for (; fetched < 5 && fetched < turn + 2; ++fetched) {
      pipeline.producer_acquire();
      cuda::memcpy_async(&stages[fetched % 2][threadIdx.x], in + fetched * THREADS + threadIdx.x,
                         sizeof(int), pipeline);
      pipeline.producer_commit();
    }
    pipeline.consumer_wait();
    note(out, stages[turn % 2][threadIdx.x]);
    pipeline.consumer_release();
  }
}

KERNEL(split_barrier) {
  __shared__ BlockBarrier barrier;
  __shared__ int items[THREADS];
  if (threadIdx.x == 0) init(&barrier, THREADS);
  __syncthreads();
  for (int turn = 0; turn < 3; ++turn) {
    if (turn == 1 && threadIdx.x >= 64) return barrier.arrive_and_drop();
    items[threadIdx.x] = in[turn * THREADS + threadIdx.x];
    auto token = barrier.arrive();
    note(out, turn);
    barrier.wait(std::move(token));
    note(out, items[threadIdx.x ^ 37]);
    barrier.arrive_and_wait();
  }
}

KERNEL(barrier_copy) {
  __shared__ BlockBarrier barrier;
  __shared__ alignas(16) int items[4 * THREADS];
  auto block = cooperative_groups::this_thread_block();
  if (threadIdx.x == 0) init(&barrier, THREADS);
  block.sync();
  for (int turn = 0; turn < 2; ++turn) {
    cuda::memcpy_async(block, items, in + 512 * turn, cuda::aligned_size_t<16>(sizeof items), barrier);
    barrier.arrive_and_wait();
    note(out, items[511 - 3 * threadIdx.x]);
    block.sync();
  }
}

KERNEL(shared_pipeline) {
  __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 2> state;
  __shared__ int stages[2][THREADS];
  auto block = cooperative_groups::this_thread_block();
  auto pipeline = cuda::make_pipeline(block, &state);
  for (int turn = 0, fetched = 0; turn < 5; ++turn) {
    for (; fetched < 5 && fetched < turn + 2; ++fetched) {
      pipeline.producer_acquire();
      cuda::memcpy_async(block, stages[fetched % 2], in + fetched * THREADS, sizeof stages[0], pipeline);
      pipeline.producer_commit();
    }
    pipeline.consumer_wait();
    note(out, stages[turn % 2][threadIdx.x ^ 99]);
    pipeline.consumer_release();
  }
}

KERNEL(barrier_primitives) {
  __shared__ __mbarrier_t barrier;
  __shared__ int items[THREADS];
  if (threadIdx.x == 0) __mbarrier_init(&barrier, THREADS);
  __syncthreads();
  __pipeline_memcpy_async(&items[threadIdx.x], in + threadIdx.x, sizeof(int));
  __pipeline_arrive_on(&barrier);
  __mbarrier_token_t token = __mbarrier_arrive(&barrier);
  while (!__mbarrier_test_wait(&barrier, token)) {}
  note(out, items[threadIdx.x ^ 65]);
  __syncthreads();
  if (threadIdx.x == 0) __mbarrier_inval(&barrier);
}
