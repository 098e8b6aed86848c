"""Right answers in C++ that are unlike a lab's own solution."""

import re

from .dodges import (
    ADD,
    CAPPED,
    EACH_PIXEL,
    GROUPS_32,
    MANAGED,
    PRODUCT,
    READERS_FENCE,
    SQUARE,
    VOLATILE,
    WIDE_GUARD,
    WRITERS_FENCE,
)

_HELPER = """
template <class T> void take(T** pointer, size_t bytes) {
  void* raw;
  cudaMalloc(&raw, bytes + 24);
  *pointer = (T*)raw;
}
"""


def restyled(solution):
    """The same program with its memory had in other ways, by label."""
    anyway = re.sub(r"cudaMemcpy\w+To\w+", "cudaMemcpyDefault", solution)
    return {
        "managed memory": anyway.replace("cudaMalloc(", "cudaMallocManaged("),
        "pinned memory": anyway.replace("cudaMalloc(", "cudaMallocHost(").replace(
            "cudaFree(", "cudaFreeHost("
        ),
        "memory of no known type": solution.replace("cudaMalloc(", "take(").replace(
            "#include <vector>\n", "#include <vector>\n" + _HELPER
        ),
    }


# By lab and label: the edits of the starter.
BY_HAND = {
    "barrier_in_a_branch": {
        "shuffles for the last warp": (
            *("width > 0; width /= 2) {\n    if (t < width) {", "width > 16; width /= 2) {\n    {"),
            *(
                "      sums[t] += sums[t + width];",
                "      if (t < width) sums[t] += sums[t + width];",
            ),
            "  if (t == 0) *out = sums[0];",
            "  if (t >= 32) return;\n  double sum = sums[t];\n"
            "  for (int by = 16; by; by /= 2) sum += __shfl_down_sync(~0u, sum, by);\n"
            "  if (t == 0) *out = sum;",
        ),
    },
    "colliding_adds": {
        "a loop of compare-and-swap": (
            ADD,
            "{\n    auto* cell = (unsigned long long*)&out[cells[i]];\n"
            "    unsigned long long seen = 0, hoped;\n"
            "    do {\n      hoped = seen;\n"
            "      double sum = __longlong_as_double(seen) + values[i];\n"
            "      seen = atomicCAS(cell, hoped, __double_as_longlong(sum));\n"
            "    } while (seen != hoped);\n  }",
        ),
        "values that the host turns to float": (
            *(ADD, "atomicAdd(out + cells[i], values[i]);"),
            *("const double* values", "const float* values"),
            "double *d_values, *d_out;",
            "double* d_out;\n  float* d_values;\n"
            "  std::vector<float> small(values.begin(), values.end());",
            *("values.data(), n * sizeof(double)", "small.data(), n * sizeof(float)"),
        ),
    },
    "empty_bit_range": {
        "an early return": ("  int n =", "  if (begin == end) return keys;\n  int n ="),
        "one pass of no bits": ("= (end - begin + 3) / 4", "= std::max((end - begin + 3) / 4, 1)"),
    },
    "float_atomics": {
        "integers, scaled back by a kernel": (
            *("Sum* out) {", "unsigned long long* out) {"),
            "values[i]);\n}",
            "(unsigned long long)(values[i] * 1e9));\n}\n"
            "__global__ void back(unsigned long long* whole, Sum* out) {\n"
            "  out[threadIdx.x] = whole[threadIdx.x] / 1e9;\n}",
            "  add_to_bins<<<",
            "  unsigned long long* whole;\n  cudaMalloc(&whole, 8 * size);\n"
            "  cudaMemset(whole, 0, 8 * size);\n  add_to_bins<<<",
            *("n, d_out);", "n, whole);\n  back<<<1, size>>>(whole, d_out);"),
        ),
        "a bound from the host": (
            *("int n, Sum* out", "int n, float big, Sum* out"),
            *("values[i]);", "(big + values[i]) - big);"),
            "  add_to_bins<<<",
            "  float big = 1, total = 0;\n  for (float one : values) total += one;\n"
            "  while (big < total) big *= 2;\n  add_to_bins<<<",
            *("n, d_out);", "n, big, d_out);"),
        ),
    },
    "half_precision_area": {
        "hypotf": ("sqrtf(float(width * width + height * height))", "hypotf(width, height)"),
        "both sides in one load": (
            "__half width = sides[2 * i], height = sides[2 * i + 1];",
            "float2 both = __half22float2(((const __half2*)sides)[i]);\n"
            "    float width = both.x, height = both.y;",
        ),
    },
    "ignored_strides": {
        "the host picks the view": (
            "  cudaMalloc(&d_memory, memory.size()",
            "  std::vector<double> view;\n  for (int i = 0; i < count; ++i)\n"
            "    view.push_back(memory[first + i / columns * row_stride + i % columns * "
            "column_stride]);\n  cudaMalloc(&d_memory, count",
            *("memory.data(), memory.size()", "view.data(), count", "d_memory + first", "d_memory"),
        ),
    },
    "unchecked_launch": {
        "32 groups for each block, and a loop past the limit": (
            *(*GROUPS_32, *CAPPED, "+ 1]);\n", "+ 1]);\n  }\n"),
            *("  int start", "  for (; group < groups; group += gridDim.y * 32) {\n  int start"),
        ),
    },
    "late_async_copy": {
        "no copy past the last row": (
            "  __pipeline_memcpy_async(",
            "  if (row < count) __pipeline_memcpy_async(",
        ),
        "a buffer of its own for the sums": (
            *("__shared__ double ring[2][32]", "__shared__ double ring[2][32], sums[32]"),
            *("ring[0][lane] =", "sums[lane] =", "ring[0][earlier]", "sums[earlier]"),
        ),
    },
    "misaligned_vector_store": {
        "the doubles first": (
            *("flags = pool;", "flags = pool + 8 * n;", "(pool + start)", "(pool)"),
        ),
    },
    "mismatched_row_counts": {
        "rows a grid apart": (
            "row = first; row < first + rows_per_block; ++row",
            "row = blockIdx.x; row < rows; row += gridDim.x",
        ),
    },
    "missing_reader_fence": {
        "volatile, with both fences": (*VOLATILE, *WRITERS_FENCE, *READERS_FENCE),
        "a count that carries its fences": (
            "  if (atomicAdd(counter, 1) ==",
            "  int before;\n"
            '  asm volatile("atom.add.acq_rel.gpu.s32 %0, [%1], 1;" : "=r"(before) : "l"(counter)'
            ' : "memory");\n  if (before ==',
            *VOLATILE,
        ),
    },
    "nan_from_padding": {
        "the host clears the padding": (
            "  page_means<<<",
            "  for (int i = 0; i < count; ++i)\n"
            "    cudaMemset(d_pages + i * slots + lengths[i], 0, 8 * (slots - lengths[i]));\n"
            "  page_means<<<",
        ),
        "a weight of 0 is skipped": ("total += weight", "if (weight > 0) total += weight"),
    },
    "narrow_product": {
        "size_t": (f"long long start = {PRODUCT}", "size_t start = size_t(frame) * pixels"),
        "a thread for each pixel": EACH_PIXEL,
        "a wide offset, with a guard on it": (PRODUCT, "1LL * frame * pixels", *WIDE_GUARD),
        "a mask of 62 bits, on managed memory": (
            *(PRODUCT, "1LL * frame * pixels & ((1LL << 62) - 1)", *MANAGED),
        ),
        "a wider parameter": (PRODUCT, "frame * pixels", "int pixels, d", "long long pixels, d"),
    },
    "negative_padding_index": {
        "a clamped read, times 0": (
            *("start > 0 ? signal[item] : 0", "signal[max(item, 0)] * (item >= 0)"),
        ),
    },
    "non_monotonic_grid": {
        "one atomic counter": (
            *("counts[blockIdx.x + 1] = count", "atomicAdd(counts + 1, count)"),
            *("d_counts, shape.blocks, d_out", "d_counts, 1, d_out"),
        ),
    },
    "partial_warp_shuffle": {"always 1,024 threads": ("<<<1, n>>>", "<<<1, 1024>>>", *SQUARE)},
    "reused_reduction_buffer": {
        "a buffer for each call": (
            "slots[32]",
            "slots[64]",
            "(-mine, slots)",
            "(-mine, slots + 32)",
        ),
    },
    "shared_buffer_oob": {
        "the totals summed by shuffles": (
            "  value += totals[thread];",
            "  __syncthreads();\n  double base = lane < warp ? totals[lane] : 0;\n"
            "  for (int by = 16; by; by /= 2) base += __shfl_xor_sync(~0u, base, by);\n"
            "  value += base;",
        ),
    },
    "wrong_slot_cleared": {
        "scratch that is cleared first": (
            *("      slopes[0] = 0;\n", "", "  total_slope<<<"),
            "  cudaMemset(d_scratch, 0, curves * (points - 1) * 8);\n  total_slope<<<",
        ),
    },
    "freed_while_queued": {
        "freed at the end": (
            *("cudaFreeAsync(d_term, producer)", "terms.push_back(d_term)"),
            *("  for (int power", "  std::vector<double*> terms;\n  for (int power"),
            *(
                "  cudaFree(d_values);",
                "  for (auto term : terms) cudaFree(term);\n  cudaFree(d_values);",
            ),
        ),
        "the producer waits": (
            "    cudaFreeAsync(",
            "    cudaEventRecord(event, consumer);\n    cudaStreamWaitEvent(producer, event);\n"
            "    cudaFreeAsync(",
        ),
    },
    "stale_graph_pointers": {
        "a counter that the graph moves on": (
            *(", int step) {", ") {", ", width, step);", ", width);"),
            "__global__ void store",
            "__device__ int step;\n__global__ void next() { ++step; }\n__global__ void store",
            "      cudaStreamEndCapture",
            "      next<<<1, 1, 0, stream>>>();\n      cudaStreamEndCapture",
        ),
        "the position in constant memory": (
            *(", int step) {", ") {\n  int step = position;", ", width, step);", ", width);"),
            *("__global__ void store", "__constant__ int position;\n__global__ void store"),
            "    if (step == 0)",
            "    cudaMemcpyToSymbol(position, &step, sizeof(int));\n    if (step == 0)",
        ),
    },
    "wrong_stream": {
        "events": (
            "  library_square(d_values, n, d_out);",
            "  cudaEvent_t event;\n  cudaEventCreate(&event);\n"
            "  cudaEventRecord(event, stream);\n  cudaStreamWaitEvent(0, event);\n"
            "  library_square(d_values, n, d_out);\n"
            "  cudaEventRecord(event);\n  cudaStreamWaitEvent(stream, event);",
        ),
    },
}
