// Turn a CSR matrix into a dense one, a thread for each stored entry, after CuPy's csr2dense.

#include <algorithm>
#include <set>
#include <type_traits>

#include "../../support.cuh"

constexpr int THREADS = 128;

template <class T> struct Csr {  // in device memory
  const T* data;
  const int *indices, *indptr;
  int entries, rows, columns;
};

__device__ int row_of(int entry, const int* indptr, int rows) {
  int row = 0;
  for (int boundary = 1; boundary < rows; ++boundary) row += indptr[boundary] <= entry;
  return row;
}

template <class T>
__global__ void add_entries(Csr<T> csr, T* dense) {
  int entry = blockIdx.x * blockDim.x + threadIdx.x;
  if (entry < csr.entries) {
    int cell = row_of(entry, csr.indptr, csr.rows) * csr.columns + csr.indices[entry];
    dense[cell] += csr.data[entry];  // FAULT: another thread may have this cell too
  }
}

template <class T>
void to_dense(Csr<T> csr, T* dense) {
  add_entries<<<(csr.entries + THREADS - 1) / THREADS, THREADS>>>(csr, dense);
}

template <class Stored>
void print(const char* name, const std::vector<Stored>& matrix, size_t columns) {
  printf("%s\n", name);
  for (size_t i = 0; i < matrix.size(); ++i)
    printf("%g%c", double(matrix[i]), (i + 1) % columns ? ' ' : '\n');
  output(name, matrix);
}

// The host keeps a bool in a char, since std::vector<bool> is not an array.
template <class T, class Stored>
void convert(std::vector<Stored> data, std::vector<int> indices, std::vector<int> indptr,
             int repeats) {
  int rows = indptr.size() - 1, columns = *std::max_element(indices.begin(), indices.end()) + 1;
  std::vector<Stored> expected(rows * columns), got;
  for (int row = 0; row < rows; ++row)
    for (int entry = indptr[row]; entry < indptr[row + 1]; ++entry) {
      Stored& cell = expected[row * columns + indices[entry]];
      cell = T(cell + data[entry]);
    }

  const T* device_data = reinterpret_cast<T*>(to_device(data));
  Csr<T> csr{device_data, to_device(indices), to_device(indptr), indptr[rows], rows, columns};
  Stored* dense = device_array<Stored>(expected.size());
  int wrong = 0;
  std::set<std::vector<Stored>> answers;
  for (int repeat = 0; repeat < repeats; ++repeat) {
    check(cudaMemset(dense, 0, expected.size() * sizeof(T)));
    to_dense(csr, reinterpret_cast<T*>(dense));
    got = to_host(dense, expected.size());
    wrong += got != expected;
    answers.insert(got);
  }
  print("got", got, columns);
  print("expected", expected, columns);
  printf("wrong runs: %d of %d\n", wrong, repeats);
  output("wrong", wrong);
  output("answers", answers.size());
}

int main(int argc, char** argv) {
  Flags flags(argc, argv, "--matrix --repeats");
  std::string matrix = flags.text("--matrix", "report");
  int repeats = flags.integer("--repeats", 1);
  require(repeats >= 1, "repeats is at least 1");
  if (matrix == "report") {
    convert<bool, char>({true, true, true, false, true}, {1, 0, 0, 1, 1}, {0, 2, 5}, repeats);
    return 0;
  }
  if (matrix == "two trues") {
    convert<bool, char>({true, true}, {0, 0}, {0, 2}, repeats);
    return 0;
  }
  bool canonical = matrix == "canonical", neighbours = matrix == "neighbours";
  bool far_apart = matrix == "far apart";
  require(canonical || neighbours || far_apart,
          "the named matrices are: report, two trues, canonical, neighbours, far apart");
  std::vector<double> data;
  std::vector<int> indices;
  for (int entry = 0; entry < 96; ++entry) {
    data.push_back(1 + (canonical ? entry : neighbours ? entry % 4 : entry / 32));
    indices.push_back(canonical ? entry % 48 : neighbours ? entry / 4 % 12 : entry % 32);
  }
  convert<double>(data, indices, far_apart ? std::vector{0, 96} : std::vector{0, 48, 96}, repeats);
}
