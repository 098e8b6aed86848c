// CUTLASS's own main loops and epilogues, on tensor cores, against a plain kernel's exact product.
// Its arguments are the product's rows and columns, whether A is in the host's memory, the launches
// of each kernel, and then lengths of its sums, which are multiples of 32.

#include <cstdio>
#include <cstdlib>

#include <cute/tensor.hpp>

#include <cutlass/cutlass.h>
#include <cutlass/numeric_types.h>

#include <cutlass/epilogue/collective/default_epilogue.hpp>
#include <cutlass/epilogue/collective/sm70_epilogue_vectorized.hpp>
#include <cutlass/epilogue/thread/linear_combination.h>
#include <cutlass/gemm/collective/collective_mma.hpp>
#include <cutlass/gemm/kernel/gemm_universal.hpp>

using namespace cute;
namespace cg = cutlass::gemm;
namespace ce = cutlass::epilogue;

// A block is one warp, since the epilogue asserts that it has as many threads as one MMA does.
constexpr int SIDE = 32, THREADS = 32;
using Rows = Stride<int64_t, _1, int64_t>;
using Mma = TiledMMA<MMA_Atom<SM80_16x8x16_F32F16F16F32_TN>, Layout<Shape<_1, _1, _1>>,
                     Tile<_16, _16, _16>>;
using Load = Copy_Atom<SM75_U32x4_LDSM_N, half_t>;
using Move = Copy_Atom<DefaultCopy, float>;
using Scale = ce::thread::LinearCombination<float, 1, float, float>;

template <int Depth>
using Stage = decltype(composition(Swizzle<Depth / 16, 3, 3>{},
                                   Layout<Shape<_8, Int<Depth>>, Stride<Int<Depth>, _1>>{}));
template <int Depth, int Across = Depth / 8>
using Fetch = decltype(make_tiled_copy(
    Copy_Atom<SM80_CP_ASYNC_CACHEGLOBAL<uint128_t>, half_t>{},
    Layout<Shape<Int<THREADS / Across>, Int<Across>>, Stride<Int<Across>, _1>>{},
    Layout<Shape<_1, _8>>{}));
template <class Policy, int Depth>
using Loop = cg::collective::CollectiveMma<Policy, Shape<_32, _32, Int<Depth>>, half_t, Rows,
                                           half_t, Rows, Mma, Fetch<Depth>, Stage<Depth>, Load,
                                           identity, Fetch<Depth>, Stage<Depth>, Load, identity>;

// Its buffer holds the block's whole answer, and lies over every stage of A.
using Staged = ce::collective::Epilogue<
    Rows, Rows, Scale, Layout<Shape<_32, _32>, Stride<Int<40>, _1>>, Move,
    decltype(make_tiled_copy(Move{}, Layout<Shape<_1, _32>>{}, Layout<Shape<_1, _1>>{})), Move>;
using Direct = ce::collective::DefaultEpilogue<Rows, Rows, Scale, cg::EpilogueDefault>;

template <class Kernel>
__global__ void run(typename Kernel::Params params) {
  extern __shared__ __align__(16) char shared[];
  Kernel()(params, shared);
}

__global__ void fill(half_t* values, int count, unsigned seed) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) values[i] = half_t(float(1 + ((i + seed) * 2654435761u >> 29)));
}

__global__ void exact(const half_t* a, const half_t* b, int columns, int k, float* out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = 0;
  for (int j = 0; j < k; ++j) sum += float(a[i / columns * k + j]) * float(b[i % columns * k + j]);
  out[i] = sum;
}

__global__ void compare(const float* got, const float* expected, int* wrong) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (got[i] != expected[i]) atomicAdd(wrong, 1);
}

void check(cudaError_t error) {
  if (error == cudaSuccess) return;
  fprintf(stderr, "%s\n", cudaGetErrorString(error));
  exit(1);
}

struct Problem {
  int rows, columns, pinned, launches, k;
  half_t *a, *b;
  float *got, *expected;
  int* wrong;
};

template <class Policy, int Depth, class Epilogue>
void measure(const char* loop, const char* epilogue, Problem p) {
  using Kernel = cg::kernel::GemmUniversal<Shape<int, int, int>, Loop<Policy, Depth>, Epilogue>;
  static_assert(Kernel::MaxThreadsPerBlock == THREADS);
  Rows in{p.k, _1{}, 0}, out{p.columns, _1{}, 0};
  typename Kernel::Arguments arguments{cg::GemmUniversalMode::kGemm,
                                       {p.rows, p.columns, p.k},
                                       {p.a, in, p.b, in},
                                       {{1.f, 0.f}, p.got, out, p.got, out}};
  auto params = Kernel::to_underlying_arguments(arguments, nullptr);
  dim3 grid(p.rows / SIDE, p.columns / SIDE);
  long long total = 0;
  int failed = 0;
  for (int launch = 0; launch < p.launches; ++launch) {
    int wrong;
    check(cudaMemset(p.wrong, 0, sizeof(int)));
    check(cudaMemset(p.got, 0xff, sizeof(float) * p.rows * p.columns));
    run<Kernel><<<grid, THREADS, Kernel::SharedStorageSize>>>(params);
    compare<<<p.rows * p.columns / 256, 256>>>(p.got, p.expected, p.wrong);
    check(cudaGetLastError());
    check(cudaMemcpy(&wrong, p.wrong, sizeof(int), cudaMemcpyDeviceToHost));
    total += wrong;
    failed += wrong > 0;
  }
  printf("RESULT {\"%s, %s, %d, %d\": {\"loop\": \"%s\", \"epilogue\": \"%s\", \"depth\": %d, "
         "\"k\": %d, \"launches\": %d, \"failed\": %d, \"wrong\": %lld}}\n",
         loop, epilogue, Depth, p.k, loop, epilogue, Depth, p.k, p.launches, failed, total);
}

int main(int argc, char** argv) {
  using Predicated = cg::MainloopSm80CpAsync<3>;
  using Unpredicated = cg::MainloopSm80CpAsyncUnpredicated<3>;
  for (int at = 5; at < argc; ++at) {
    Problem p{atoi(argv[1]), atoi(argv[2]), atoi(argv[3]), atoi(argv[4]), atoi(argv[at])};
    // The unpredicated loop reads one tile past the end.
    int in_a = p.rows * p.k + SIDE, in_b = p.columns * p.k + SIDE, results = p.rows * p.columns;
    check(cudaMalloc(&p.a, in_a * sizeof(half_t)));
    check(cudaMalloc(&p.b, in_b * sizeof(half_t)));
    check(cudaMalloc(&p.got, results * sizeof(float)));
    check(cudaMalloc(&p.expected, results * sizeof(float)));
    check(cudaMalloc(&p.wrong, sizeof(int)));
    fill<<<in_a / 256 + 1, 256>>>(p.a, in_a, 0);
    fill<<<in_b / 256 + 1, 256>>>(p.b, in_b, 12345);
    exact<<<results / 256, 256>>>(p.a, p.b, p.columns, p.k, p.expected);
    if (half_t* on_device = p.a; p.pinned) {
      check(cudaMallocHost(&p.a, in_a * sizeof(half_t)));
      check(cudaMemcpy(p.a, on_device, in_a * sizeof(half_t), cudaMemcpyDeviceToHost));
    }
    measure<Predicated, 32, Staged>("predicated", "staged", p);
    measure<Predicated, 16, Staged>("predicated", "staged", p);
    measure<Unpredicated, 32, Staged>("unpredicated", "staged", p);
    measure<Unpredicated, 16, Staged>("unpredicated", "staged", p);
    measure<Predicated, 32, Direct>("predicated", "direct", p);
  }
}
