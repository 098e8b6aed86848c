// One fault in each kernel, chosen by its name. chapters/cpp.md says which of them nvcc hides.
#include <cstdint>
#include <cstring>

__global__ void unused_load(int* a, int* fresh, int n) { int x = a[n]; (void)x; }

__global__ void guarded_too_late(int* a, int* fresh, int n) {
  int x = a[threadIdx.x + n];
  if (threadIdx.x + n < n) a[0] = x;
}

__global__ void unread_shared(int* a, int* fresh, int n) {
  __shared__ int s[32];
  s[threadIdx.x] = 1;
  a[threadIdx.x] = 1;
}

__global__ void unset_variable(int* a, int* fresh, int n) {
  int sum;
  for (int i = 0; i < n; ++i) sum += a[i];
  if (sum == 7) a[0] = 0;
}

__global__ void unwritten_local(int* a, int* fresh, int n) {
  int local[4];
  local[0] = 1;
  a[threadIdx.x] = local[1] + local[0];
}

__global__ void constant_local_index(int* a, int* fresh, int n) {
  int local[4];
  for (int i = 0; i <= 4; ++i) local[i] = a[i];
  a[64 + threadIdx.x] = local[0] + local[3];
}

__global__ void local_neighbour(int* a, int* fresh, int n) {
  int first[4] = {}, second[4] = {};
  first[n / 32] = 1;
  second[a[0]] = 2;
  a[64 + threadIdx.x] = first[a[1]] + second[a[2]];
}

__global__ void next_row(int* a, int* fresh, int n) {
  __shared__ int tile[3][64];
  tile[0][threadIdx.x + n / 2] = 1;
  a[threadIdx.x] = tile[0][threadIdx.x + n / 2];
}

__global__ void next_member(int* a, int* fresh, int n) {
  struct Pair { int first[64], second[64]; };
  reinterpret_cast<Pair*>(a)->first[threadIdx.x + n / 2] = 1;
}

__global__ void narrowing_cast(int* a, int* fresh, int n) {
  uint8_t slot = threadIdx.x + 2 * n;
  atomicAdd(&a[slot], 1);
}

__global__ void wrapped_product(int* a, int* fresh, int n) {
  size_t offset = (n << 18) * (threadIdx.x / 32 * n);
  atomicAdd(&a[offset], 1);
}

__global__ void race_on_a_sum(int* a, int* fresh, int n) { a[0] += threadIdx.x; }

__global__ void zero_divisor(int* a, int* fresh, int n) { a[threadIdx.x] = n / a[100]; }

__global__ void constant_zero_divisor(int* a, int* fresh, int n) {
  int parts = 0;
  a[threadIdx.x] = n / parts;
}

__global__ void barrier_in_both_arms(int* a, int* fresh, int n) {
  if (threadIdx.x < 32) {
    a[threadIdx.x] = 1;
    __syncthreads();
  } else {
    a[threadIdx.x] = 2;
    __syncthreads();
  }
}

__global__ void misaligned_vector(int* a, int* fresh, int n) {
  if (threadIdx.x) return;
  *reinterpret_cast<float4*>(a + n / 128) = make_float4(1, 2, 3, 4);
}

__global__ void half_written_integer(int* a, int* fresh, int n) {
  if (threadIdx.x) return;
  reinterpret_cast<volatile short*>(fresh)[0] = 1;
  a[0] = *static_cast<volatile int*>(fresh);
}

__global__ void copied_struct(int* a, int* fresh, int n) {
  struct __align__(8) Pair { int first, second; };
  Pair* pairs = reinterpret_cast<Pair*>(fresh);
  if (threadIdx.x == 0) pairs[0].first = 1;
  __syncthreads();
  if (threadIdx.x == 1) pairs[1] = pairs[0];
  __syncthreads();
  if (threadIdx.x == 2) a[0] = pairs[1].second + 1;
}

__global__ void wrap_through_memory(int* a, int* fresh, int n) {
  __shared__ volatile int offsets[64];
  offsets[threadIdx.x] = (n << 18) * (threadIdx.x / 32 * n);
  atomicAdd(&a[size_t(offsets[threadIdx.x])], 1);
}

#define RUN(kernel) \
  if (!strcmp(argv[1], #kernel)) kernel<<<1, 64>>>(a, fresh, 128)

int main(int, char** argv) {
  int* a;
  cudaMalloc(&a, 128 * sizeof(int));
  cudaMemset(a, 0, 128 * sizeof(int));
  int* fresh;
  cudaMalloc(&fresh, 4 * sizeof(int));
  RUN(unused_load);
  RUN(guarded_too_late);
  RUN(unread_shared);
  RUN(unset_variable);
  RUN(unwritten_local);
  RUN(constant_local_index);
  RUN(local_neighbour);
  RUN(next_row);
  RUN(next_member);
  RUN(narrowing_cast);
  RUN(wrapped_product);
  RUN(race_on_a_sum);
  RUN(zero_divisor);
  RUN(constant_zero_divisor);
  RUN(barrier_in_both_arms);
  RUN(misaligned_vector);
  RUN(half_written_integer);
  RUN(copied_struct);
  RUN(wrap_through_memory);
  int host[128];
  cudaMemcpy(host, a, sizeof host, cudaMemcpyDeviceToHost);
}
