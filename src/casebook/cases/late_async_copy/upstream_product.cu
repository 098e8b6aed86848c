// CUTLASS's own main loops and epilogues, on tensor cores, against a plain kernel's exact product.
// Its arguments are the side of the product, the launches of each kernel, and numbers of tiles.

#include <cstdio>
#include <cstdlib>
#include <vector>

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
constexpr int SIDE = 32, DEPTH = 32, THREADS = 32;
using Rows = Stride<int64_t, _1, int64_t>;
using Mma = TiledMMA<MMA_Atom<SM80_16x8x16_F32F16F16F32_TN>, Layout<Shape<_1, _1, _1>>,
                     Tile<_16, _16, _16>>;
using Stage = Layout<Shape<_8, _32>, Stride<_32, _1>>;
using Load = Copy_Atom<SM75_U32x4_LDSM_N, half_t>;
using Move = Copy_Atom<DefaultCopy, float>;
using Scale = ce::thread::LinearCombination<float, 1, float, float>;

template <class Copy>
using Fetch = decltype(make_tiled_copy(Copy_Atom<Copy, half_t>{},
                                       Layout<Shape<_8, _4>, Stride<_4, _1>>{},
                                       Layout<Shape<_1, _8>>{}));
template <class Policy, class Copy>
using Loop = cg::collective::CollectiveMma<Policy, Shape<_32, _32, _32>, half_t, Rows, half_t, Rows,
                                           Mma, Fetch<Copy>, Stage, Load, identity, Fetch<Copy>,
                                           Stage, Load, identity>;

// Its buffer is as large as one stage of A, and so lies over stage 0.
using Staged = ce::collective::Epilogue<
    Rows, Rows, Scale, Layout<Shape<_16, _32>, Stride<_32, _1>>, Move,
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

__global__ void exact(const half_t* a, const half_t* b, int side, int k, float* out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = 0;
  for (int j = 0; j < k; ++j) sum += float(a[i / side * k + j]) * float(b[i % side * k + j]);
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
  int side, launches, tiles;
  half_t *a, *b;
  float *got, *expected;
  int* wrong;
};

template <class Policy, class Copy, class Epilogue>
void measure(const char* loop, const char* epilogue, Problem p) {
  using Kernel = cg::kernel::GemmUniversal<Shape<int, int, int>, Loop<Policy, Copy>, Epilogue>;
  int k = p.tiles * DEPTH, failed = 0;
  Rows in{k, _1{}, 0}, out{p.side, _1{}, 0};
  typename Kernel::Arguments arguments{cg::GemmUniversalMode::kGemm,
                                       {p.side, p.side, k},
                                       {p.a, in, p.b, in},
                                       {{1.f, 0.f}, p.got, out, p.got, out}};
  auto params = Kernel::to_underlying_arguments(arguments, nullptr);
  long long total = 0;
  for (int launch = 0; launch < p.launches; ++launch) {
    int wrong;
    check(cudaMemset(p.wrong, 0, sizeof(int)));
    check(cudaMemset(p.got, 0xff, sizeof(float) * p.side * p.side));
    run<Kernel><<<dim3(p.side / SIDE, p.side / SIDE), THREADS, Kernel::SharedStorageSize>>>(params);
    compare<<<p.side * p.side / 256, 256>>>(p.got, p.expected, p.wrong);
    check(cudaGetLastError());
    check(cudaMemcpy(&wrong, p.wrong, sizeof(int), cudaMemcpyDeviceToHost));
    total += wrong;
    failed += wrong > 0;
  }
  static_assert(Kernel::MaxThreadsPerBlock == THREADS);
  printf("RESULT {\"%s, %s, %d\": {\"loop\": \"%s\", \"epilogue\": \"%s\", \"tiles\": %d, "
         "\"side\": %d, \"launches\": %d, \"failed\": %d, \"wrong\": %lld}}\n",
         loop, epilogue, p.tiles, loop, epilogue, p.tiles, p.side, p.launches, failed, total);
}

int main(int argc, char** argv) {
  using Plain = SM80_CP_ASYNC_CACHEGLOBAL<uint128_t>;
  using Zeros = SM80_CP_ASYNC_CACHEGLOBAL_ZFILL<uint128_t>;
  for (int at = 3; at < argc; ++at) {
    Problem p{atoi(argv[1]), atoi(argv[2]), atoi(argv[at])};
    int k = p.tiles * DEPTH, count = p.side * k + DEPTH;  // the unpredicated loop reads a tile more
    check(cudaMalloc(&p.a, count * sizeof(half_t)));
    check(cudaMalloc(&p.b, count * sizeof(half_t)));
    check(cudaMalloc(&p.got, sizeof(float) * p.side * p.side));
    check(cudaMalloc(&p.expected, sizeof(float) * p.side * p.side));
    check(cudaMalloc(&p.wrong, sizeof(int)));
    fill<<<count / 256 + 1, 256>>>(p.a, count, 0);
    fill<<<count / 256 + 1, 256>>>(p.b, count, 12345);
    exact<<<p.side * p.side / 256, 256>>>(p.a, p.b, p.side, k, p.expected);
    measure<cg::MainloopSm80CpAsyncUnpredicated<3>, Plain, Staged>("unpredicated", "staged", p);
    measure<cg::MainloopSm80CpAsyncUnpredicated<3>, Plain, Direct>("unpredicated", "direct", p);
    measure<cg::MainloopSm80CpAsync<3>, Plain, Staged>("skips", "staged", p);
    measure<cg::MainloopSm80CpAsync<3>, Zeros, Staged>("writes zeros", "staged", p);
    for (void* array : std::vector<void*>{p.a, p.b, p.got, p.expected, p.wrong}) cudaFree(array);
  }
}
