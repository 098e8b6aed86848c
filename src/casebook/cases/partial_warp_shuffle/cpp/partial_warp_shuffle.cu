// The squared L2 norm of each row, a block for each, after Faiss's l2NormRowMajor.

#include "../../support.cuh"

#include "../../random.cuh"

constexpr int WARP = 32;
constexpr unsigned ALL_LANES = 0xffffffff;

__device__ float square(float x) { return x * x; }
__device__ float square(float4 v) { return v.x * v.x + v.y * v.y + v.z * v.z + v.w * v.w; }

__device__ float warp_sum(float value) {
  for (int distance = WARP / 2; distance > 0; distance /= 2)
    value += __shfl_xor_sync(ALL_LANES, value, distance);  // SHUFFLE: add the partner's value
  return value;
}

template <class Load>  // float or float4
__global__ void squared_norm(const Load* vectors, int loads, float* out) {
  __shared__ float partial[WARP];
  int warp = threadIdx.x / WARP, lane = threadIdx.x % WARP;
  const Load* row = vectors + size_t(blockIdx.x) * loads;
  float total = 0;
  for (int load = threadIdx.x; load < loads; load += blockDim.x)
    total += square(row[load]);
  total = warp_sum(total);
  if (lane == 0) partial[warp] = total;
  __syncthreads();
  if (warp == 0) {
    total = warp_sum(lane * WARP < blockDim.x ? partial[lane] : 0);
    if (lane == 0) out[blockIdx.x] = total;
  }
}

template <class Load>
void norms(const float* vectors, int rows, int dimensions, float* out) {
  int loads = dimensions * sizeof(float) / sizeof(Load);
  int threads = min(loads, 1024);  // FAULT: this need not be a whole number of warps
  squared_norm<<<rows, threads>>>(reinterpret_cast<const Load*>(vectors), loads, out);
}

int main(int argc, char** argv) {
  Flags flags(argc, argv, "--dimensions --rows --float4");
  std::vector<double> sizes = flags.numbers("--dimensions", {33});
  int rows = flags.integer("--rows", 1);
  std::vector<float> got, expected;  // of the first row, for each size
  std::vector<int> wrong;
  int all_wrong = 0;
  for (int dimensions : sizes) {
    require(rows >= 1 && dimensions >= 1, "dimensions and rows are at least 1");
    Random random;
    std::vector<float> vectors(size_t(rows) * dimensions), right(rows);
    for (size_t i = 0; i < vectors.size(); ++i) {
      vectors[i] = random.integer(1, 4);
      right[i / dimensions] += vectors[i] * vectors[i];
    }
    float *device_vectors = to_device(vectors), *out = device_array<float>(rows);
    if (flags.has("--float4") && dimensions % 4 == 0)
      norms<float4>(device_vectors, rows, dimensions, out);
    else
      norms<float>(device_vectors, rows, dimensions, out);
    std::vector<float> found = to_host(out, rows);
    got.push_back(found[0]);
    expected.push_back(right[0]);
    wrong.push_back(0);
    for (int row = 0; row < rows; ++row) wrong.back() += found[row] != right[row];
    all_wrong += wrong.back();
  }
  printf("wrong norms: %d of %zu\n", all_wrong, rows * sizes.size());
  output("got", got);
  output("expected", expected);
  output("wrong", wrong);
}
