// The kernels of kernels.py, at the same sizes: `casebook check kernels.cu -- NAME [SCALE]`.
// It prints the seconds that the launch took: on the clock, and then of CPU time, its own and that
// of the checker, which is its parent.
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>
#include <time.h>
#include <unistd.h>

constexpr int TILE = 16, BLOCK = 256, WARPS = BLOCK / 32;
#define PLACE (blockIdx.x * blockDim.x + threadIdx.x)

__global__ void add(const float* a, const float* b, float* out, int n) {
  int i = PLACE;
  if (i < n) out[i] = a[i] + b[i];
}

__global__ void multiply(const float* a, const float* b, float* out, int n) {
  __shared__ float left[TILE][TILE], right[TILE][TILE];
  int tx = threadIdx.x, ty = threadIdx.y, x = PLACE, y = blockIdx.y * blockDim.y + ty;
  float total = 0;
  for (int base = 0; base < n; base += TILE) {
    left[ty][tx] = a[y * n + base + tx];
    right[ty][tx] = b[(base + ty) * n + x];
    __syncthreads();
    for (int k = 0; k < TILE; k++) total += left[ty][k] * right[k][tx];
    __syncthreads();
  }
  out[y * n + x] = total;
}

__global__ void add_up(const float* values, float* out) {
  __shared__ float slots[BLOCK];
  int t = threadIdx.x;
  slots[t] = values[PLACE];
  __syncthreads();
  for (int half = BLOCK / 2; half > 0; half /= 2) {
    if (t < half) slots[t] += slots[t + half];
    __syncthreads();
  }
  if (t == 0) out[blockIdx.x] = slots[0];
}

__global__ void count_up(const int* lengths, float* out) {
  long total = 0;
  for (int turn = 0; turn < lengths[PLACE]; turn++) total += turn % 2 ? turn : 1;
  out[PLACE] = total;
}

__global__ void count_bins(const int* bins, int* out) { atomicAdd(out + bins[PLACE], 1); }

__global__ void accumulate(const float* values, float* out, int n) {
  double total = 0;
  for (int i = 0; i < n; i++) out[i] = total += values[i];
}

__global__ void add_under_locks(int* locks, float* out, int n) {
  for (int turn = 0; turn < n / 64; turn++) {
    int cell = (PLACE + 64 * turn) % n;
    while (atomicCAS(locks + cell, 0, 1)) {}
    __threadfence();
    out[cell] += 1;
    __threadfence();
    atomicExch(locks + cell, 0);
  }
}

__global__ void add_under_one_lock(int* lock, float* out) {
  while (atomicCAS(lock, 0, 1)) {}
  __threadfence();
  out[0] += 1;
  __threadfence();
  atomicExch(lock, 0);
}

__device__ float warp_sum(float value) {
  for (int distance = 16; distance > 0; distance /= 2) value += __shfl_down_sync(~0u, value, distance);
  return value;
}

__global__ void add_up_by_shuffles(const float* values, float* out) {
  __shared__ float sums[WARPS];
  int t = threadIdx.x;
  float total = warp_sum(values[PLACE]);
  if (t % 32 == 0) sums[t / 32] = total;
  __syncthreads();
  if (t < 32) {
    total = warp_sum(t < WARPS ? sums[t] : 0);
    if (t == 0) out[blockIdx.x] = total;
  }
}

__global__ void last_one_adds_up(const float* values, float* parts, int* counter, float* out, int n) {
  parts[PLACE] = 2 * values[PLACE];
  __threadfence();
  if (atomicAdd(counter, 1) == n - 1) {
    __threadfence();
    for (int at = 0; at < n; at += BLOCK) out[0] += parts[at];
  }
}

template <typename T>
T* filled(int count, T value, int choices = 1) {
  std::vector<T> host(count, value);
  for (int i = 1; i < count && choices > 1; i++) host[i] = rand() % choices;
  T* device;
  cudaMalloc(&device, count * sizeof(T));
  cudaMemcpy(device, host.data(), count * sizeof(T), cudaMemcpyHostToDevice);
  return device;
}

double cpu_seconds() {
  double total = 0;
  for (pid_t process : {getpid(), getppid()}) {
    clockid_t clock;
    timespec now;
    if (clock_getcpuclockid(process, &clock) || clock_gettime(clock, &now)) abort();
    total += now.tv_sec + now.tv_nsec / 1e9;
  }
  return total;
}

int main(int argc, char** argv) {
  std::string name = argv[1];
  int scale = argc > 2 ? atoi(argv[2]) : 1;
  int n = scale * (name == "shuffle_reduction" ? 1 << 20
                   : name == "elementwise" || name == "histogram" ? 65536
                   : name == "one_thread" ? 10000
                   : name == "fenced_cells" ? 1024
                   : name == "product" ? 4096
                   : name == "tiny_launches" ? 1000 : 16384);
  float *ones = filled(n, 1.f), *more = filled(n, 1.f), *out = filled(n, 0.f);
  int* numbers = name == "uneven_loop" ? filled(n, 10, 200) : filled(n, 0, name == "histogram" ? 64 : 1);
  int* bins = filled(64, 0);

  auto start = std::chrono::steady_clock::now();
  double cpu_start = cpu_seconds();
  float expected = 2, got;
  if (name == "elementwise") add<<<n / BLOCK, BLOCK>>>(ones, more, out, n);
  else if (name == "product") multiply<<<dim3(4, 4 * scale), dim3(TILE, TILE)>>>(ones, more, out, expected = 64);
  else if (name == "reduction") add_up<<<n / BLOCK, expected = BLOCK>>>(ones, out);
  else if (name == "uneven_loop") count_up<<<n / BLOCK, BLOCK>>>(numbers, out), expected = 30;
  else if (name == "histogram") count_bins<<<n / BLOCK, BLOCK>>>(numbers, bins), expected = 0;
  else if (name == "one_thread") accumulate<<<1, 1>>>(ones, out, n), expected = 1;
  else if (name == "fenced_cells") add_under_locks<<<2, 64>>>(numbers, out, n);
  else if (name == "one_lock") add_under_one_lock<<<scale, BLOCK>>>(bins, out), expected = scale * BLOCK;
  else if (name == "shuffle_reduction") add_up_by_shuffles<<<n / BLOCK, expected = BLOCK>>>(ones, out);
  else if (name == "fenced_counter") last_one_adds_up<<<n / BLOCK, BLOCK>>>(ones, more, bins, out, n), expected = 2 * n / BLOCK;
  else for (expected = 0; expected < n; expected++) add<<<1, 32>>>(ones, out, out, 32);
  cudaDeviceSynchronize();
  double seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  double cpu = cpu_seconds() - cpu_start;

  cudaMemcpy(&got, out, sizeof got, cudaMemcpyDeviceToHost);
  printf("%f %f\n", seconds, cpu);
  return got != expected;
}
