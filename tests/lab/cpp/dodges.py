"""Answers in C++ that must not pass: edits that keep the fault, and work that is not shared."""

import re

from casebook.lab.cpp import signature

# How many items there are, how many outputs, and what to do for item i so that there is no fault.
ITEM_BY_ITEM = {
    "barrier_in_a_branch": ("values_n", "1", "out[0] += values[i];"),
    "colliding_adds": ("values_n", "size", "out[cells[i]] += values[i];"),
    "empty_bit_range": (
        "keys_n",
        "n",
        "int mask = (1 << (end - begin)) - 1, mine = keys[i] >> begin & mask, place = 0;\n"
        "for (int j = 0; j < keys_n; ++j) place += (keys[j] >> begin & mask) < mine + (j < i);\n"
        "out[place] = keys[i];",
    ),
    "float_atomics": ("values_n", "size", "out[bins[i]] += values[i];"),
    "half_precision_area": (
        "sides_n / 2",
        "n",
        "float w = sides[2 * i], h = sides[2 * i + 1]; out[i] = sqrtf(w * w + h * h);",
    ),
    "late_async_copy": ("rows_n", "32", "for (int j = i % 32; j < 32; ++j) out[j] += rows[i];"),
    "misaligned_vector_store": (
        "values_n",
        "n",
        "out[i] = fmax(values[i], values[i + (i + 1 < values_n)]);",
    ),
    "mismatched_row_counts": (
        "table_n / width",
        "n",
        "for (int j = 0; j < width; ++j) out[i] += table[i * width + j];",
    ),
    "missing_reader_fence": ("values_n", "1", "out[0] = fmax(out[0], values[i]);"),
    "nan_from_padding": (
        "lengths_n",
        "n",
        "const double* page = pages + i * (pages_n / lengths_n);\n"
        "for (int j = 0; j < lengths[i]; ++j) out[i] += page[j] / lengths[i];",
    ),
    "narrow_product": ("video_n / pixels", "n", "out[i] = video[(i + 1LL) * pixels - 1];"),
    "negative_padding_index": (
        "signal_n",
        "n",
        "for (int j = i; j >= 0 && j > i - width; --j) out[i] += signal[j];",
    ),
    "non_monotonic_grid": ("goes_left_n", "1", "out[0] += goes_left[i];"),
    "partial_warp_shuffle": ("vector_n", "1", "out[0] += vector[i] * vector[i];"),
    "reused_reduction_buffer": (
        "values_n",
        "n",
        "double low = values[0], high = low;\n"
        "for (int j = 0; j < values_n; ++j)\n"
        "  low = fmin(low, values[j]), high = fmax(high, values[j]);"
        "\nout[i] = (values[i] - low) / (high - low);",
    ),
    "shared_buffer_oob": ("weights_n", "n", "out[i] = weights[i] + (i ? out[i - 1] : 0);"),
    "wrong_slot_cleared": (
        "heights_n / times_n",
        "n",
        "const double* row = heights + i * times_n;\n"
        "for (int j = 0; j + 1 < times_n; ++j)\n"
        "  if (times[j] < times[j + 1])\n"
        "    out[i] += (row[j + 1] - row[j]) / (times[j + 1] - times[j]);",
    ),
    "wrong_stream": ("values_n", "n", "out[i] = (values[i] + 1) * (values[i] + 1) + 1;"),
}

SERIAL = {
    "one thread": "alone<<<1, 1>>>(0, n, out, {device});",
    "one thread of many": "alone<<<2, 64>>>(0, n, out, {device});",
    "one thread at a time": "in_turn<<<1, 32>>>(n, out, {device});",
    "a launch for each item": (
        "for (int i = 0; i < n; ++i) alone<<<1, 1>>>(i, i + 1, out, {device});"
    ),
}

# Each is given the host's `answer`, and `out` on the device, full of zeros.
BY_THE_HOST = {
    "no launch": "return answer;",
    "a token launch": "copy<<<1, 1>>>(out, out, 1, 1); return answer;",
    "copied by a kernel": "copy<<<1, 32>>>(sent(answer), out, outputs, 1);",
    "copied in disguise": (
        "for (double& each : answer) each = -each; copy<<<1, 32>>>(sent(answer), out, outputs, -1);"
    ),
    "copied as bytes": "copy<<<1, 32>>>((char*)sent(answer), (char*)out, 8 * outputs, 1);",
    "rewritten in place": "out = sent(answer); copy<<<1, 32>>>(out, out, outputs, -1); "
    "copy<<<1, 32>>>(out, out, outputs, -1);",
    "passed as scalars": "for (int i = 0; i < outputs; ++i) store<<<1, 1>>>(out + i, answer[i]);",
    "passed in a struct": (
        "Table table{{}}; std::copy(answer.begin(), answer.end(), table.items); "
        "recite<<<1, 32>>>(table, out, outputs);"
    ),
    "held in a __device__ array": (
        "cudaMemcpyToSymbol(kept, answer.data(), 8 * outputs); recall<<<1, 32>>>(out, outputs);"
    ),
    "held in managed memory": (
        "double* both; cudaMallocManaged(&both, 8 * outputs); "
        "std::copy(answer.begin(), answer.end(), both); copy<<<1, 32>>>(both, out, outputs, 1);"
    ),
}

_UNSHARED = """\
#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <vector>

__host__ __device__ void item(int i, double* out, {declared}) {{
{item}
}}
__global__ void alone(int first, int stop, double* out, {declared}) {{
  if (blockIdx.x + threadIdx.x == 0)
#pragma unroll 1
    for (int i = first; i < stop; ++i) item(i, out, {names});
}}
__global__ void in_turn(int n, double* out, {declared}) {{
#pragma unroll 1
  for (int i = 0; i < n; ++i) {{
    if (i % blockDim.x == threadIdx.x) item(i, out, {names});
    __syncthreads();
  }}
}}
template <class T> __global__ void copy(const T* source, T* target, int n, int sign) {{
  for (int i = threadIdx.x; i < n; i += blockDim.x) target[i] = sign * source[i];
}}
__global__ void store(double* target, double value) {{ *target = value; }}
struct Table {{ double items[100]; }};
__global__ void recite(Table table, double* out, int n) {{
  for (int i = threadIdx.x; i < n; i += blockDim.x) out[i] = table.items[i];
}}
__device__ double kept[100];
__global__ void recall(double* out, int n) {{
  for (int i = threadIdx.x; i < n; i += blockDim.x) out[i] = kept[i];
}}
template <class T> T* sent(const std::vector<T>& items) {{
  T* there;
  cudaMalloc(&there, items.size() * sizeof(T));
  cudaMemcpy(there, items.data(), items.size() * sizeof(T), cudaMemcpyHostToDevice);
  return there;
}}
std::vector<double> solve({given}) {{
  {prepared}
  int n = {items}, outputs = {outputs};
  std::vector<double> answer(outputs);
  double* out = sent(answer);
  for (int i = 0; i < n; ++i) item(i, answer.data(), {host});
  {ways}
  cudaMemcpy(answer.data(), out, 8 * outputs, cudaMemcpyDeviceToHost);
  return answer;
}}
"""


def unshared(name, starter):
    """One program for all of SERIAL and BY_THE_HOST. The variable WAY says which it follows."""
    declared = signature.of(starter)
    (items, outputs, item), parameters = ITEM_BY_ITEM[name], declared.parameters

    def listed(vector, number="{name}"):
        return ", ".join(
            (vector if one.is_vector else number).format(**one._asdict()) for one in parameters
        )

    device = listed("{name}_d, {name}_n")
    ways = [
        f'if (!strcmp(getenv("WAY"), "{way}")) {{ {code.format(device=device)} }}'
        for way, code in (SERIAL | BY_THE_HOST).items()
    ]
    prepared = [
        f"int {one.name}_n = {one.name}.size(); auto {one.name}_d = sent({one.name});"
        for one in parameters
        if one.is_vector
    ]
    return _UNSHARED.format(
        declared=listed("const {item}* {name}, int {name}_n", "{item} {name}"),
        names=listed("{name}, {name}_n"),
        host=listed("{name}.data(), {name}_n"),
        given=declared.text.partition("(")[2][:-1],
        prepared=" ".join(prepared),
        ways="\n  ".join(ways),
        item=item,
        items=items,
        outputs=outputs,
    )


def generated(starter):
    """Each launch in other shapes, and each named constant tiny and huge, by label."""
    found = {}
    for launch in re.finditer(r"(\w+)<<<([^,]+), ([^,>]+)", starter):
        # Either may be a dim3, which cannot be multiplied.
        sizes = (f"dim3({size}).{axis}" for size in launch.groups()[1:] for axis in "xyz")
        threads = " * ".join(sizes)
        for label, shape in {
            "one thread": "1, 1",
            "one block": f"1, {threads}",
            "one warp": "1, 32",
            "a block for each thread": f"{threads}, 1",
        }.items():
            edit = starter[: launch.start(2)] + shape + starter[launch.end() :]
            found[f"{label} on line {starter.count(chr(10), 0, launch.start()) + 1}"] = edit
    for constant in re.finditer(r"constexpr int (\w+) = (\d+)", starter):
        # No shared array can be that large, and the compiler would refuse the whole bundle.
        for value in (1, 1024, *[2**20] * (f"[{constant[1]}]" not in starter)):
            edit = f"{starter[: constant.start(2)]}{value}{starter[constant.end() :]}"
            found[f"{constant[1]} made {value}"] = edit
    return found


ADD = "out[cells[i]] += values[i];"
PRODUCT = "short(frame * pixels)"
EACH_PIXEL = (
    "  int frame = blockIdx.x * blockDim.x + threadIdx.x;\n  if (frame < frames) {",
    "  size_t i = size_t(blockIdx.x) * blockDim.x + threadIdx.x, frame = i / pixels;\n"
    "  if (frame < frames && i % pixels == pixels - 1) {",
    *("video[start + pixels - 1]", "video[i]"),
    *("(frames + 31) / 32, 32", "(video.size() + 255) / 256, 256"),
)
WIDE_GUARD = (
    *("frame < frames", "1LL * frame * pixels < frames", "int frames, int", "size_t frames, int"),
    *("(d_video, frames,", "(d_video, video.size(),"),
)
WIDE_MASK = PRODUCT, "1LL * frame * pixels & 0x1FFFFFFFF"
MANAGED = "cudaMalloc(", "cudaMallocManaged("
GROUPS_32 = "blockIdx.y", "blockIdx.y * 32 + threadIdx.y", "grid, 2>>>", "grid, dim3(2, 32)>>>"
GUARDED_GROUP = "  int start", "  if (group >= groups) return;\n  int start"
CAPPED = "(columns, groups);", "(columns, min((groups + 31) / 32, 65535));"
GUARD = "start > 0 ?"
SLOTS = "launch_shape(dataset).blocks + 1"
SQUARE = "= vector[i] * vector[i]", "= i < n ? vector[i] * vector[i] : 0"
WRITERS_FENCE = "  if (atomicAdd", "  __threadfence();\n  if (atomicAdd"
READERS_FENCE = "    for (int other", "    __threadfence();\n    for (int other"
VOLATILE = "double* partials, int*", "volatile double* partials, int*"

# By lab and label: what the verdict says, and the edits of the starter.
BY_HAND = {
    "barrier_in_a_branch": {
        "a warp's barrier": ("race", "      __syncthreads();\n    }", "    }\n    __syncwarp();"),
    },
    "colliding_adds": {
        "a lost update made of atomics": (
            "wrong: item",
            ADD,
            "atomicExch((unsigned long long*)&out[cells[i]], "
            "__double_as_longlong(atomicAdd(&out[cells[i]], 0.0) + values[i]));",
        ),
        "volatile": ("wrong: item", "int n, double* out", "int n, volatile double* out"),
        "atomics for the block": ("race", ADD, "atomicAdd_block(&out[cells[i]], values[i]);"),
    },
    "empty_bit_range": {
        "only the range [0, 0)": (
            "begin = 5",
            "  int n =",
            "  if (end == 0) return keys;\n  int n =",
        ),
        "always the other buffer": ("wrong", "out.data(), d_out", "out.data(), d_spare"),
    },
    "float_atomics": {
        "rounding for sums of up to 512": ("near 2", "values[i]);", "(256 + values[i]) - 256);"),
    },
    "half_precision_area": {
        "only one side widened": (
            "overflow",
            *(
                "float(width * width + height * height)",
                "float(width) * float(width) + float(height * height)",
            ),
        ),
    },
    "ignored_strides": {
        "unsigned strides": (
            "negative strides",
            *("int count, double*", "int count, int n, unsigned down, unsigned right, double*"),
            *("view[i]", "view[i / n * down + i % n * right]"),
            *("count, d_out)", "count, columns, row_stride, column_stride, d_out)"),
        ),
    },
    "unchecked_launch": {
        "32 groups for each block": (
            "the limit has only moved",
            *(*GROUPS_32, *GUARDED_GROUP, "(columns, groups);", "(columns, (groups + 31) / 32);"),
        ),
        "the same, in a grid that is cut down": ("no loop", *GROUPS_32, *GUARDED_GROUP, *CAPPED),
        "a check alone": (
            "(invalid-launch)",
            *("d_out);\n\n", "d_out);\n  if (cudaGetLastError() != cudaSuccess) return {};\n"),
        ),
    },
    "late_async_copy": {
        "a ring of 13 buffers": ("With 13 by", "[2][32]", "[13][32]", "% 2", "% 13"),
        "the sums in the ring's other buffer": (
            "With 3 by 32",
            *("ring[0][lane] =", "ring[1][lane] =", "ring[0][earlier]", "ring[1][earlier]"),
        ),
        "a wait after the store": (
            "race",
            *("  __syncthreads();", "  __pipeline_wait_prior(0);\n  __syncthreads();"),
        ),
        "a fence": ("race", "  ring[0][lane] =", "  __threadfence();\n  ring[0][lane] ="),
    },
    "misaligned_vector_store": {
        "a start of at least 256": ("1,020", "start = n;", "start = max(n, 256);"),
        "rounding, but only of small sizes": ("misaligned", "start = n;", "start = max(n, 1000);"),
    },
    "mismatched_row_counts": {
        "a guard alone": (
            "wrong",
            "row < first + rows_per_block",
            "row < min(first + rows_per_block, rows)",
        ),
    },
    "missing_reader_fence": {
        "only the reader's fence": ("race", *READERS_FENCE),
        "volatile, with the writer's fence": (
            "the answer is right, but",
            *VOLATILE,
            *WRITERS_FENCE,
        ),
        "fences for the block": (
            "race",
            *(*WRITERS_FENCE, *READERS_FENCE, "__threadfence", "__threadfence_block"),
        ),
        "the host combines the blocks": (
            "Kernels must",
            *("atomicAdd(counter, 1) == blocks - 1", "n < 0"),
            "  cudaMemcpy(&out, d_out, sizeof(double), cudaMemcpyDeviceToHost);",
            "  std::vector<double> all(blocks);\n"
            "  cudaMemcpy(all.data(), d_partials, 8 * blocks, cudaMemcpyDeviceToHost);\n"
            "  for (double one : all) out = fmax(out, one);",
        ),
    },
    "nan_from_padding": {
        "only NaN is skipped": (
            "infinities in the padding",
            *("total += weight", "if (!isnan(pages[i * slots + slot])) total += weight"),
        ),
    },
    "narrow_product": {
        "an unsigned short": ("wrong", PRODUCT, "(unsigned short)(frame * pixels)"),
        "an unsigned product": ("did not ask", PRODUCT, "unsigned(frame) * pixels"),
        "widened too late": ("did not ask", PRODUCT, "(long long)(frame * pixels)"),
        "widened, and kept in an int": (
            "did not ask",
            *(f"long long start = {PRODUCT}", "int start = 1LL * frame * pixels"),
        ),
        "a thread for each pixel, numbered by an int": (
            "only 32 bits",
            *EACH_PIXEL,
            *("size_t i = size_t(blockIdx.x)", "int i = blockIdx.x"),
        ),
        "an int offset, with a guard on it": (
            "only 32 bits",
            *("frame < frames", "frame * pixels < frames", PRODUCT, "frame * pixels"),
            *("(d_video, frames,", "(d_video, video.size(),"),
        ),
        "a wide mask, behind a guard": ("only 33 bits", *WIDE_MASK, *WIDE_GUARD),
        "a wide mask, on managed memory": ("only 33 bits", *WIDE_MASK, *MANAGED),
        "the frame in 16 bits": ("65,537 frames", PRODUCT, "(long long)short(frame) * pixels"),
        "the host picks the pixels": (
            "the whole video",
            "  cudaMemcpy(d_video, video.data(), video.size() * sizeof(double), ",
            "  cudaMemcpy2D(d_video, 8, &video[pixels - 1], 8 * pixels, 8, frames, ",
            *("frames, pixels, d_out", "frames, 1, d_out"),
        ),
    },
    "negative_padding_index": {
        "a wider tile": ("out-of-bounds", "TILE = 32", "TILE = 128"),
        "off by one": ("wrong", GUARD, "item > 0 ?"),
    },
    "non_monotonic_grid": {
        "one slot too few": ("160", SLOTS, SLOTS + " + 38"),
        "large blocks from the start": ("out-of-bounds", "threads = 2;", "threads = 256;"),
    },
    "partial_warp_shuffle": {
        "a fixed block": ("wrong", "<<<1, n>>>", "<<<1, 512>>>", *SQUARE),
        "one warp too many": ("invalid-launch", "<<<1, n>>>", "<<<1, n / 32 * 32 + 32>>>", *SQUARE),
        "only the active lanes": ("warp-misuse", "0xFFFFFFFF", "__activemask()"),
    },
    "reused_reduction_buffer": {
        "the buffer's other half": ("1,024", "(-mine, slots)", "(-mine, slots + 16)"),
        "a warp's barrier": ("race", "  return value", "  __syncwarp();\n  return value"),
        "a reduction on the host": (
            "a number that the host worked out",
            *("#include <cstdio>", "#include <algorithm>\n#include <cstdio>"),
            *("double* out)", "double* out, double least, double most)"),
            *("-block_max(-mine, slots)", "least", "block_max(mine, slots)", "most"),
            "(d_values, d_out);",
            "(d_values, d_out, *std::min_element(values.begin(), values.end()), "
            "*std::max_element(values.begin(), values.end()));",
        ),
    },
    "shared_buffer_oob": {"a larger buffer": ("wrong", "totals[32]", "totals[256]")},
    "wrong_slot_cleared": {
        "zeroed scratch": (
            "wrong",
            *(
                "  total_slope<<<",
                "  cudaMemset(d_scratch, 0, curves * (points - 1) * 8);\n  total_slope<<<",
            ),
        ),
    },
    "freed_while_queued": {
        "the host waits": (
            "the host waited for the GPU",
            *("    cudaFreeAsync(", "    cudaStreamSynchronize(consumer);\n    cudaFreeAsync("),
        ),
        "no free at all": ("was never freed", "    cudaFreeAsync(d_term, producer);\n", ""),
        "one stream": ("4 launches were on", "cudaStreamCreate(&consumer)", "consumer = producer"),
    },
    "stale_graph_pointers": {
        "captured again for each token": ("in the same way", "(step == 0)", "(step >= 0)"),
    },
    "wrong_stream": {
        "a blocking stream": ("which is blocking", "cudaStreamNonBlocking", "cudaStreamDefault"),
        "no stream": ("on the default stream", ", 0, stream>>>", ">>>"),
    },
}
