// Sum gradients into bins, and choose a tree's split by them, after XGBoost's gpu_hist.

#include <algorithm>
#include <set>

#include "../../support.cuh"
#include "../../random.cuh"

constexpr int THREADS = 128;
constexpr int SLOTS = 4;  // two features, each with a bin for no and a bin for yes

template <class T>
__global__ void add_gradients(const int* slots, const float* gradients, int rows, T* histogram) {
  __shared__ T partial[SLOTS];
  int row = blockIdx.x * blockDim.x + threadIdx.x, thread = threadIdx.x;
  if (thread < SLOTS) partial[thread] = 0;
  __syncthreads();
  if (row < rows) {
    T gradient = gradients[row];
    for (int at = 2 * row; at < 2 * row + 2; ++at)
      atomicAdd(&partial[slots[at]], gradient);  // FAULT A: threads add in any order
  }
  __syncthreads();
  if (thread < SLOTS)
    atomicAdd(&histogram[thread], partial[thread]);  // FAULT B: blocks do too
}

template <class T>
std::vector<double> histograms(std::vector<int> slots, std::vector<float> gradients, int repeats) {
  int rows = gradients.size(), blocks = (rows + THREADS - 1) / THREADS;
  int* d_slots = to_device(slots);
  float* d_gradients = to_device(gradients);
  T* results = to_device(std::vector<T>(repeats * SLOTS));
  for (T* result = results; result < results + repeats * SLOTS; result += SLOTS)
    add_gradients<<<blocks, THREADS>>>(d_slots, d_gradients, rows, result);
  std::vector<T> sums = to_host(results, repeats * SLOTS);
  return {sums.begin(), sums.end()};
}

// The second half is the first with its features swapped, so both are exactly as good.
void tied_rows(int rows, std::vector<int>& slots, std::vector<float>& gradients) {
  for (bool swapped : {false, true}) {
    Random random;
    for (int row = 0; row < rows / 2; ++row) {
      int a = random.uniform(0, 1) < 0.5, b = random.uniform(0, 1) < 0.5;
      gradients.push_back(random.uniform(0, 1) + a + b - 1.5);
      slots.insert(slots.end(), {swapped ? b : a, 2 + (swapped ? a : b)});
    }
  }
}

int main(int argc, char** argv) {
  Flags flags(argc, argv, "--rows --dtype --repeats --gradients");
  int rows = flags.integer("--rows", 1024), repeats = flags.integer("--repeats", 1);
  std::string dtype = flags.text("--dtype", "float32");
  require(rows >= 2 && rows % 2 == 0 && repeats >= 1 && (dtype == "float32" || dtype == "float64"),
          "rows is even and positive, repeats positive, dtype float32 or float64");
  std::vector<int> slots;
  std::vector<float> gradients;
  for (double gradient : flags.numbers("--gradients", {})) {
    gradients.push_back(gradient);
    slots.insert(slots.end(), {0, 2});
  }
  if (gradients.empty()) tied_rows(rows, slots, gradients);
  std::vector<double> expected(SLOTS), counts(SLOTS);
  for (size_t at = 0; at < slots.size(); ++at) {
    expected[slots[at]] += gradients[at / 2];
    ++counts[slots[at]];
  }
  std::vector<double> sums = dtype == "float32" ? histograms<float>(slots, gradients, repeats)
                                                : histograms<double>(slots, gradients, repeats);

  std::set<std::vector<double>> answers;
  std::vector<int> wins(2);
  for (auto sum = sums.begin(); sum != sums.end(); sum += SLOTS) {
    double gains[2] = {};
    for (int at = 0; at < SLOTS; ++at) gains[at / 2] += sum[at] * sum[at] / (counts[at] + 1);
    ++wins[gains[1] > gains[0]];  // a tie goes to feature 0
    answers.emplace(sum, sum + SLOTS);
  }
  printf("first histogram: %.9g %.9g %.9g %.9g\n", sums[0], sums[1], sums[2], sums[3]);
  printf("different histograms: %zu\n", answers.size());
  printf("splits on feature 0: %d, on feature 1: %d\n", wins[0], wins[1]);
  output("got", std::vector(sums.begin(), sums.begin() + SLOTS));
  output("expected", expected);
  output("answers", answers.size());
  output("wins", wins);
}
