// Thrust's algorithms on the device, each held to Thrust's own answer on the host.
#include <thrust/binary_search.h>
#include <thrust/copy.h>
#include <thrust/count.h>
#include <thrust/device_vector.h>
#include <thrust/extrema.h>
#include <thrust/host_vector.h>
#include <thrust/merge.h>
#include <thrust/reduce.h>
#include <thrust/scan.h>
#include <thrust/scatter.h>
#include <thrust/sequence.h>
#include <thrust/set_operations.h>
#include <thrust/sort.h>
#include <thrust/transform_reduce.h>
#include <thrust/unique.h>

#include "common.cuh"

namespace thrust_cases {

struct ByTens {
  __host__ __device__ bool operator()(int a, int b) const { return a / 10 < b / 10; }
};
struct IsOdd {
  __host__ __device__ bool operator()(int a) const { return a & 1; }
};
struct Square {
  __host__ __device__ double operator()(int a) const { return double(a) * a; }
};

// `algorithm` gets some values, some sorted keys and room for its answer, and returns a number.
template <typename Algorithm>
bool agree(int n, Algorithm algorithm) {
  thrust::host_vector<int> values(seeded<int>(n, 1000)), keys(seeded<int>(n, n / 20 + 1)), out(2 * n);
  std::sort(keys.begin(), keys.end());
  thrust::device_vector<int> d_values = values, d_keys = keys, d_out(2 * n);
  if (algorithm(d_values, d_keys, d_out) != algorithm(values, keys, out)) return false;
  using Host = thrust::host_vector<int>;
  return values == Host(d_values) && keys == Host(d_keys) && out == Host(d_out);
}

#define ALL(vector) vector.begin(), vector.end()
#define CASE(name, ...) \
  {name, [](int n) { return agree(n, [](auto& values, auto& keys, auto& out) { return __VA_ARGS__; }); }}

bool short_output(int n) {
  thrust::device_vector<int> in(n, 1), out(n - 1);
  thrust::inclusive_scan(ALL(in), out.begin());  // short_output: out-of-bounds
  return true;
}

bool shared_target(int n) {
  thrust::device_vector<int> in(seeded<int>(n, 1000)), map(n, 0), out(1);
  thrust::scatter(ALL(in), map.begin(), out.begin());  // shared_target: race
  return true;
}

const Cases CASES{
    CASE("sort_by_key", thrust::stable_sort_by_key(ALL(values), keys.begin(), ByTens{}), 0),
    CASE("scan", thrust::inclusive_scan(ALL(values), values.begin()), 0),
    CASE("reduce", thrust::transform_reduce(ALL(values), Square{}, 0.0, cuda::std::plus<>{})),
    CASE("copy_if", thrust::copy_if(ALL(values), out.begin(), IsOdd{}) - out.begin()),
    CASE("intersection", thrust::sequence(ALL(values), 0, 3),
         thrust::set_intersection(ALL(values), ALL(keys), out.begin()) - out.begin()),
    {"short_output", short_output},
    {"shared_target", shared_target},
#ifdef EVERY_CASE
    CASE("sort", thrust::sort(ALL(values)), 0),
    CASE("scan_by_key", thrust::exclusive_scan_by_key(ALL(keys), values.begin(), out.begin()), 0),
    CASE("reduce_by_key",
         thrust::reduce_by_key(ALL(keys), values.begin(), out.begin(), out.begin() + keys.size())
             .first - out.begin()),
    CASE("min_element", thrust::min_element(ALL(values)) - values.begin()),
    CASE("count_if", thrust::count_if(ALL(values), IsOdd{})),
    CASE("unique", thrust::unique_copy(ALL(keys), out.begin()) - out.begin()),
    CASE("transform", thrust::transform(ALL(values), keys.begin(), out.begin(), cuda::std::minus<>{}), 0),
    CASE("merge", thrust::sequence(ALL(values)), thrust::merge(ALL(values), ALL(keys), out.begin()), 0),
    CASE("upper_bound", thrust::upper_bound(ALL(keys), ALL(values), out.begin()), 0),
#endif
};

}  // namespace thrust_cases
