constexpr unsigned ALL = 0xffffffff;
#define OWN in[blockIdx.x * THREADS + threadIdx.x]

KERNEL(shuffles) {
  int x = OWN, lane = threadIdx.x % 32;
  for (int width = 1; width <= 32; width *= 2)
    for (int by : {0, 1, 3, 16, 37, x & 63}) {
      note(out, __shfl_sync(ALL, x, by, width));
      note(out, __shfl_up_sync(ALL, x, by, width));
      note(out, __shfl_down_sync(ALL, x, by, width));
      note(out, __shfl_xor_sync(ALL, x, by, width));
    }
  note(out, __shfl_sync(ALL, x, -1, 8));
  note(out, __shfl_down_sync(ALL, x * 0.5, 2, 16));
  note(out, __shfl_sync(ALL, x, 3, lane < 16 ? 4 : 8));
  int got, is_valid;
  asm volatile("{ .reg .pred p; shfl.sync.down.b32 %0|p, %2, 3, 20, -1; selp.s32 %1, 1, 0, p; }"
               : "=r"(got), "=r"(is_valid) : "r"(x));
  note(out, got + is_valid);
}

KERNEL(partial_shuffles) {
  int x = OWN, lane = threadIdx.x % 32;
  note(out, __shfl_xor_sync(0xffu << (lane & 24), x, 5, 8));
  if (lane < 16) note(out, __shfl_down_sync(0xffff, x, 4, 16));
  // Lanes meet from different lines, and what they send is only bits.
  if (lane % 2) note(out, __shfl_xor_sync(ALL, x, 1));
  else note(out, __float_as_uint(__shfl_xor_sync(ALL, x * 2.0f, 1)));
}

KERNEL(votes) {
  int x = OWN, same;
  unsigned some = __ballot_sync(ALL, x & 1);
  note(out, some + __all_sync(ALL, x > 99999) + 2 * __any_sync(ALL, x < 99999));
  note(out, __uni_sync(ALL, x > 299999));
  note(out, __match_any_sync(ALL, x % 5));
  note(out, __match_any_sync(ALL, (long long)(x % 3) << 40));
  if (x & 1) note(out, __match_all_sync(some, x & 1, &same)), note(out, same);
  note(out, __match_all_sync(ALL, x, &same)), note(out, same);
}

KERNEL(reductions) {
  int x = OWN << 8;
  for (unsigned mask : {ALL, __match_any_sync(ALL, OWN % 3)}) {
    note(out, __reduce_add_sync(mask, (unsigned)x));
    note(out, __reduce_min_sync(mask, x)), note(out, __reduce_min_sync(mask, (unsigned)x));
    note(out, __reduce_max_sync(mask, x)), note(out, __reduce_max_sync(mask, (unsigned)x));
    note(out, __reduce_and_sync(mask, x | 0x700) + __reduce_or_sync(mask, x & 0x10100));
    note(out, __reduce_xor_sync(mask, x));
  }
}

// One atomic for whichever lanes are together.
KERNEL(aggregated) {
  __shared__ int taken, places[THREADS];
  if (threadIdx.x == 0) taken = 0;
  __syncthreads();
  if (OWN % 3) {
    unsigned active = __activemask(), lane = threadIdx.x % 32;
    int leader = __ffs(active) - 1, first = 0;
    if (lane == leader) first = atomicAdd(&taken, __popc(active));
    places[__shfl_sync(active, first, leader) + __popc(active & ((1u << lane) - 1))] = OWN;
  }
  __syncthreads();
  unsigned sum = 0;
  for (int at = 0; at < taken; ++at) sum += places[at];
  note(out, sum);
}

#define SPECIAL(name) [] { unsigned x; asm volatile("mov.u32 %0, %%" name ";" : "=r"(x)); return x; }()
KERNEL(registers) {
  note(out, SPECIAL("lanemask_eq")), note(out, SPECIAL("lanemask_lt"));
  note(out, SPECIAL("lanemask_le")), note(out, SPECIAL("lanemask_gt"));
  note(out, SPECIAL("lanemask_ge")), note(out, SPECIAL("nwarpid"));
  note(out, SPECIAL("warpid") < SPECIAL("nwarpid")), note(out, SPECIAL("smid") < SPECIAL("nsmid"));
}

KERNEL(sleeping) {
  long long start = clock64();
  while (clock64() - start < 100000000) {}
  unsigned first = clock();
  while ((unsigned)clock() - first < 100000000) {}
  for (first = SPECIAL("globaltimer_lo"); SPECIAL("globaltimer_lo") - first < 1000000;) __nanosleep(9);
  note(out, clock64() - start >= 200000000);
}

KERNEL(block_votes) {
  int x = OWN;
  note(out, __syncthreads_count(x & 1));
  note(out, __syncthreads_and(x > 9) + 2 * __syncthreads_and(x & 1) + 4 * __syncthreads_or(x & 1));
}

// Each half of the block has a barrier of its own.
KERNEL(halves) {
  __shared__ int items[THREADS];
  int number = 1 + threadIdx.x / 64, x = OWN, count;
  for (int turn = 0; turn < 1 + number; ++turn) {
    items[threadIdx.x] = x;
    asm volatile("bar.sync %0, 64;" ::"r"(number) : "memory");
    x += items[threadIdx.x ^ 33] / 2;
    asm volatile("{ .reg .pred p; setp.ne.s32 p, %2, 0; bar.red.popc.u32 %0, %1, 64, p; }"
                 : "=r"(count) : "r"(number), "r"(x & 1) : "memory");
    note(out, x + count);
  }
  items[threadIdx.x] = x;
  __syncthreads();
  note(out, items[THREADS - 1 - threadIdx.x]);
}

KERNEL(producing) {
  __shared__ int items[32];
  for (int turn = 0; turn < 4; ++turn)
    if (threadIdx.x < 32) {
      if (turn) asm volatile("bar.sync 2, 128;" ::: "memory");
      items[threadIdx.x] = in[turn * 32 + threadIdx.x];
      asm volatile("bar.arrive 1, 128;" ::: "memory");
    } else {
      asm volatile("bar.sync 1, 128;" ::: "memory");
      note(out, items[threadIdx.x * 7 % 32]);
      if (turn < 3) asm volatile("bar.arrive 2, 128;" ::: "memory");
    }
}
