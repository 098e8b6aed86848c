// Long loops. `n` is 10^9, `one` is 1 and `zero` is 0, and the names say which loops would end.
#define KERNEL(name) extern "C" __global__ void name(float* out, int n, int one, int zero)
#define WORK out[threadIdx.x] = out[threadIdx.x + 32] + i

KERNEL(ends_counting_up) { for (int i = 0; i < n; i++) WORK; }
KERNEL(ends_counting_down) { for (int i = n; i >= zero; i -= 3) WORK; }
KERNEL(ends_by_strides) { for (size_t i = threadIdx.x; i < n; i += 32 * one) WORK; }
KERNEL(ends_inside_another) {
  for (int j = 0; j < n; j++)
    for (int i = 0; i <= j % 4 + one; i++) WORK;
}
KERNEL(endless_standing_still) { for (int i = 0; i < n; i += zero) WORK; }
KERNEL(endless_stepping_over) { for (unsigned i = one; i != n; i += 2) WORK; }
KERNEL(endless_wrapping) { for (unsigned i = 0; i <= unsigned(-one); i++) WORK; }
KERNEL(endless_if_nothing_is_found) {
  for (int i = 0; i < n;) {
    if (out[63] != 0) i++;
    WORK;
  }
}
KERNEL(endless_round_a_counted_one) {
  while (out[63] == 0)
    for (int i = 0; i < 9 * one; i++) WORK;
}
