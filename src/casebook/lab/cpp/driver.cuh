// The grader's side of a lab in C++: it reads one trial's arguments, and writes the result.
// This comes before the reader's file, so that none of their macros can change it.
#include <sys/resource.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <type_traits>
#include <vector>

namespace casebook_driver {

inline FILE* arguments;
inline const char* result_path;

// Its words are the two files, the seconds that it may take, and the bytes that it may have.
inline void begin(char** words) {
  arguments = fopen(words[1], "rb");
  result_path = words[2];
  alarm(atoi(words[3]));
  rlimit bytes;
  getrlimit(RLIMIT_DATA, &bytes);
  if (rlim_t most = atoll(words[4]); most < bytes.rlim_cur) bytes.rlim_cur = most;
  setrlimit(RLIMIT_DATA, &bytes);
}

template <class T> std::vector<T> next_vector() {
  size_t count;
  if (fread(&count, sizeof count, 1, arguments) != 1) abort();
  std::vector<T> items(count);
  if (fread(items.data(), sizeof(T), count, arguments) != count) abort();
  return items;
}

template <class T> T next_number() { return next_vector<T>()[0]; }

// A letter for the type, as numpy has it, and then the items.
template <class T> void finish(const std::vector<T>& items) {
  using Wide = std::conditional_t<std::is_integral_v<T>, long long, double>;
  std::vector<Wide> wide(items.begin(), items.end());
  FILE* file = fopen(result_path, "wb");
  fputc(std::is_integral_v<T> ? 'q' : 'd', file);
  fwrite(wide.data(), sizeof(Wide), wide.size(), file);
  fclose(file);
}

template <class T, class = std::enable_if_t<std::is_arithmetic_v<T>>> void finish(T number) {
  finish(std::vector<T>{number});
}

}  // namespace casebook_driver
