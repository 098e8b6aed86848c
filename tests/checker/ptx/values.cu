// Values that are unwritten or have wrapped. A kernel with no FAULT is a correct look-alike.
#include <cstdint>
#include <cstdio>
#include <cuda_fp16.h>
// `raw` has its first 16 items written, and no others. `n` is 16, and `big` is 2^28.
#define KERNEL(name) extern "C" __global__ void name(int* out, int* raw, int n, int big)
#define T threadIdx.x

KERNEL(sum_of_unwritten) {
  int x = raw[T];  // FAULT: uninitialized
  out[T] = x + 1;
}
KERNEL(copy_of_unwritten) { out[T] = raw[T]; }  // FAULT: uninitialized
KERNEL(vector_of_unwritten) { ((int4*)out)[T] = ((int4*)raw)[T]; }  // FAULT: uninitialized
KERNEL(branch_on_unwritten) { if (raw[T] > 3) out[T] = 1; }  // FAULT: uninitialized
KERNEL(index_from_unwritten) { out[T] = raw[raw[T] & 7]; }  // FAULT: uninitialized
KERNEL(atomic_on_unwritten) { atomicAdd(raw + 20, 1); }  // FAULT: uninitialized
KERNEL(flags_on_unwritten) { raw[T] |= n; }  // FAULT: uninitialized
KERNEL(zero_times_unwritten) { ((float*)out)[T] = (T < n) * ((float*)raw)[T] * big; }  // FAULT: uninitialized
KERNEL(unwritten_through_shared) {
  __shared__ int tile[32];
  tile[T] = raw[T];  // FAULT: uninitialized
  __syncthreads();
  out[T] = 3 * tile[31 - T];
}
KERNEL(shared_not_cleared) {
  __shared__ int counts[32];
  counts[T] += n;  // FAULT: uninitialized
  __syncthreads();
  out[T] = counts[31 - T];
}
KERNEL(local_not_cleared) {
  int counts[64];
  for (int i = 0; i < n; i++) counts[raw[i]] = i;
  out[T] = counts[T + 1] * 2;  // FAULT: uninitialized
}
KERNEL(read_before_the_store) {
  __shared__ int tile[64];
  tile[T] = T;  // FAULT: race
  out[T] = tile[(T + 1) % 32] + 1;
}

KERNEL(loaded_and_not_chosen) {
  int x = ((volatile int*)raw)[T];
  out[T] = T < n ? x + 1 : 0;
}
KERNEL(loaded_and_not_tested) {
  int x = ((volatile int*)raw)[T];
  if ((T < n) & (x > 3)) out[T] = 1;
}
KERNEL(tile_with_an_unused_tail) {
  __shared__ int tile[32];
  tile[T] = raw[T];
  __syncthreads();
  int x = __shfl_xor_sync(~0u, tile[T], 1);
  if (T < n) out[T] = x + tile[n - 1 - T];
}
KERNEL(tile_that_is_used_again) {
  __shared__ union { int narrow[64]; long wide[32]; } tile;
  tile.narrow[T] = raw[T];
  __syncthreads();
  tile.wide[T] = T >> 6;
  __syncthreads();
  out[T] = tile.narrow[31 - T] + 1;
}
struct alignas(16) Padded { char kind; int value; short extra; };
KERNEL(struct_with_padding) {
  __shared__ Padded tile[32];
  tile[T].kind = n, tile[T].value = T, tile[T].extra = 2;
  __syncthreads();
  Padded other = tile[31 - T];
  ((Padded*)out)[T] = other;
  out[200 + T] = other.kind + other.extra;
}
struct Large { char kind; double values[40]; };
KERNEL(large_struct_with_padding) {
  __shared__ Large tile[32];
  tile[T].kind = 1;
  for (int i = 0; i < 40; i++) tile[T].values[i] = i;
  __syncthreads();
  if (T == 0) *(Large*)out = tile[n];
}
struct Fields { unsigned low : 5, high : 9; };
KERNEL(bit_fields) {
  Fields* own = (Fields*)raw + 32 + T;
  own->low = n;
  __syncthreads();
  out[T] = own->low;
}

// In `HALF`, only the low two bytes are written.
#define HALF (((volatile short*)raw)[64 + 2 * T] = n, __syncthreads(), (volatile int*)raw + 32 + T)
KERNEL(half_written_sum) { out[T] = *HALF + 1; }  // FAULT: uninitialized
KERNEL(half_written_bound) { if (*HALF > n) out[T] = 1; }  // FAULT: uninitialized
KERNEL(half_written_real) { ((float*)out)[T] = *(volatile float*)HALF * n; }  // FAULT: uninitialized
KERNEL(half_written_counter) { atomicAdd((int*)HALF, 1); }  // FAULT: uninitialized
KERNEL(half_written_print) { printf("%d\n", *HALF); }  // FAULT: uninitialized
KERNEL(half_written_lock) { out[T] = atomicCAS((int*)HALF, 0, 1); }  // FAULT: uninitialized
KERNEL(shared_half_cleared) {
  __shared__ volatile int counts[32];
  ((volatile char*)counts)[4 * T] = 0;
  __syncthreads();
  counts[T] += n;  // FAULT: uninitialized
  __syncthreads();
  out[T] = counts[31 - T];
}
KERNEL(written_half_is_used) { out[T] = short(*HALF * n + 1); }
KERNEL(written_half_settles_a_test) { if (*HALF != 0) out[T] = 1; }
KERNEL(atomic_on_the_written_half) {
  unsigned *word = (unsigned*)HALF, old = *word, assumed;
  do {
    assumed = old;
    old = atomicCAS(word, assumed, assumed & ~0xffffu | assumed + n & 0xffffu);
  } while (old != assumed);
  out[T] = old & 0xffff;
}
struct alignas(4) Small { char kind; short size; };
KERNEL(small_struct_with_padding) {
  Small* own = (Small*)raw + 32;
  own[T].kind = n, own[T].size = T;
  __syncthreads();
  int word = ((volatile int*)own)[31 - T];
  word = __shfl_xor_sync(~0u, word, 1) + 0x10000;
  Small other;
  memcpy(&other, &word, 4);
  ((Small*)out)[T] = other;
  __syncthreads();
  out[200 + T] = ((Small*)out)[31 - T].kind * other.size;
}

KERNEL(product_widened) { ((size_t*)out)[T] = T * big; }  // FAULT: overflow
KERNEL(signed_product_widened) { ((long*)out)[T] = int(T % 10) * big; }  // FAULT: overflow
KERNEL(product_by_a_constant) { ((size_t*)out)[T] = (T + big) * 4096; }  // FAULT: overflow
KERNEL(product_indexes) {
  size_t start = T / 16 * 16 * big;  // FAULT: overflow
  out[T] = raw[start + 1];
}
KERNEL(product_bounds_a_loop) {
  size_t total = (T | 17) * big;  // FAULT: overflow
  for (size_t i = 0; i < total; i += big) atomicAdd(out, 1);
}
KERNEL(place_in_a_byte) {
  uint8_t slot = T * n;  // FAULT: overflow
  atomicAdd(out + slot, 1);
}
KERNEL(place_in_a_short) {
  uint16_t slot = T * (big + 1);  // FAULT: overflow
  out[slot] = 1;
}
KERNEL(half_too_large) {
  __half side = __int2half_rn(n * T);
  ((__half*)out)[T] = side * side;  // FAULT: overflow
}

KERNEL(widened_first) { ((size_t*)out)[T] = size_t(T) * big; }
KERNEL(fits_as_unsigned) { ((size_t*)out)[T] = T % 16 * big; }
KERNEL(negative_product) { ((long*)out)[T] = -int(T % 8) * big; }
KERNEL(unsigned_step_back) { out[T] = raw[unsigned(-n) * 2 + 33u]; }
KERNEL(wrapped_and_kept_narrow) { out[T] = T * big; }
KERNEL(wrapped_and_masked) { out[T] = raw[(T * big + T) & 15]; }
KERNEL(wrapped_remainder) { out[T] = raw[(T * big + T) % n]; }
KERNEL(wrapped_where_it_is_not_used) {
  size_t start = T * big;
  for (int i = 0; i < n; i++) if (T < raw[i] - 14 && T == 0) out[start + i] = 1;
}
KERNEL(hash_widened) { ((uint64_t*)out)[T] = uint64_t((T + big) * 2654435761u) * n; }
KERNEL(hash_to_a_range) { out[T] = raw[uint64_t(T * (big + 12345)) * n >> 32]; }
KERNEL(hash_in_a_loop) {
  unsigned hash = big;
  for (int i = 0; i < n; i++) hash = hash * 31 + raw[i];
  ((uint64_t*)out)[T] = hash;
}
KERNEL(two_words_packed) { ((uint64_t*)out)[T] = uint64_t(T * big) << 32 | T; }
KERNEL(byte_of_the_data) { atomicAdd(out + uint8_t(raw[T % 16] * 77 + T), 1); }
KERNEL(place_under_a_mask) { atomicAdd(out + uint8_t(T * n & 255), 1); }

// The other kinds, as they are written in C++.
extern __shared__ int numbers[];
extern __shared__ float reals[];
KERNEL(two_dynamic_arrays) {
  numbers[T] = T;
  __syncthreads();
  reals[T] = n;  // FAULT: aliasing
  __syncthreads();
  out[T] = numbers[31 - T] + reals[31 - T];
}
KERNEL(two_dynamic_arrays_apart) {
  float* own = reals + blockDim.x;
  numbers[T] = T, own[T] = n;
  __syncthreads();
  out[T] = numbers[31 - T] + own[31 - T];
}
KERNEL(dynamic_arrays_in_turn) {
  numbers[T] = T;
  __syncthreads();
  int got = numbers[31 - T];
  __syncthreads();
  reals[T] = got;
  __syncthreads();
  out[T] = reals[31 - T];
}
KERNEL(into_the_next_shared_array) {
  __shared__ int first[32], second[32];
  first[T] = second[T] = T;
  __syncthreads();
  out[T] = first[T + 1] + second[31 - T];  // FAULT: out-of-bounds
}
KERNEL(before_a_shared_array) {
  __shared__ int tile[32];
  tile[T] = T;
  __syncthreads();
  out[T] = tile[T - 1];  // FAULT: out-of-bounds
}
KERNEL(past_dynamic_shared) { numbers[T + 40] = 1; }  // FAULT: out-of-bounds
KERNEL(past_a_local_array) {
  int own[8];
  for (int i = 0; i < 8; i++) own[i] = raw[i];
  out[T] = own[T % n];  // FAULT: out-of-bounds
}
__constant__ int table[8];
KERNEL(past_a_constant_table) { out[T] = table[T]; }  // FAULT: out-of-bounds
KERNEL(through_a_null_pointer) { ((int**)out)[0][T] = 1; }  // FAULT: invalid-pointer
KERNEL(divides_by_zero) { out[T] = big / (raw[T % n] % 4); }  // FAULT: division-by-zero
KERNEL(divides_where_it_may) { out[T] = raw[T % n] ? big / raw[T % n] : 0; }
KERNEL(makes_a_nan) { ((float*)out)[T] = sqrtf(raw[T % n] - 1.f); }  // FAULT: nan
KERNEL(makes_a_nan_in_the_library) { ((double*)out)[T] = log(raw[T % n] - 1.5); }  // FAULT: nan
KERNEL(keeps_to_the_domain) { ((double*)out)[T] = log(raw[T % n] + 0.) + pow(-2., T) + asin(T / 31.); }
KERNEL(barrier_for_some) {
  if (T < n) __syncthreads();  // FAULT: divergent-barrier
  out[T] = 1;
}
KERNEL(lost_updates) { out[T / 2] += T; }  // FAULT: race
KERNEL(misaligned_word) { out[T] = *(int*)((char*)raw + n + 1); }  // FAULT: misaligned

KERNEL(sum_never_begun) {
  int sum;
  for (int i = 0; i < n; i++) sum += raw[i];
  out[T] = sum;  // FAULT: uninitialized
}
KERNEL(set_only_if_found) {
  int found;
  for (int i = 0; i < n; i++) if (raw[i] == T) found = i;
  out[T] = raw[found & 15];  // FAULT: uninitialized
}
KERNEL(set_in_one_branch) {
  float scale;
  if (T < n) scale = raw[T];
  __syncthreads();
  ((float*)out)[T] = scale * big;  // FAULT: uninitialized
}
KERNEL(unset_and_shuffled) {
  int x;
  if (T < n) x = raw[T];
  out[T] = 1 + __shfl_xor_sync(~0u, x, 16);  // FAULT: uninitialized
}

KERNEL(set_and_used_under_one_test) {
  int x;
  if (T < n) x = raw[T];
  __syncthreads();
  if (T < raw[15] + 1) out[T] = x + 1;
}
KERNEL(set_in_the_first_turn) {
  int best;
  for (int i = 0; i < n; i++) best = i == raw[0] || raw[i] > best ? raw[i] : best;
  out[T] = best;
}
KERNEL(unset_lanes_are_not_asked) {
  int x;
  if (T < n) x = raw[T];
  out[T] = __shfl_sync(~0u, x, T % n);
}
KERNEL(unset_and_parked) {
  __shared__ int tile[32];
  int x;
  if (T < n) x = raw[T];
  tile[T] = 2 * x;
  __syncthreads();
  out[T] = tile[T % n];
}
struct Optional { bool is_set; int value; };
KERNEL(struct_with_an_unset_field) {
  Optional own;
  if ((own.is_set = T < n)) own.value = raw[T];
  __syncthreads();
  ((Optional*)out)[T] = own;
}
