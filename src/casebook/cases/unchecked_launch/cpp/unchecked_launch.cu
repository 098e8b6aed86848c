// Encode a table a row group at a time, after cuDF's ORC writer.

#include "../../support.cuh"

constexpr int ROWS = 2;  // in a row group; cuDF's have 10,000
constexpr int SHOWN = 6;  // rows

// Keeps a group's first value, and then each value's step from the one before.
__global__ void encode(const int* table, int groups, int* encoded) {
  int column = blockIdx.x, group = blockIdx.y;
  int at = (column * groups + group) * ROWS + threadIdx.x;
  encoded[at] = table[at] - (threadIdx.x ? table[at - 1] : 0);
}

// check() ends the program unless it is given cudaSuccess.
std::vector<int> write_file(const std::vector<int>& table, int columns, int* buffer) {
  int groups = table.size() / columns / ROWS;
  int* on_device = to_device(table);
  encode<<<dim3(columns, groups), ROWS>>>(on_device, groups, buffer);  // FAULT: may be refused
  check(cudaDeviceSynchronize());
  std::vector<int> file(table.size());
  check(cudaMemcpy(file.data(), buffer, file.size() * sizeof(int), cudaMemcpyDeviceToHost));
  return file;
}

std::vector<int> read_file(std::vector<int> file) {
  for (size_t at = 0; at < file.size(); ++at)
    if (at % ROWS) file[at] += file[at - 1];
  return file;
}

std::vector<int> counting(int start, int columns, int groups) {
  std::vector<int> table(columns * groups * ROWS);
  for (int& value : table) value = start++;
  return table;
}

void show(const char* label, const char* name, std::vector<int> values) {
  if (values.size() > SHOWN) values.resize(SHOWN);
  printf("%s", label);
  for (int value : values) printf(" %d", value);
  printf("\n");
  output(name, values);
}

int main(int argc, char** argv) {
  Flags flags(argc, argv, "--groups --columns");
  int groups = flags.integer("--groups", 65536), columns = flags.integer("--columns", 1);
  require(groups >= 1 && columns >= 1 && double(groups) * columns <= 1e6,
          "groups and columns are at least 1, and their product at most a million");
  std::vector<int> earlier = counting(901, 1, 2), table = counting(1, columns, groups);
  // One buffer serves both files, as memory from a pool would.
  int* buffer = to_device(std::vector<int>(max(earlier.size(), table.size())));
  write_file(earlier, 1, buffer);
  std::vector<int> got = read_file(write_file(table, columns, buffer));

  int wrong = 0;
  for (size_t at = 0; at < got.size(); ++at) wrong += got[at] != table[at];
  show("the table begins:", "expected", table);
  show("the file begins: ", "got", got);
  printf("values that read back wrong: %d of %zu\n", wrong, got.size());
  printf("cudaDeviceSynchronize() says %s\n", cudaGetErrorName(cudaDeviceSynchronize()));
  printf("cudaGetLastError() says %s\n", cudaGetErrorName(cudaGetLastError()));
  output("wrong", wrong);
  output("values", got.size());
}
