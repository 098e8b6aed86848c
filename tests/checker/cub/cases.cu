// One program for every case, since nvcc takes seconds just to read CUB's headers.
// A case that has a fault names it in a comment, on the line where it must be found.
#include <cstdio>
#include <map>
#include <string>

#include "block.cuh"
#include "device.cuh"
#include "ordering.cuh"
#include "thrust.cuh"

// The arguments are a file of cases, a size, and the cases to run. With no case, it lists them.
int main(int argc, char** argv) {
  std::map<std::string, Cases> files{{"block", block_cases::CASES},
                                     {"device", device_cases::CASES},
                                     {"ordering", ordering_cases::CASES},
                                     {"thrust", thrust_cases::CASES}};
  for (const Case& one : files.at(argv[1])) {
    if (argc < 4) std::puts(one.name);
    if (std::count(argv + 3, argv + argc, std::string(one.name))) {
      bool is_right = one.is_right(std::stoi(argv[2])) && cudaDeviceSynchronize() == cudaSuccess;
      std::printf("%s: %s\n", one.name, is_right ? "right" : "wrong");
    }
  }
}
