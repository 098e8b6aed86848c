// Give each sensor a score, from how far its readings stray from their own mean.
#include <cassert>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <vector>

constexpr int READINGS = 16, LEVELS = 9;

#define CHECK(call)                                                       \
  if (cudaError_t error = (call)) {                                       \
    fprintf(stderr, "line %d: %s\n", __LINE__, cudaGetErrorString(error)); \
    exit(1);                                                              \
  }

// One thread for each sensor. Each reading becomes its distance from the mean, in deviations.
__global__ void standardize(float* readings, int sensors) {
  int sensor = blockIdx.x * blockDim.x + threadIdx.x;
  if (sensor >= sensors) return;
  float* own = readings + sensor * READINGS;
  float sum = 0, squares = 0;
  for (int i = 0; i < READINGS; i++) sum += own[i], squares += own[i] * own[i];
  float mean = sum / READINGS;
  float deviation = sqrtf(fmaf(-mean, mean, squares / READINGS));
  for (int i = 0; i < READINGS; i++) own[i] = (own[i] - mean) / (deviation + 1e-6f);
}

// One block for each sensor. Each distance becomes a level, from 0 to 8.
__global__ void quantize(const float* distances, int* levels) {
  int i = blockIdx.x * READINGS + threadIdx.x;
  double level = distances[i] + 4.5;
  if (level < 0) level = 0;
  if (level > LEVELS - 1) level = LEVELS - 1;
  levels[i] = level;
}

__global__ void weigh(const int* levels, const int* weights, int* scores) {
  int level = levels[blockIdx.x * READINGS + threadIdx.x];
  atomicAdd(&scores[blockIdx.x], weights[level]);
}

__global__ void find_worst(const int* scores, int* worst) { atomicMax(worst, scores[blockIdx.x]); }

template <typename T>
T* upload(const std::vector<T>& host) {
  T* device;
  CHECK(cudaMalloc(&device, host.size() * sizeof(T)));
  CHECK(cudaMemcpy(device, host.data(), host.size() * sizeof(T), cudaMemcpyHostToDevice));
  return device;
}

int main(int argc, char** argv) {
  std::vector<float> given;
  std::ifstream file(argv[1]);
  for (float reading; file >> reading;) given.push_back(reading);
  int sensors = given.size() / READINGS, result;

  float* readings = upload(given);
  int* levels = upload(std::vector<int>(given.size()));
  int* weights = upload(std::vector<int>{16, 9, 4, 1, 0, 1, 4, 9, 16});
  int* scores = upload(std::vector<int>(sensors));
  int* worst = upload(std::vector<int>(1));

  standardize<<<(sensors + 63) / 64, 64>>>(readings, sensors);
  quantize<<<sensors, READINGS>>>(readings, levels);
  weigh<<<sensors, READINGS>>>(levels, weights, scores);
  find_worst<<<sensors, 1>>>(scores, worst);
  CHECK(cudaMemcpy(&result, worst, sizeof result, cudaMemcpyDeviceToHost));
  printf("sensors: %d, worst score: %d\n", sensors, result);
}
