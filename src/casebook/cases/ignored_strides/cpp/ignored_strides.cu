// Round a tensor to four bits and back, after bitsandbytes' quantize_4bit.

#include "../../support.cuh"

#include "../../random.cuh"

constexpr int BLOCK = 64;  // values that share a scale, and threads in a block
constexpr int COLUMNS = 6;

struct Tensor {
  const float* data;  // the address of the first value
  int shape[3];
  int strides[3];  // for each axis, how many slots apart its neighbours are

  __host__ __device__ int count() const { return shape[0] * shape[1] * shape[2]; }
  __host__ __device__ int slot_of(int i) const {
    int plane = i / (shape[1] * shape[2]), row = i / shape[2] % shape[1], column = i % shape[2];
    return plane * strides[0] + row * strides[1] + column * strides[2];
  }
};

struct Quantised { std::vector<signed char> codes; std::vector<float> scales; };

__global__ void gather(Tensor tensor, float* packed) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < tensor.count()) packed[i] = tensor.data[tensor.slot_of(i)];
}

// The same values, side by side and in order. They are copied only if they must be.
Tensor contiguous(Tensor tensor) {
  auto [planes, rows, columns] = tensor.shape;
  Tensor in_order{nullptr, {planes, rows, columns}, {rows * columns, columns, 1}};
  bool already = true;
  for (int axis = 0; axis < 3; ++axis)
    already &= tensor.shape[axis] == 1 || tensor.strides[axis] == in_order.strides[axis];
  if (already) return tensor;
  float* packed = device_array<float>(tensor.count());
  gather<<<(tensor.count() + BLOCK - 1) / BLOCK, BLOCK>>>(tensor, packed);
  in_order.data = packed;
  return in_order;
}

__global__ void quantise_blocks(const float* values, int count, signed char* codes, float* scales) {
  __shared__ float sizes[BLOCK];
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float value = i < count ? values[i] : 0;
  sizes[threadIdx.x] = fabsf(value);
  __syncthreads();
  float largest = 0;
  for (int other = 0; other < BLOCK; ++other) largest = fmaxf(largest, sizes[other]);
  if (i < count) codes[i] = largest > 0 ? rintf(7 * value / largest) : 0;
  if (threadIdx.x == 0) scales[blockIdx.x] = largest;
}

Quantised quantise(Tensor tensor) {
  int count = tensor.count(), blocks = (count + BLOCK - 1) / BLOCK;
  signed char* codes = device_array<signed char>(count);
  float* scales = device_array<float>(blocks);
  quantise_blocks<<<blocks, BLOCK>>>(tensor.data, count, codes, scales);  // FAULT: no strides
  return {to_host(codes, count), to_host(scales, blocks)};
}

std::vector<double> round_trip(Tensor tensor) {
  auto [codes, scales] = quantise(tensor);
  std::vector<double> values;
  for (size_t i = 0; i < codes.size(); ++i)
    values.push_back(codes[i] * double(scales[i / BLOCK]) / 7);
  return values;
}

std::vector<double> round_trip_on_host(Tensor tensor) {
  std::vector<double> values, largest(tensor.count() / BLOCK + 1);
  for (int i = 0; i < tensor.count(); ++i) {
    values.push_back(tensor.data[tensor.slot_of(i)]);
    largest[i / BLOCK] = fmax(largest[i / BLOCK], fabs(values[i]));
  }
  for (int i = 0; i < tensor.count(); ++i)
    values[i] = rint(7 * values[i] / largest[i / BLOCK]) * largest[i / BLOCK] / 7;
  return values;
}

// A view of the parent at x, which is batch by rows by COLUMNS.
Tensor view_of(const float* x, int batch, int rows, const std::string& view) {
  int plane = rows * COLUMNS;
  const float* last = x + (batch - 1) * plane;
  if (view == "last") return {last, {1, rows, COLUMNS}, {plane, COLUMNS, 1}};
  if (view == "stepped") return {x, {batch, (rows + 1) / 2, COLUMNS}, {plane, 2 * COLUMNS, 1}};
  if (view == "middle")
    return {x + COLUMNS, {batch, min(rows - 1, 2), COLUMNS}, {plane, COLUMNS, 1}};
  if (view == "transposed") return {x, {batch, COLUMNS, rows}, {plane, 1, COLUMNS}};
  if (view == "repeated") return {last, {batch, rows, COLUMNS}, {0, COLUMNS, 1}};
  require(view == "whole", "view is whole, last, stepped, middle, transposed or repeated");
  return {x, {batch, rows, COLUMNS}, {plane, COLUMNS, 1}};
}

void report(const char* label, const std::vector<double>& got, const std::vector<double>& right) {
  int wrong = 0;
  for (size_t i = 0; i < got.size(); ++i) wrong += got[i] != right[i];
  printf("%s: %d of %zu values come back wrong\n", label, wrong, got.size());
}

int main(int argc, char** argv) {
  Flags flags(argc, argv, "--view --batch --rows");
  std::string view = flags.text("--view", "stepped");
  int batch = flags.integer("--batch", 3), rows = flags.integer("--rows", 4);
  require(1 <= batch && batch <= 64 && 2 <= rows && rows <= 64,
          "batch is 1 to 64, and rows is 2 to 64");
  Random random;
  std::vector<float> parent(batch * rows * COLUMNS);
  for (float& value : parent) value = random.uniform(-1, 1);
  std::vector<double> expected = round_trip_on_host(view_of(parent.data(), batch, rows, view));

  Tensor tensor = view_of(to_device(parent), batch, rows, view);
  std::vector<double> got = round_trip(tensor), copy = round_trip(contiguous(tensor));
  report("the view", got, expected);
  report("its contiguous copy", copy, expected);
  output("got", got);
  output("copy", copy);
  output("expected", expected);
}
