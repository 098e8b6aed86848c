// The items are small integers, so every sum is exact in any order.
#include <cuda_bf16.h>
#include <mma.h>
namespace wmma = nvcuda::wmma;

struct alignas(128) Room { char a[4096], b[4096], c[4][4096]; };

template <int M, int N, int K, class Item, class Sum, class A, class B, class Stored = Item>
__device__ void product(Room& room, const int* in, unsigned* out, wmma::layout_t layout) {
  Stored *a = (Stored*)room.a, *b = (Stored*)room.b;
  Sum* c = (Sum*)room.c[threadIdx.x / 32];
  int lane = threadIdx.x % 32, stride = layout == wmma::mem_row_major ? N : M;
  __syncthreads();
  for (int at = threadIdx.x; at < 4096 / sizeof(Stored) && at < 1024; at += THREADS)
    a[at] = Stored(in[at] % 9 - 4), b[at] = Stored(in[at + 1024] % 7 - 3);
  for (int at = lane; at < M * N; at += 32) c[at] = Sum(in[at + threadIdx.x] % 5);
  __syncthreads();
  wmma::fragment<wmma::matrix_a, M, N, K, Item, A> left;
  wmma::fragment<wmma::matrix_b, M, N, K, Item, B> right;
  wmma::fragment<wmma::accumulator, M, N, K, Sum> sums;
  wmma::load_matrix_sync(left, a, 32);
  wmma::load_matrix_sync(right, b, 32);
  wmma::load_matrix_sync(sums, c, stride, layout);
  wmma::mma_sync(sums, left, right, sums);
  for (Sum& each : sums.x) each = each + each;
  wmma::store_matrix_sync(c, sums, stride, layout);
  __syncwarp();
  for (int at = lane; at < M * N; at += 32) note(out, (int)c[at]);
}

using Rows = wmma::row_major;
using Columns = wmma::col_major;

KERNEL(wmma_halves) {
  __shared__ Room room;
  product<16, 16, 16, half, float, Rows, Columns>(room, in, out, wmma::mem_row_major);
  product<32, 8, 16, half, half, Columns, Rows>(room, in, out, wmma::mem_col_major);
  product<8, 32, 16, half, float, Rows, Rows>(room, in, out, wmma::mem_col_major);
}

KERNEL(wmma_others) {
  __shared__ Room room;
  product<16, 16, 16, __nv_bfloat16, float, Columns, Columns>(room, in, out, wmma::mem_row_major);
  product<16, 16, 8, wmma::precision::tf32, float, Rows, Columns, float>(room, in, out, wmma::mem_row_major);
  product<8, 32, 16, signed char, int, Rows, Columns>(room, in, out, wmma::mem_row_major);
  product<8, 8, 4, double, double, Rows, Columns>(room, in, out, wmma::mem_col_major);
}

#define FOUR(kind, x) kind(x[0]), kind(x[1]), kind(x[2]), kind(x[3])
#define MMA(form, kind, sums, x) \
  asm volatile("mma.sync.aligned." form " {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};" \
               : FOUR(kind, sums) : FOUR("r", x), "r"(x[4]), "r"(x[5]))

KERNEL(mma_shapes) {
  unsigned halves[6], brains[6], floats[6], bytes[6], half_sums[2] = {};
  for (int at = 0; at < 6; ++at) {
    int x = in[6 * threadIdx.x + at], low = x % 9 - 4, high = x % 7 - 3;
    halves[at] = __half_as_ushort(low) | __half_as_ushort(high) << 16;
    brains[at] = __bfloat16_as_ushort(high) | __bfloat16_as_ushort(low) << 16;
    floats[at] = __float_as_uint(low) | (low != 0) * 0x1fff;  // bits that tf32 lacks
    bytes[at] = x << 8 | (x & 255);
  }
  float sums[4] = {1, 2, 3, 4};
  int counts[4] = {0x7fffff00, 2, 3, 4};
  double wide[2] = {1, 2};
  MMA("m16n8k16.row.col.f32.f16.f16.f32", "+f", sums, halves);
  MMA("m16n8k16.row.col.f32.bf16.bf16.f32", "+f", sums, brains);
  MMA("m16n8k8.row.col.f32.tf32.tf32.f32", "+f", sums, floats);
  MMA("m16n8k32.row.col.satfinite.s32.s8.u8.s32", "+r", counts, bytes);
  asm volatile("mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f16 {%0,%1}, {%2,%3}, {%4}, {%0,%1};"
               : "+r"(half_sums[0]), "+r"(half_sums[1]) : "r"(halves[0]), "r"(halves[1]), "r"(halves[2]));
  asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1}, {%2}, {%3}, {%0,%1};"
               : "+d"(wide[0]), "+d"(wide[1]) : "d"(in[threadIdx.x] % 99 * 1.0), "d"(threadIdx.x * 1.0));
  for (int at = 0; at < 4; ++at) note(out, (int)sums[at]), note(out, counts[at]);
  for (int at = 0; at < 2; ++at) note(out, half_sums[at]), note(out, wide[at]);
}

KERNEL(loaded_matrices) {
  __shared__ alignas(16) int items[4 * THREADS];
  for (int at = threadIdx.x; at < 4 * THREADS; at += THREADS) items[at] = in[at];
  __syncthreads();
  unsigned row = __cvta_generic_to_shared(&items[threadIdx.x * 5 % THREADS * 4]), got[6];
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];" : FOUR("=r", got) : "r"(row));
  asm volatile("ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {%0,%1}, [%2];"
               : "=r"(got[4]), "=r"(got[5]) : "r"(row));
  for (unsigned each : got) note(out, each);
}
