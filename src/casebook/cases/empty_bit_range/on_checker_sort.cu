// One of the sorts that the GPU's driver makes, so that each finding belongs to a known call.
// The arguments: key_bits (16 or 32), n, begin, end, overwrite, segmented.
#define main every_sort
#include "upstream_sorts.cu"
#undef main

#include <cstdlib>

int main(int, char** argv) {
  auto given = [&](int place) { return std::atoi(argv[place]); };
  auto sort = given(1) == 16 ? try_sort<uint16_t> : try_sort<uint32_t>;
  sort(given(2), given(3), given(4), given(5), given(6));
}
