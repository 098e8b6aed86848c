#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
namespace cg = cooperative_groups;

template <class Group>
__device__ void collectives(const Group& group, int x, unsigned* out) {
  note(out, cg::reduce(group, x, cg::plus<int>()));
  note(out, cg::reduce(group, x * 0.5f, cg::greater<float>()));
  note(out, cg::inclusive_scan(group, x));
  note(out, cg::exclusive_scan(group, x));
  note(out, group.shfl(x, 0) + group.any(x % 7 == 0) + 2 * group.all(x % 7));
  group.sync();
}

KERNEL(tiles) {
  __shared__ int items[THREADS];
  auto block = cg::this_thread_block();
  int x = in[cg::this_grid().thread_rank()];
  auto warp = cg::tiled_partition<32>(block);
  auto eight = cg::tiled_partition<8>(warp);
  collectives(warp, x, out), collectives(eight, x, out);
  note(out, eight.ballot(x & 1) + eight.match_any(x % 3) + eight.shfl_up(x, 2));
  cg::thread_group four = cg::tiled_partition(block, 4);
  items[threadIdx.x] = x;
  four.sync();
  note(out, items[threadIdx.x ^ 3]);
}

// Nothing here depends on which lanes happen to be together.
KERNEL(coalesced) {
  __shared__ int taken, total, places[THREADS];
  auto block = cg::this_thread_block();
  int x = in[cg::this_grid().thread_rank()];
  if (threadIdx.x == 0) taken = total = 0;
  block.sync();
  if (x % 3) {
    auto active = cg::coalesced_threads();
    int first = 0, sum = cg::reduce(active, x, cg::plus<int>());
    if (active.thread_rank() == 0) first = atomicAdd(&taken, active.size()), atomicAdd(&total, sum);
    places[active.shfl(first, 0) + cg::exclusive_scan(active, 1)] = x;
    active.sync();
  }
  block.sync();
  unsigned sum = 0;
  for (int at = 0; at < taken; ++at) sum += places[at];
  note(out, sum), note(out, total);
}

KERNEL(labelled) {
  auto warp = cg::tiled_partition<32>(cg::this_thread_block());
  int x = in[cg::this_grid().thread_rank()];
  collectives(cg::labeled_partition(warp, x % 5), x, out);
  collectives(cg::binary_partition(warp, x % 3 == 0), x, out);
}

KERNEL(large_tiles) {
  __shared__ int items[THREADS];
  auto block = cg::this_thread_block();
  int x = in[cg::this_grid().thread_rank()];
  auto pair = cg::tiled_partition<64>(block);
  collectives(pair, x, out);
  items[threadIdx.x] = x;
  pair.sync();
  note(out, items[threadIdx.x ^ 32]);
  collectives(cg::tiled_partition<128>(block), x, out);
}

__device__ int passed[COUNT];
KERNEL(whole_grid) {
  auto grid = cg::this_grid();
  int rank = grid.thread_rank(), x = in[rank];
  for (int turn = 0; turn < 3; ++turn) {
    passed[rank] = x;
    grid.sync();
    x += passed[(rank + 129) % COUNT] / 2;
    grid.sync();
  }
  note(out, x);
}
