// What C++ can say that is not arithmetic: calls, structs, variables and pointers.
#include <cooperative_groups.h>
#define KERNEL extern "C" __global__ void

struct Mixed { int a; int* p; short s[3]; double d; };
__device__ int table[4] = {1, 2, 3, 4};
__device__ int* second = table + 1;
__constant__ float weights[3] = {1.5f, 2.f, 4.f};
extern __shared__ int dynamic[];

__device__ __noinline__ Mixed changed(Mixed x, char c) {
  x.a *= 2;
  x.s[c] += 7;
  return x;
}
KERNEL by_value(int* out, Mixed given) {
  Mixed x = changed(given, threadIdx.x % 3);
  out[threadIdx.x] = x.a + x.s[1] + x.d + given.s[threadIdx.x % 3];
}

__device__ int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
KERNEL recursive(int* out) { out[threadIdx.x] = fibonacci(threadIdx.x % 12); }

__device__ int odd_steps(int n);
__device__ __noinline__ int even_steps(int n) { return n ? 3 * odd_steps(n - 1) + n : 1; }
__device__ __noinline__ int odd_steps(int n) { return n ? even_steps(n - 1) - n * odd_steps(n / 2) : 2; }
KERNEL mutual(int* out) { out[threadIdx.x] = even_steps(threadIdx.x % 8); }

__device__ __noinline__ int with_frames(int n, const int* outer) {
  int own[4];
  for (int i = 0; i < 4; i++) own[i] = outer[(i + n) % 4] + n;
  return n ? with_frames(n - 1, own) + own[n % 4] : own[0];
}
KERNEL frames(int* out, int depth) { out[threadIdx.x] = with_frames(depth, table); }

__device__ int plus_one(int x) { return x + 1; }
__device__ int doubled(int x) { return x * 2; }
__device__ int (*functions[3])(int) = {plus_one, doubled, nullptr};
KERNEL indirect(int* out, int choices) { out[threadIdx.x] = functions[threadIdx.x % choices](10); }

struct Node { virtual __device__ int total() const = 0; };
struct Leaf : Node {
  int value;
  __device__ int total() const override { return value; }
};
struct Fork : Node {
  const Node* sides[2];
  __device__ int total() const override { return sides[0]->total() - sides[1]->total(); }
};
KERNEL virtual_calls(int* out) {
  Leaf a, b;
  Fork inner, outer;
  a.value = threadIdx.x, b.value = 100;
  inner.sides[0] = &a, inner.sides[1] = &b, outer.sides[0] = &b, outer.sides[1] = &inner;
  const Node* nodes[] = {&a, &inner, &outer};
  out[threadIdx.x] = nodes[threadIdx.x % 3]->total();
}

KERNEL variables(int* out) { out[threadIdx.x] = *second + weights[threadIdx.x % 3] * 2; }

__device__ __noinline__ int space_of(int* p) {
  *p += 1;
  return *p + 10 * __isShared(p) + 20 * __isGlobal(p) + 30 * __isLocal(p);
}
KERNEL generic(int* out) {
  __shared__ int tile[32];
  int own = 0, t = threadIdx.x;
  tile[t] = 1, dynamic[t] = 2, out[t] = 3;
  int* places[] = {&own, tile + t, dynamic + t, out + t};
  out[t] = space_of(places[t % 4]);
}

KERNEL whole_grid(int* out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x, n = gridDim.x * blockDim.x;
  out[i] = i;
  cooperative_groups::this_grid().sync();
  out[n + i] = out[n - 1 - i];
}

KERNEL vectors(int* out, int start) { ((int4*)(out + start))[threadIdx.x] = make_int4(1, 2, 3, start); }

__device__ void put(int* to, int at) { to[at] = at; }  // the overrun
template <int N> __global__ void overrun(int* out) { put(out, threadIdx.x + N); }  // its caller
template __global__ void overrun<1>(int*);
