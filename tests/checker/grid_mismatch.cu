// Kernels for test_grid_mismatch.py. The x index goes with the rows.
#define X (blockIdx.x * blockDim.x + threadIdx.x)
#define Y (blockIdx.y * blockDim.y + threadIdx.y)
#define KERNEL(name) extern "C" __global__ void name(float* m, int rows, int cols)

KERNEL(guarded) {
  int x = X, y = Y;
  if (x < rows && y < cols) m[x * cols + y] = 1;
}

KERNEL(returns_early) {
  if (X >= rows || Y >= cols) return;
  m[X * cols + Y] += 1;
}

KERNEL(wide) {
  size_t x = X, y = Y;
  if (x < rows && y <= size_t(cols) - 1) m[x * cols + y] = 1;
}

KERNEL(grid_stride) {
  if (X >= rows) return;
  for (int y = Y; y < cols; y += gridDim.y * blockDim.y) m[X * cols + y] = 1;
}

KERNEL(fixed_stride) {
  if (X >= rows) return;
#pragma unroll 1
  for (int y = Y; y < cols; y += 48) atomicAdd(m, 1.0f);
}
