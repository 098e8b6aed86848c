// printf, assert and the device heap. A line that must get a finding says which.
#include <cassert>
#include <cstdio>
#define KERNEL extern "C" __global__ void

KERNEL in_order() {
  printf(threadIdx.x % 2 ? "odd %d\n" : "even %d\n", blockIdx.x * 2 + threadIdx.x);
}

KERNEL conversions(const char* text, int* taken) {
  char own[] = {'o', 'w', (char)('n' + threadIdx.x), 0};
  *taken = printf("%c|%5d|%-4u|%#x|%lld|%hd|%.2f|%e|%g|%%|%s|%s|%.3s|%6s\n", 'a', -12, 7u, 255,
                  -(1ll << 40), (short)-3, 1.005f, 1e10, 0.5, own, text, text, "é");
}

KERNEL unended(const char* text) {
  printf("%s\n", text);  // out-of-bounds
}

KERNEL counting(int* count) { printf("abc%n", count); }

KERNEL asserting(int most) { assert(threadIdx.x < most); }

KERNEL make(int** lists, int size) {
  int* own = lists[threadIdx.x] = new int[size];
  if (own) own[0] = 3 * threadIdx.x;
}

KERNEL take(int** lists, int* out) {
  out[threadIdx.x] = lists[threadIdx.x][0];
  delete[] lists[threadIdx.x];
}

KERNEL churn(int* out, int size) {
  for (int turn = 0; turn < 5; ++turn) {
    volatile char* own = (char*)malloc(size);
    if (own) own[size - 1] = 1, *out += own[size - 1];
    free((void*)own);
  }
}

#define MISUSE(name) KERNEL name(int* volatile* kept, int* out)
#define FOUR *kept = (int*)malloc(4 * sizeof(int))
MISUSE(unwritten) { FOUR; *out = (*kept)[1] + 1; }  // uninitialized
MISUSE(overrun) { FOUR; (*kept)[4] = 1; }  // out-of-bounds
MISUSE(stale) { FOUR; free(*kept); **kept = 1; }  // use-after-free
MISUSE(twice) { FOUR; free(*kept); free(*kept); }  // invalid-pointer
MISUSE(inside) { FOUR; free(*kept + 1); }  // invalid-pointer
MISUSE(the_hosts) { free(out); }  // invalid-pointer
MISUSE(null) { free(*kept); }
