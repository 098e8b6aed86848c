// CUB's device-wide algorithms, each held to the C++ library's answer.
#include <cub/cub.cuh>

#include "common.cuh"

namespace device_cases {

// CUB's calls are made twice: first to ask how much temporary storage they need.
#define WITH_STORAGE(call, ...)              \
  do {                                       \
    size_t bytes = 0;                        \
    call(nullptr, bytes, __VA_ARGS__);       \
    OnDevice<char> storage(bytes);           \
    call(storage.at, bytes, __VA_ARGS__);    \
    cudaDeviceSynchronize();                 \
  } while (0)

struct Less {
  __device__ bool operator()(int a, int b) const { return a < b; }
};
struct IsOdd {
  __host__ __device__ bool operator()(int a) const { return a & 1; }
};

// Too wide to share a word with a tile's status, so the scan hands it on with fences.
struct Wide {
  long long a, b, c;
  __host__ __device__ Wide operator+(Wide o) const { return {a + o.a, b + o.b, c + o.c}; }
  bool operator==(Wide o) const { return a == o.a && b == o.b && c == o.c; }
};

// Segments of every length: empty, for a few threads, for a warp and for a block.
Ints offsets_for(int n) {
  Ints offsets{0, 0};
  for (int length = 1; offsets.back() < n; length = length * 3 % 1999)
    offsets.push_back(std::min(n, offsets.back() + length));
  return offsets;
}

Ints runs_of(int n) { return sorted(seeded<int>(n, n / 20 + 1)); }

bool radix_keys(int n) {
  Ints keys = seeded<int>(n, 1u << 31);
  OnDevice<int> in(keys), out(n);
  WITH_STORAGE(cub::DeviceRadixSort::SortKeys, in.at, out.at, n);
  return out.holds(sorted(keys));
}

template <bool BY_RADIX>
bool segmented_sort(int n) {
  Ints keys = seeded<int>(n, 100000), offsets = offsets_for(n);
  OnDevice<int> in(keys), out(n), at(offsets);
  int count = offsets.size() - 1;
  if constexpr (BY_RADIX)
    WITH_STORAGE(cub::DeviceSegmentedRadixSort::SortKeys, in.at, out.at, n, count, at.at, at.at + 1);
  else
    WITH_STORAGE(cub::DeviceSegmentedSort::SortKeys, in.at, out.at, n, count, at.at, at.at + 1);
  for (int s = 0; s < count; ++s) std::sort(&keys[0] + offsets[s], &keys[0] + offsets[s + 1]);
  return out.holds(keys);
}

template <typename T>
bool scan(int n) {
  auto values = seeded<T>(n, 100);
  OnDevice<T> in(values), out(n);
  WITH_STORAGE(cub::DeviceScan::ExclusiveSum, in.at, out.at, n);
  std::exclusive_scan(values.begin(), values.end(), values.begin(), T(0));
  return out.holds(values);
}

bool wide_scan(int n) {
  std::vector<Wide> values;
  for (int value : seeded<int>(n, 100)) values.push_back({value, 1, -value});
  OnDevice<Wide> in(values), out(n);
  WITH_STORAGE(cub::DeviceScan::InclusiveScan, in.at, out.at, cuda::std::plus<>{}, n);
  std::partial_sum(values.begin(), values.end(), values.begin());
  return out.holds(values);
}

bool reduce(int n) {
  auto values = seeded<float>(n, 8);
  OnDevice<float> in(values), out(1);
  WITH_STORAGE(cub::DeviceReduce::Sum, in.at, out.at, n);
  return out.holds({std::accumulate(values.begin(), values.end(), 0.f)});
}

template <bool COUNTS>
bool by_runs(int n) {
  Ints keys = runs_of(n), values = COUNTS ? Ints(n, 1) : seeded<int>(n, 100), sums;
  OnDevice<int> by(keys), in(values), unique(n), out(n), count(1);
  if constexpr (COUNTS)
    WITH_STORAGE(cub::DeviceRunLengthEncode::Encode, by.at, unique.at, out.at, count.at, n);
  else
    WITH_STORAGE(cub::DeviceReduce::ReduceByKey, by.at, unique.at, in.at, out.at, count.at,
                 cuda::std::plus<>{}, n);
  for (int i = 0; i < n; ++i) {
    if (!i || keys[i] != keys[i - 1]) sums.push_back(0);
    sums.back() += values[i];
  }
  return count.holds({int(sums.size())}) && out.holds(sums);
}

bool select_if(int n) {
  Ints values = seeded<int>(n, 1000), odd;
  OnDevice<int> in(values), out(n), count(1);
  WITH_STORAGE(cub::DeviceSelect::If, in.at, out.at, count.at, n, IsOdd{});
  std::copy_if(values.begin(), values.end(), std::back_inserter(odd), IsOdd{});
  return count.holds({int(odd.size())}) && out.holds(odd);
}

// With over 256 bins, each block counts in global memory.
template <int BINS>
bool histogram(int n) {
  Ints values = seeded<int>(n, 4 * BINS), counts(BINS);
  OnDevice<int> in(values), out(BINS);
  WITH_STORAGE(cub::DeviceHistogram::HistogramEven, in.at, out.at, BINS + 1, 0, 4 * BINS, n);
  for (int value : values) ++counts[value / 4];
  return out.holds(counts);
}

bool small_storage(int n) {
  OnDevice<int> in(seeded<int>(n, 1000)), out(n);
  size_t bytes = 0;
  cub::DeviceRadixSort::SortKeys(nullptr, bytes, in.at, out.at, n);
  OnDevice<char> storage(bytes / 2);
  cub::DeviceRadixSort::SortKeys(storage.at, bytes, in.at, out.at, n);  // small_storage: out-of-bounds
  return cudaDeviceSynchronize() == cudaSuccess;
}

bool wrong_count(int n) {
  OnDevice<float> in(seeded<float>(n, 8)), out(1);
  WITH_STORAGE(cub::DeviceReduce::Sum, in.at, out.at, n + 1);  // wrong_count: out-of-bounds
  return true;
}

bool unwritten_input(int n) {
  OnDevice<int> in(n), out(n);
  cudaMemset(in.at, 0, (n - 1) * sizeof(int) / 2);
  WITH_STORAGE(cub::DeviceScan::ExclusiveSum, in.at, out.at, n);  // unwritten_input: uninitialized
  return true;
}

#ifdef EVERY_CASE
bool radix_pairs(int n) {
  auto keys = seeded<float>(n, 5000);
  Ints order(n);
  std::iota(order.begin(), order.end(), 0);
  OnDevice<float> in(keys), out(n);
  OnDevice<int> values(order), moved(n);
  WITH_STORAGE(cub::DeviceRadixSort::SortPairsDescending, in.at, out.at, values.at, moved.at, n);
  std::stable_sort(order.begin(), order.end(), [&](int a, int b) { return keys[a] > keys[b]; });
  return moved.holds(order);
}

bool merge_sort(int n) {
  Ints keys = seeded<int>(n, 100000);
  OnDevice<int> both(keys);
  WITH_STORAGE(cub::DeviceMergeSort::SortKeys, both.at, n, Less{});
  return both.holds(sorted(keys));
}

bool scan_by_key(int n) {
  Ints keys = runs_of(n), values = seeded<int>(n, 100);
  OnDevice<int> by(keys), in(values), out(n);
  WITH_STORAGE(cub::DeviceScan::InclusiveSumByKey, by.at, in.at, out.at, n);
  for (int i = 1; i < n; ++i) values[i] += keys[i] == keys[i - 1] ? values[i - 1] : 0;
  return out.holds(values);
}

bool arg_max(int n) {
  Ints values = seeded<int>(n, 100000);
  OnDevice<int> in(values), most(1);
  OnDevice<long> where(1);
  WITH_STORAGE(cub::DeviceReduce::ArgMax, in.at, most.at, where.at, n);
  return where.holds({std::max_element(values.begin(), values.end()) - values.begin()});
}

bool segmented_reduce(int n) {
  Ints values = seeded<int>(n, 100), offsets = offsets_for(n), sums;
  int count = offsets.size() - 1;
  OnDevice<int> in(values), out(count), at(offsets);
  WITH_STORAGE(cub::DeviceSegmentedReduce::Sum, in.at, out.at, count, at.at, at.at + 1);
  for (int s = 0; s < count; ++s)
    sums.push_back(std::accumulate(&values[0] + offsets[s], &values[0] + offsets[s + 1], 0));
  return out.holds(sums);
}

bool select_unique(int n) {
  Ints values = runs_of(n);
  OnDevice<int> in(values), out(n), count(1);
  WITH_STORAGE(cub::DeviceSelect::Unique, in.at, out.at, count.at, n);
  values.erase(std::unique(values.begin(), values.end()), values.end());
  return count.holds({int(values.size())}) && out.holds(values);
}

bool partition(int n) {
  Ints values = seeded<int>(n, 1000);
  OnDevice<int> in(values), out(n), count(1);
  WITH_STORAGE(cub::DevicePartition::If, in.at, out.at, count.at, n, IsOdd{});
  std::reverse(std::stable_partition(values.begin(), values.end(), IsOdd{}), values.end());
  return out.holds(values);
}
#endif

const Cases CASES{
    {"radix_keys", radix_keys},
    {"scan", scan<int>},
    {"wide_scan", wide_scan},
    {"reduce", reduce},
    {"reduce_by_key", by_runs<false>},
    {"select_if", select_if},
    {"histogram", histogram<100>},
    {"wide_histogram", histogram<1000>},
    {"small_storage", small_storage},
    {"wrong_count", wrong_count},
    {"unwritten_input", unwritten_input},
#ifdef EVERY_CASE
    {"radix_pairs", radix_pairs},
    {"merge_sort", merge_sort},
    {"segmented_radix_sort", segmented_sort<true>},
    {"segmented_sort", segmented_sort<false>},
    {"double_scan", scan<double>},
    {"scan_by_key", scan_by_key},
    {"arg_max", arg_max},
    {"segmented_reduce", segmented_reduce},
    {"run_lengths", by_runs<true>},
    {"select_unique", select_unique},
    {"partition", partition},
#endif
};

}  // namespace device_cases
