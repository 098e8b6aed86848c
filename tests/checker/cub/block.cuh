// CUB's primitives for a block or a warp, in kernels of our own.
#include <cub/cub.cuh>

#include "common.cuh"

namespace block_cases {

constexpr int THREADS = 128, ITEMS = 4, TILE = THREADS * ITEMS, BLOCKS = 3;
using Kernel = void (*)(const int*, int*);

// Each block gets a tile, which `expected` turns into what the block should leave.
template <typename Expected>
bool by_tiles(Kernel kernel, Expected expected) {
  Ints values = seeded<int>(BLOCKS * TILE, 64), wanted;
  OnDevice<int> in(values);
  for (int block = 0; block < BLOCKS; ++block)
    for (int one : expected(Ints(&values[0] + block * TILE, &values[0] + (block + 1) * TILE)))
      wanted.push_back(one);
  OnDevice<int> out(wanted.size());
  kernel<<<BLOCKS, THREADS>>>(in.at, out.at);
  return out.holds(wanted);
}

int sum(const Ints& tile, int from, int count) {
  return std::accumulate(&tile[0] + from, &tile[0] + from + count, 0);
}

// Two sums with one storage. The second is of only some threads.
template <cub::BlockReduceAlgorithm HOW, bool SYNCS>
__global__ void two_sums(const int* in, int* out) {
  using Reduce = cub::BlockReduce<int, THREADS, HOW>;
  __shared__ typename Reduce::TempStorage storage;
  in += blockIdx.x * TILE + threadIdx.x;
  int first = Reduce(storage).Sum(in[0]);
  if (SYNCS) __syncthreads();
  int second = Reduce(storage).Sum(in[THREADS], 70);  // reused_storage: race
  if (threadIdx.x == 0) out[blockIdx.x] = first - second;
}

template <cub::BlockReduceAlgorithm HOW, bool SYNCS = true>
bool reduce(int) {
  return by_tiles(two_sums<HOW, SYNCS>,
                  [](Ints tile) { return Ints{sum(tile, 0, THREADS) - sum(tile, THREADS, 70)}; });
}

enum Step { RAKING_SCAN, WARP_SCANS, RADIX_SORT, MERGE_SORT, WARP_SORT, HEADS };

template <Step STEP>
__global__ void load_step_store(const int* in, int* out) {
  constexpr auto HOW = STEP == RAKING_SCAN ? cub::BLOCK_SCAN_RAKING : cub::BLOCK_SCAN_WARP_SCANS;
  using Load = cub::BlockLoad<int, THREADS, ITEMS, cub::BLOCK_LOAD_WARP_TRANSPOSE>;
  using Store = cub::BlockStore<int, THREADS, ITEMS, cub::BLOCK_STORE_TRANSPOSE>;
  using Scan = cub::BlockScan<int, THREADS, HOW>;
  using Radix = cub::BlockRadixSort<int, THREADS, ITEMS>;
  using Merge = cub::BlockMergeSort<int, THREADS, ITEMS>;
  using InWarp = cub::WarpMergeSort<int, ITEMS, 16>;
  using Heads = cub::BlockDiscontinuity<int, THREADS>;
  __shared__ union {
    Load::TempStorage load;
    Store::TempStorage store;
    typename Scan::TempStorage scan;
    Radix::TempStorage radix;
    Merge::TempStorage merge;
    InWarp::TempStorage in_warp[THREADS / 16];
    Heads::TempStorage heads;
  } storage;
  int items[ITEMS], flags[ITEMS];
  Load(storage.load).Load(in + blockIdx.x * TILE, items);
  __syncthreads();
  if (STEP <= WARP_SCANS) Scan(storage.scan).InclusiveSum(items, items);
  if (STEP == RADIX_SORT) Radix(storage.radix).Sort(items);
  if (STEP == MERGE_SORT) Merge(storage.merge).Sort(items, cuda::std::less<int>{});
  if (STEP == WARP_SORT) InWarp(storage.in_warp[threadIdx.x / 16]).Sort(items, cuda::std::less<int>{});
  if (STEP == HEADS) Heads(storage.heads).FlagHeads(flags, items, cuda::std::not_equal_to<int>{});
  __syncthreads();
  Store(storage.store).Store(out + blockIdx.x * TILE, STEP == HEADS ? flags : items);
}

template <Step STEP>
bool step(int) {
  return by_tiles(load_step_store<STEP>, [](Ints tile) {
    Ints made = tile;
    if (STEP <= WARP_SCANS) std::partial_sum(tile.begin(), tile.end(), made.begin());
    if (STEP == RADIX_SORT || STEP == MERGE_SORT) std::sort(made.begin(), made.end());
    for (int i = 0; STEP == WARP_SORT && i < TILE; i += 16 * ITEMS)
      std::sort(&made[0] + i, &made[0] + i + 16 * ITEMS);
    for (int i = 0; STEP == HEADS && i < TILE; ++i) made[i] = !i || tile[i] != tile[i - 1];
    return made;
  });
}

template <cub::BlockHistogramAlgorithm HOW>
__global__ void count_bins(const int* in, int* out) {
  using Histogram = cub::BlockHistogram<int, THREADS, ITEMS, 64, HOW>;
  __shared__ typename Histogram::TempStorage storage;
  __shared__ int counts[64];
  int items[ITEMS];
  cub::LoadDirectBlocked(threadIdx.x, in + blockIdx.x * TILE, items);
  Histogram(storage).Histogram(items, counts);
  __syncthreads();
  if (threadIdx.x < 64) out[blockIdx.x * 64 + threadIdx.x] = counts[threadIdx.x];
}

template <cub::BlockHistogramAlgorithm HOW>
bool histogram(int) {
  return by_tiles(count_bins<HOW>, [](Ints tile) {
    Ints counts(64);
    for (int value : tile) ++counts[value];
    return counts;
  });
}

// With a number of lanes that is no power of two, these go through shared memory.
template <int LANES>
__global__ void in_warps(const int* in, int* out) {
  __shared__ typename cub::WarpReduce<int, LANES>::TempStorage reducing[THREADS / 32];
  __shared__ typename cub::WarpScan<int, LANES>::TempStorage scanning[THREADS / 32];
  int warp = threadIdx.x / 32, lane = threadIdx.x % 32, running;
  if (lane >= LANES) return;
  cub::WarpScan<int, LANES>(scanning[warp]).InclusiveSum(in[blockIdx.x * TILE + threadIdx.x], running);
  int total = cub::WarpReduce<int, LANES>(reducing[warp]).Sum(running);
  if (lane == 0) out[blockIdx.x * (THREADS / 32) + warp] = total;
}

template <int LANES>
bool warps(int) {
  return by_tiles(in_warps<LANES>, [](Ints tile) {
    Ints totals(THREADS / 32);
    for (int t = 0; t < THREADS; ++t) totals[t / 32] += t % 32 < LANES ? sum(tile, t & -32, t % 32 + 1) : 0;
    return totals;
  });
}

// The way of ranking keys that onesweep has, in which lanes match their digits through memory.
template <cub::WarpMatchAlgorithm HOW>
__global__ void rank_keys(const int* in, int* out) {
  using Rank = cub::BlockRadixRankMatchEarlyCounts<THREADS, 6, false, cub::BLOCK_SCAN_WARP_SCANS, HOW>;
  __shared__ typename Rank::TempStorage storage;
  unsigned keys[ITEMS];
  int ranks[ITEMS];
  cub::LoadDirectWarpStriped(threadIdx.x, in + blockIdx.x * TILE, keys);
  Rank(storage).RankKeys(keys, ranks, cub::BFEDigitExtractor<unsigned>(0, 6));
  for (int i = 0; i < ITEMS; ++i) out[blockIdx.x * TILE + ranks[i]] = keys[i];
}

template <cub::WarpMatchAlgorithm HOW>
bool rank(int) {
  return by_tiles(rank_keys<HOW>, sorted);
}

// A scan across blocks, made from CUB's look-back. A double and its status make a vector.
template <typename T>
__global__ void clear_tiles(cub::ScanTileState<T> tiles, int count) {
  tiles.InitializeStatus(count);
}

template <typename T>
__global__ void look_back(cub::ScanTileState<T> tiles, T* out) {
  using Scan = cub::BlockScan<T, THREADS>;
  using Before = cub::TilePrefixCallbackOp<T, cuda::std::plus<>, cub::ScanTileState<T>>;
  __shared__ typename Scan::TempStorage scanning;
  __shared__ typename Before::TempStorage looking;
  T running, total;
  if (blockIdx.x == 0) {
    Scan(scanning).InclusiveSum(T(1), running, total);
    if (threadIdx.x == 0) tiles.SetInclusive(0, total);
  } else {
    Before before(tiles, looking, {});
    Scan(scanning).InclusiveSum(T(1), running, before);
  }
  out[blockIdx.x * THREADS + threadIdx.x] = running;
}

template <typename T>
bool chained(int) {
  constexpr int TILES = 5;
  size_t bytes;
  cub::ScanTileState<T> tiles;
  tiles.AllocationSize(TILES, bytes);
  OnDevice<char> storage(bytes);
  tiles.Init(TILES, storage.at, bytes);
  std::vector<T> wanted(TILES * THREADS);
  std::iota(wanted.begin(), wanted.end(), 1);
  OnDevice<T> out(wanted.size());
  clear_tiles<<<1, 64>>>(tiles, TILES);
  look_back<<<TILES, THREADS>>>(tiles, out.at);
  return out.holds(wanted);
}

const Cases CASES{
    {"reduce", reduce<cub::BLOCK_REDUCE_WARP_REDUCTIONS>},
    {"raking_reduce", reduce<cub::BLOCK_REDUCE_RAKING>},
    {"commutative_reduce", reduce<cub::BLOCK_REDUCE_RAKING_COMMUTATIVE_ONLY>},
    {"raking_scan", step<RAKING_SCAN>},
    {"warp_scans", step<WARP_SCANS>},
    {"radix_sort", step<RADIX_SORT>},
    {"merge_sort", step<MERGE_SORT>},
    {"heads", step<HEADS>},
    {"histogram_by_sorting", histogram<cub::BLOCK_HISTO_SORT>},
    {"histogram_by_atomics", histogram<cub::BLOCK_HISTO_ATOMIC>},
    {"whole_warps", warps<32>},
    {"parts_of_warps", warps<20>},
    {"warp_sort", step<WARP_SORT>},
    {"rank_by_match", rank<cub::WARP_MATCH_ANY>},
    {"rank_by_atomics", rank<cub::WARP_MATCH_ATOMIC_OR>},
    {"look_back", chained<int>},
    {"wide_look_back", chained<double>},
    {"reused_storage", reduce<cub::BLOCK_REDUCE_WARP_REDUCTIONS, false>},
};

}  // namespace block_cases
