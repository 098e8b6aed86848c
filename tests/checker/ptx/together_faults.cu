// Each kernel gets the findings that its lines are marked with, and no others.
// It is launched as two blocks of 64 threads, and `in` and `out` have 256 items.
#include <cooperative_groups.h>
#include <cuda_awbarrier_primitives.h>
#include <cuda_pipeline.h>
#include <mma.h>
namespace cg = cooperative_groups;
#define KERNEL(name) extern "C" __global__ void name(int* in, int* out)
#define T threadIdx.x
#define OUT out[blockIdx.x * 64 + T]
#define SYNC(number, count) [&] { asm volatile("bar.sync %0, %1;" ::"r"(number), "r"(count) : "memory"); }()
#define ARRIVE(number, count) [&] { asm volatile("bar.arrive %0, %1;" ::"r"(number), "r"(count) : "memory"); }()
#define COPY(to, from) __pipeline_memcpy_async(&to, &from, 4), __pipeline_commit()
__shared__ int s[128];
__shared__ __mbarrier_t bar;

KERNEL(left_out) {
  OUT = __shfl_down_sync(0xffff, in[T], 1, 16);  // warp-misuse: __shfl_down_sync with mask 0x0000ffff
}
KERNEL(absent_lane) {
  if (T % 32 >= 20) return;
  OUT = __shfl_down_sync(~0u, in[T], 8, 16);  // warp-misuse: gives lane 16 the value of lane 24
}
KERNEL(absent_lanes_beyond_the_width) {
  if (T % 32 >= 16) return;
  OUT = __shfl_down_sync(~0u, in[T], 8, 16);
}
KERNEL(stuck_reduction) {
  if (T % 2) OUT = __reduce_add_sync(~0u, in[T]);  // warp-misuse: __reduce_add_sync with mask
  __syncthreads();
}
KERNEL(trusts_activemask) {
  int x = in[T];
  if (x >= 0) {
    unsigned active = __activemask();  // warp-misuse: __activemask names only
    for (int by = 16; by; by /= 2) x += __shfl_down_sync(active, x, by);
  }
  OUT = x;
}
KERNEL(ranks_by_activemask) {
  if (in[T] % 3) {
    unsigned active = __activemask();
    OUT = __shfl_sync(active, in[T], __ffs(active) - 1);
    __syncwarp(active);
  }
}
KERNEL(half_a_warp_multiplies) {
  if (T % 32 >= 16) return;
  double c = 0, d = 0;
  asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1}, {%2}, {%2}, {%0,%1};"
      : "+d"(c), "+d"(d) : "d"(in[T] * 1.0));  // warp-misuse: whole of its warp
  OUT = c + d;
}
KERNEL(tile_past_the_end) {
  nvcuda::wmma::fragment<nvcuda::wmma::accumulator, 16, 16, 16, int> sums;
  nvcuda::wmma::fill_fragment(sums, 0);
  if (blockIdx.x == 0 && T < 32)
    store_matrix_sync(out, sums, 24, nvcuda::wmma::mem_row_major);  // out-of-bounds: write
}

KERNEL(barriers_apart) {
  if (T < 32) {
    s[T] = in[T];
    __syncthreads();  // divergent-barrier: waits at line
    OUT = 1;
  } else {
    __syncthreads();
    OUT = s[T - 32];
  }
}
KERNEL(warps_with_different_jobs) {
  if (T < 32) s[T] = in[T], cg::this_thread_block().sync(), SYNC(1, 64), OUT = s[T];
  else cg::this_thread_block().sync(), s[T - 32] *= 2, SYNC(1, 64);
}
KERNEL(one_warp_leaves) {
  s[T] = in[T];
  if (T >= 32) { ARRIVE(1, 64); return; }
  SYNC(1, 64);
  OUT = s[T + 32];
}
KERNEL(arrives_at_the_plain_barrier) {
  s[T] = in[T];
  if (T >= 32) ARRIVE(0, 64);
  else __syncthreads(), OUT = s[T + 32];
}
KERNEL(too_many_expected) {
  SYNC(1, 96);  // divergent-barrier: waits for ever at barrier 1, which is for 96 threads, of which 64 come
}
KERNEL(crossed) {
  if (T < 32) SYNC(1, 64);  // divergent-barrier: while others wait on line
  else SYNC(2, 64), OUT = 1;  // divergent-barrier: barrier 2
}
KERNEL(counts_differ) {
  SYNC(1, T < 32 ? 64 : 32);  // divergent-barrier: is for 32 threads here, and 64
}
KERNEL(part_of_a_warp) {
  SYNC(1, 48 + in[0]);  // divergent-barrier: for 48 threads
}
KERNEL(outside_its_group) {
  s[T] = in[T];  // race: nothing orders
  SYNC(1 + T / 32, 32);
  OUT = s[T ^ 32];
}
KERNEL(writes_after_arriving) {
  if (T < 32) {
    ARRIVE(1, 64);
    s[T] = in[T];  // race: nothing orders
  } else {
    SYNC(1, 64);
    s[T + 32] = s[T - 32];
  }
}
KERNEL(arriving_is_not_waiting) {
  s[T] = in[T];  // race: nothing orders
  if (T < 32) ARRIVE(1, 64), OUT = s[T + 32];
  else SYNC(1, 64);
}

KERNEL(no_wait) {
  s[T] = -1;
  COPY(s[T], in[T]);
  OUT = s[T];  // race: while a copy to it is in flight
  __pipeline_wait_prior(0);
}
KERNEL(barrier_for_a_wait) {
  COPY(s[T], in[T]);
  __syncthreads();
  OUT = s[T ^ 32];  // race: while a copy to it is in flight
}
KERNEL(wait_after_the_barrier) {
  COPY(s[T], in[T]);
  __syncthreads();
  __pipeline_wait_prior(0);
  OUT = s[T ^ 32];  // race: in flight
}
KERNEL(one_group_short) {
  COPY(s[T], in[T]);
  COPY(s[T + 64], in[T]);
  __pipeline_wait_prior(1);
  OUT = s[T];
  OUT += s[T + 64];  // race: in flight
}
KERNEL(never_committed) {
  __pipeline_memcpy_async(&s[T], &in[T], 4);
  __pipeline_wait_prior(0);
  OUT = s[T];  // race: in flight
}
KERNEL(lands_on_the_answer) {
  COPY(s[T], in[T]);
  __syncthreads();
  s[T ^ 32] = -1;  // race: is written by
  __pipeline_wait_prior(0);
  __syncthreads();
  OUT = s[T];
}
KERNEL(begun_too_soon) {
  s[T] = 1;
  __syncthreads();
  OUT = s[T ^ 32];
  COPY(s[T], in[T]);  // race: nothing orders
  __syncthreads();
  __pipeline_wait_prior(0);
}
KERNEL(source_changes) {
  COPY(s[T], OUT);
  OUT = 5;  // race: while a copy from it is in flight
  __pipeline_wait_prior(0);
}
KERNEL(in_place) {
  for (int turn = 0; turn < 3; ++turn) {
    COPY(s[T], OUT);
    if (T % 2) __pipeline_wait_prior(0), OUT = s[T] + 1;
    else __pipeline_commit(), __pipeline_wait_prior(1), OUT = s[T] + 2;
  }
}
KERNEL(copy_past_the_end) {
  COPY(s[T], in[T + 200]);  // out-of-bounds: read
  __pipeline_wait_prior(0);
}

#define SET_UP if (T == 0) __mbarrier_init(&bar, 64)
#define WAIT(token) while (!__mbarrier_test_wait(&bar, token)) {}
KERNEL(never_set_up) {
  __mbarrier_arrive(&bar);  // uninitialized: has not been initialised
}
KERNEL(set_up_with_no_barrier) {
  SET_UP;  // race: nothing orders
  __mbarrier_arrive(&bar);
}
KERNEL(writes_between_arrival_and_wait) {
  SET_UP;
  __syncthreads();
  auto token = __mbarrier_arrive(&bar);
  s[T] = in[T];  // race: nothing orders
  WAIT(token);
  OUT = s[T ^ 32];
}
KERNEL(copy_not_tracked) {
  SET_UP;
  __syncthreads();
  COPY(s[T], in[T]);
  auto token = __mbarrier_arrive(&bar);
  WAIT(token);
  OUT = s[T ^ 32];  // race: in flight
}
KERNEL(tracked_but_not_awaited) {
  SET_UP;
  __syncthreads();
  COPY(s[T], in[T]);
  __pipeline_arrive_on(&bar);
  __syncthreads();
  OUT = s[T ^ 32];  // race: in flight
}
