#include <cassert>

KERNEL(printing) {
  assert(in[threadIdx.x] >= 0);
  if (blockIdx.x || threadIdx.x >= 3) return;
  printf("lane %d has %d\n", threadIdx.x, in[threadIdx.x]);
  __syncwarp(7);
  if (threadIdx.x) return;
  note(out, printf("%c|%5d|%-5i|%05u|%+d|% d|%#x|%X|%#o|%%\n", 'a', -12, 3, 7u, 1, 2, 255, 255, 8));
  note(out, printf("%hd|%hu|%ld|%llu|%llx|%p\n", 70000, -1, -1l << 40, ~0ull, 1ull << 63, (void*)16));
  note(out, printf("%f|%.0f|%10.3e|%G|%g|%a|%lf|%f|%f\n", 1.5f, 2.5, 1e-10, 1e-20, 1e5, 0.75, 0.1,
                   1 / (double)threadIdx.x, -0.0));
  note(out, printf("%s|%6s|%-6s|%.2s|\n", "one", "two", "six", "four"));
  note(out, printf("nothing\n"));
}

struct Node {
  int value;
  Node* next;
  __device__ virtual int weight() const { return value; }
};

KERNEL(heap) {
  __shared__ int* common;
  if (threadIdx.x == 0) common = (int*)malloc(THREADS * sizeof(int));
  __syncthreads();
  common[threadIdx.x] = in[threadIdx.x];
  __syncthreads();
  note(out, common[threadIdx.x ^ 70]), note(out, (size_t)common % 16);
  __syncthreads();
  if (threadIdx.x == 0) free(common), note(out, malloc(1 << 30) == nullptr);
  Node* list = nullptr;
  for (int at = 0; at < threadIdx.x % 3; ++at) {
    Node* node = new Node;
    node->value = in[at], node->next = list, list = node;
  }
  while (Node* node = list) note(out, node->weight()), list = node->next, delete node;
}
