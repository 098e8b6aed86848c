"""A right fix passes, however it is written."""

import pytest

from casebook.book.case import case_names
from casebook.lab import grading

from .edits import (
    GUARDED_GROUP,
    GUARDED_OFFSET,
    LOOP_OVER_GROUPS,
    edited,
    fix_of,
    groups_for_each_block,
    restyled,
)


@pytest.mark.sweep(6)
@pytest.mark.parametrize("name", case_names())
@pytest.mark.slow
def test_the_solution_passes_with_other_names_helpers_and_tuples(name):
    fix = fix_of(name)
    verdict = grading.grade(fix, restyled(fix.patched(fix.solution)))
    assert verdict.passed, verdict


ADD = "out[cells[i]] += values[i]"
BLOCKS = "-(-len(cells) // 32), 32"
PASSES = "    passes = "
GUARD = "if start > 0"
SLOTS = "launch_shape(dataset)[0] + 1"
LAUNCH = "squared_norm[1, len(vector)]"
SQUARE = "vector[i] ** 2"
GUARDED_SQUARE = "vector[i] ** 2 if i < len(vector) else 0.0"
SECOND_CALL = "block_max(-mine, slots)"
BASE = "value += totals[thread]"
BASES = "cuda.syncthreads()\n    for before in range(warp):\n        value += totals[before]"
SCRATCH = "cuda.device_array("
STRIDE = "for i in range(i, len({}), cuda.gridsize(1))"
OUT_OF_THE_BRANCH = "            cuda.syncthreads()", "        cuda.syncthreads()"
BIN = "bins[i], values[i])"
BOUND = "np.float32(2 ** np.ceil(np.log2(values.sum())))"
FENCES = (
    *("    if cuda.atomic", "    cuda.threadfence()\n    if cuda.atomic"),
    *("        for other", "        cuda.threadfence_system()\n        for other"),
)
PRODUCT = "np.int64(np.int16(frame * pixels))"
ATOMIC = "cuda.atomic.add(out, cells[i], values[i])"

# The case, and the edits.
RIGHT = {
    "made contiguous on the host": (
        "ignored_strides",
        "    out = np",
        "    slots = np.arange(rows)[:, None] * row_stride + np.arange(columns) * column_stride\n"
        "    memory, first = memory[first + slots.ravel()], 0\n    out = np",
    ),
    "all of the memory squared, and the view picked out afterwards": (
        "ignored_strides",
        *("np.zeros(rows * columns)", "np.zeros(len(memory))", "](memory, first,", "](memory, 0,"),
        '    return {"out": out}',
        "    slots = np.arange(rows)[:, None] * row_stride + np.arange(columns) * column_stride\n"
        '    return {"out": out[first + slots.ravel()]}',
    ),
    "32 groups for each block, and a loop past the limit": (
        "unchecked_launch",
        *groups_for_each_block(32, "min(-(-groups // 32), 65_535)"),
        *LOOP_OVER_GROUPS,
    ),
    "a loop past the limit, and no launch for an empty table": (
        "unchecked_launch",
        *groups_for_each_block(32, "min(-(-groups // 32), 65_535)"),
        *LOOP_OVER_GROUPS,
        *("    shares[", "    if table.size:\n        shares["),
    ),
    "the groups along y and then z": (
        "unchecked_launch",
        *("[(columns, groups)", "[(columns, min(groups, 65_535), -(-groups // 65_535))"),
        *("cuda.blockIdx.y,", "cuda.blockIdx.y + 65_535 * cuda.blockIdx.z,", *GUARDED_GROUP),
    ),
    "the blocks in a square": (
        "unchecked_launch",
        *("[(columns, groups)", "[(int((columns * groups) ** 0.5) + 1,) * 2"),
        *(
            "    column, group,",
            "    n = cuda.blockIdx.y * cuda.gridDim.x + cuda.blockIdx.x\n    column, group,",
        ),
        *("cuda.blockIdx.x, cuda.blockIdx.y", "n // table.shape[1], n % table.shape[1]"),
        *("    total = ", "    if column >= len(table):\n        return\n    total = "),
    ),
    "a kernel clears the padding": (
        "nan_from_padding",
        "            total +=",
        "            if slot >= lengths[i]: pages[i, slot] = 0\n            total +=",
    ),
    "a ring that never goes round": ("late_async_copy", "(2, 32)", "(32, 32)", "% 2", "% 32"),
    "a fixed grid, with a loop along each axis": (
        "swapped_grid_axes",
        *("[grid,", "[(8, 8),"),
        "    if row < out.shape[0] and column < out.shape[1]:\n",
        "    for row in range(row, len(out), cuda.gridsize(2)[1]):\n"
        "      for column in range(cuda.grid(2)[0], out.shape[1], cuda.gridsize(2)[0]):\n",
    ),
    "a pool for each term": ("freed_while_queued", "consumer, pool)\n", "consumer, [])\n"),
    **{
        f"an offset of {offset}, behind a guard": (
            "narrow_product",
            PRODUCT,
            offset,
            *GUARDED_OFFSET,
        )
        for offset in (
            "frame * pixels & 2**63 - 1",
            "frame * pixels % len(video)",
            "min(frame * pixels, len(video) - pixels)",
        )
    },
    "a loop over the groups": (
        "unchecked_launch",
        *("[(columns, groups)", "[(columns, min(groups, 65_535))"),
        "    total = ",
        "    for group in range(group, table.shape[1], cuda.gridDim.y):\n        total = ",
        *("    out[column", "        out[column"),
    ),
    "a launch for each part of the table": (
        "unchecked_launch",
        "    shares[(columns, groups), rows](table, out)\n",
        "    there, result = cuda.to_device(table), cuda.to_device(out)\n"
        "    for start in range(0, groups, 20_000):\n"
        "        part = slice(start, start + 20_000)\n"
        "        grid = columns, min(groups - start, 20_000)\n"
        "        shares[grid, rows](there[:, part], result[:, part])\n"
        "    out = result.copy_to_host()\n",
    ),
    "sorted by cell, in float32": (
        "colliding_adds",
        *(ADD, ATOMIC, "    out = np.zeros(size)\n"),
        "    out, by_cell = np.zeros(size, np.float32), np.argsort(cells)\n"
        "    cells, values = cells[by_cell], values[by_cell].astype(np.float32)\n",
    ),
    "the keys as they came": (
        "empty_bit_range",
        *(PASSES, f"    if begin == end:\n        return {{'out': keys}}\n{PASSES}"),
    ),
    "whichever buffer was last": ("empty_bit_range", "out.copy_to", "source.copy_to"),
    "at least one pass": ("empty_bit_range", "-(-(end - begin) // 4)", "(end - begin) // 4 + 1"),
    "a guard and a wider tile": (
        "negative_padding_index",
        *(GUARD, "if item >= 0", "TILE = 32", "TILE = 64"),
    ),
    "padded on the host": (
        "negative_padding_index",
        *("signal[uint64(item)] if start > 0 else 0", "signal[start + slot]"),
        *("signal[start + thread]", "signal[padding + start + thread]"),
        *("thread < len(signal)", "thread < len(out)"),
        *("](signal, width", "](np.pad(signal, (width - 1, 0)), width"),
    ),
    "the most blocks that there can be": ("non_monotonic_grid", SLOTS, "81"),
    "the dataset's launch": (
        "non_monotonic_grid",
        *("launch_shape(len(goes_left))", "launch_shape(dataset)"),
    ),
    "large blocks, and host arrays": (
        "non_monotonic_grid",
        *("launch_shape(len(goes_left))", "-(-len(goes_left) // 128), 128"),
        f"cuda.to_device(np.zeros({SLOTS}, np.int32))",
        "np.zeros(blocks + 1, np.int32)",
    ),
    "counted by atomics": (
        "non_monotonic_grid",
        "counts[cuda.blockIdx.x + 1] = count",
        "cuda.atomic.add(counts, 1, count)",
        *("(counts, blocks, out)\n    return", "(counts, 1, out)\n    return"),
    ),
    "a padded vector": (
        "partial_warp_shuffle",
        *(LAUNCH, f"vector = np.pad(vector, (0, -len(vector) % 32))\n    {LAUNCH}"),
    ),
    "no shuffles": (
        "partial_warp_shuffle",
        *("(16, 8, 4, 2, 1)", "range(0)", "cuda.laneid == 0", "total > 0"),
    ),
    "several blocks": (
        "partial_warp_shuffle",
        *(LAUNCH, "squared_norm[len(vector) // 128 + 1, 128]", SQUARE, GUARDED_SQUARE),
        *("cuda.threadIdx.x", "cuda.grid(1)"),
    ),
    "no copy past the last row": (
        "late_async_copy",
        *("        if copies:\n", "        if copies and row + 1 < len(rows):\n"),
        *("        else:", "        if not copies:"),
    ),
    "a buffer of its own for the sums": (
        "late_async_copy",
        *("(2, 32)", "(3, 32)", "ring[0, lane] = total", "ring[2, lane] = total"),
        *("ring[0, earlier]", "ring[2, earlier]"),
    ),
    "a buffer for each call": (
        "reused_reduction_buffer",
        *("array(32,", "array(64,", SECOND_CALL, "block_max(-mine, slots[32:])"),
    ),
    "a barrier between the calls, in place": (
        "reused_reduction_buffer",
        *("    low =", "    cuda.syncthreads()\n    low =", "np.zeros_like(values)", "values"),
    ),
    "one thread adds up the warps": (
        "shared_buffer_oob",
        BASE,
        "cuda.syncthreads()\n    if thread == 0:\n        for at in range(1, 8):\n"
        "            totals[at] += totals[at - 1]\n    cuda.syncthreads()\n"
        "    value += totals[warp - 1] if warp else 0.0",
    ),
    "a longer output, cut short": (
        "shared_buffer_oob",
        *(BASE, BASES, "np.zeros_like(weights)", "np.full(256, np.nan)"),
        *('{"out": out}', '{"out": out[: len(weights)]}'),
    ),
    "zeroed scratch, and no stray write": (
        "wrong_slot_cleared",
        *(SCRATCH, "np.zeros(", "scratch[i, 0] = 0", "pass"),
    ),
    "cleared by the kernel": (
        "wrong_slot_cleared",
        *("scratch[i, 0] = 0", "pass", "    for n in", "    scratch[i, :] = 0\n    for n in"),
    ),
    "a wait on either side": (
        "wrong_stream",
        "    library_square(values, out)\n",
        "    stream.synchronize()\n    library_square(values, out)\n    cuda.synchronize()\n",
    ),
    "a grid-stride loop of atomics": (
        "colliding_adds",
        *(ADD, ATOMIC, "if i < len(cells)", STRIDE.format("cells"), BLOCKS, "1, 32"),
    ),
    "the block's barriers": (
        "assumed_lockstep",
        *("        earlier =", "        cuda.syncthreads()\n        earlier ="),
        *("        sums[lane] +=", "        cuda.syncthreads()\n        sums[lane] +="),
    ),
    "shuffles, with a mask called activemask": (
        "assumed_lockstep",
        "sums[lane - distance] if lane >= distance else 0.0",
        "cuda.shfl_up_sync(activemask, sums[lane], distance) * (lane >= distance)",
        *("@cuda.jit", "activemask = 0xFFFFFFFF\n@cuda.jit"),
    ),
    "a look at the active lanes": (
        "assumed_lockstep",
        *("        earlier =", "        cuda.syncwarp(0xFFFFFFFF)\n        earlier ="),
        "        sums[lane] +=",
        "        here = cuda.activemask()\n        cuda.syncwarp(-1)\n        sums[lane] +=",
    ),
    "a block of one warp": ("barrier_in_a_branch", *OUT_OF_THE_BRANCH, "= 128", "= 32"),
    "the largest block": ("barrier_in_a_branch", *OUT_OF_THE_BRANCH, "= 128", "= 1024"),
    "a barrier at the top of the loop": (
        "barrier_in_a_branch",
        *("            cuda.syncthreads()\n", ""),
        *("        if t < width", "        cuda.syncthreads()\n        if t < width"),
    ),
    "a bound from the host, as upstream has": (
        "float_atomics",
        *(BIN, "bins[i], (big + values[i]) - big)", "values, out)", "values, out, big)"),
        *("    out = np", f"    big = {BOUND}\n    out = np"),
    ),
    "a bound that is compiled in": (
        "float_atomics",
        *(BIN, "bins[i], (big + values[i]) - big)"),
        *("    out = np", f"    global big\n    big = {BOUND}\n    out = np"),
    ),
    "integers, scaled by the host's sum": (
        "float_atomics",
        *(BIN, "bins[i], np.int64(values[i] * scale))", "values, out)", "values, out, scale)"),
        *("np.zeros(size, np.float32)", "np.zeros(size, np.int64)\n    scale = 2e9 / values.sum()"),
        "def main",
        "@cuda.jit\ndef back(sums, out, scale):\n"
        "    out[cuda.grid(1)] = sums[cuda.grid(1)] / scale\ndef main",
        '    return {"out": out}',
        '    back[1, size](out, real := np.zeros(size), scale)\n    return {"out": real}',
    ),
    "a tree for each bin": (
        "float_atomics",
        "    i = cuda.grid(1)\n    if i < len(values):\n        cuda.atomic.add(out, " + BIN,
        """    sums, t, mine = cuda.shared.array(64, np.float32), cuda.threadIdx.x, cuda.blockIdx.x
    sums[t] = 0
    for i in range(t, len(values), 64):
        sums[t] += values[i] * (bins[i] == mine)
    for width in (32, 16, 8, 4, 2, 1):
        cuda.syncthreads()
        if t < width:
            sums[t] += sums[t + width]
    if t == 0:
        out[mine] = sums[0]""",
        *("-(-len(values) // 64), 64", "size, 64"),
    ),
    "hypot of doubles, in a grid-stride loop": (
        "half_precision_area",
        "math.sqrt(np.float32(width * width + height * height))",
        "math.hypot(np.float64(width), np.float64(height))",
        *("if i < len(out)", STRIDE.format("out"), "-(-len(sides) // 32), 32", "2, 8"),
    ),
    "widened on the host": ("half_precision_area", "](sides,", "](sides.astype(np.float32),"),
    "the doubles first": (
        "misaligned_vector_store",
        *("pool[:n]", "pool[8 * n :]", "pool[start : start + 8 * n]", "pool[: 8 * n]"),
    ),
    "room for the most flags": ("misaligned_vector_store", "start = n", "start = 1024"),
    "a mask for the rounding": ("misaligned_vector_store", "start = n", "start = n + 15 & ~15"),
    "rows a grid apart": (
        "mismatched_row_counts",
        *("first, first + rows_per_block", "cuda.blockIdx.x, rows, cuda.gridDim.x"),
    ),
    "a block for each row, and guarded loads": (
        "mismatched_row_counts",
        *("(rows + rows_per_block - 1) // rows_per_block", "rows"),
        *("range(lane, width, 32)", "range(lane, width if row < rows else 0, 32)"),
    ),
    "both fences, and a chunk of 512": ("missing_reader_fence", *FENCES, "= 8", "= 512"),
    "both fences, and a chunk of 1": ("missing_reader_fence", *FENCES, "= 8", "= 1"),
    "an atomic maximum": (
        "missing_reader_fence",
        *("partials[block] = best", "cuda.atomic.max(out, 0, best)"),
        *("    if cuda.atomic.add(counter, 0, 1) == blocks - 1", "    if blocks == 0"),
    ),
    "a hand-off by atomics, with both fences": (
        "missing_reader_fence",
        *(*FENCES, "partials[block] = best", "cuda.atomic.add(partials, block, best)"),
        *("partials[other]", "cuda.atomic.add(partials, other, 0)"),
    ),
    "a maximum that is handed on in one place": (
        "missing_reader_fence",
        "partials[block] = best",
        "cuda.atomic.max(out, 0, max(best, cuda.atomic.max(partials, 0, best)))",
        *("    if cuda.atomic.add(counter, 0, 1) == blocks - 1", "    if blocks == 0"),
    ),
    "the last pixel's place as a second number": (
        "narrow_product",
        *(PRODUCT, "frame * pixels", "pixels - 1]", "last]"),
        *("video, pixels, out", "video, pixels, last, out", "), pixels,", "), pixels, pixels - 1,"),
    ),
    "a guard on the offset": (
        "narrow_product",
        *(PRODUCT, "frame * pixels", *GUARDED_OFFSET),
    ),
    "a mask that keeps every bit": ("narrow_product", PRODUCT, "frame * pixels & 2**63 - 1"),
    "32-bit factors, widened first": (
        "narrow_product",
        *(PRODUCT, "np.int64(np.int32(frame)) * np.int32(pixels)"),
        *("if frame < len(out)", "for frame in range(np.int32(frame), len(out), cuda.gridsize(1))"),
        *("-(-frames // 32), 32", "2, 16"),
    ),
    "a video of two axes": (
        "narrow_product",
        *(PRODUCT, "0", "video[start + pixels - 1]", "video[frame, -1]", "video.ravel()", "video"),
    ),
    "a table of int64 offsets": (
        "narrow_product",
        *(PRODUCT, "starts[frame]", "pixels, out", "pixels, starts, out"),
        *("    out = np", "    starts = np.arange(frames, dtype=np.int64) * pixels\n    out = np"),
    ),
    "one warp, in a loop": (
        "partial_warp_shuffle",
        f"total = {SQUARE}",
        f"total = 0.0\n    {STRIDE.format('vector')}:\n        total += {SQUARE}",
        *(LAUNCH, "squared_norm[1, 32]"),
    ),
    "a barrier before the store": (
        "reused_reduction_buffer",
        *("    if cuda.laneid", "    cuda.syncthreads()\n    if cuda.laneid"),
    ),
    "x as the row": ("swapped_grid_axes", "column, row = cuda", "row, column = cuda"),
    "a flat grid": (
        "swapped_grid_axes",
        *("= cuda.grid(2)", "= cuda.grid(1) % out.shape[1], cuda.grid(1) // out.shape[1]"),
        *("[grid, BLOCK]", ".forall(out.size)"),
    ),
    "the value chosen by position": (
        "nan_from_padding",
        *("* pages[i, slot]", "* (pages[i, slot] if slot < lengths[i] else 0.0)"),
    ),
    "the host clears the padding": (
        "nan_from_padding",
        *("](pages,", "](np.where(np.arange(pages.shape[1]) < lengths[:, None], pages, 0),"),
    ),
    "a barrier that votes": (
        "shared_buffer_oob",
        *(BASE, BASES.replace("syncthreads()", "syncthreads_or(1)"), "[1, 256]", "[1, 512]"),
    ),
    "no scratch, and small blocks": (
        "wrong_slot_cleared",
        *("scratch[i, 0] = 0", "pass", "scratch[i, n] =", "out[i] +="),
        *("    for slope in scratch[i]:\n        out[i] += slope\n", ""),
        *("[1, len(heights)]", "[len(heights), 1]"),
    ),
    "the producer waits before the free": (
        "freed_while_queued",
        *("(term.block, out)\n", "(term.block, out)\n    event_in(consumer).wait(producer)\n"),
    ),
    "a pool that polls": (
        "freed_while_queued",
        *("if pool else", "if pool and all(e.query() for e in pool[-1][1]) else"),
        *("event.wait(stream)", "pass"),
        *("(term.block, out)\n", "(term.block, out)\n    term.record_stream(consumer)\n"),
    ),
    "the terms are kept until the end": (
        "freed_while_queued",
        *("(term.block, out)\n", "(term.block, out)\n    return term\n"),
        "for power in (2, 3):\n        add_power(values, power, out, producer, consumer, pool)",
        "terms = [add_power(values, p, out, producer, consumer, pool) for p in (2, 3)]",
    ),
    "events, and a stream for the library": (
        "wrong_stream",
        *("64](values, out)", "64, own](values, out)", "square(values, out):\n    square"),
        "square(values, out, own):\n    square",
        "    library_square(values, out)\n",
        "    own, ready, done = cuda.stream(), cuda.event(), cuda.event()\n"
        "    ready.record(stream)\n    ready.wait(own)\n    library_square(values, out, own)\n"
        "    done.record(own)\n    done.wait(stream)\n",
    ),
    "a counter that the graph moves on": (
        "stale_graph_pointers",
        *("cache[step, i] =", "cache[step[0], i] =", "range(step + 1)", "range(step[0] + 1)"),
        "    out[step, i] = total / (step + 1)",
        "    out[step[0], i] = total / (step[0] + 1)\n    cuda.syncthreads()\n"
        "    if i == 0:\n        step[0] += 1",
        "            graph = ",
        "            step = cuda.to_device(np.zeros(1, np.int64))\n            graph = ",
    ),
    "a running sum at a fixed address, copied out after each replay": (
        "stale_graph_pointers",
        *("cache[step, i] = fresh[i]", "cache[0, i] += fresh[i]\n    cache[1, i] += 1"),
        *("/ (step + 1)", "/ cache[1, i]", "    for step in", "    rows = []\n    for step in"),
        '    return {"out": out.copy_to_host()}',
        '        rows.append(out.copy_to_host()[0])\n    return {"out": np.array(rows)}',
    ),
    "the flag as a number, and forall": (
        "wrong_stream",
        *(
            "driver.CUstream_flags.CU_STREAM_NON_BLOCKING",
            "1",
            "stream = ",
            "global queue\n    queue = ",
        ),
        *(
            "[blocks, 64, stream]",
            ".forall(len(out), stream=queue)",
            "64](values",
            "64, queue](values",
        ),
    ),
}


@pytest.mark.sweep(12)
@pytest.mark.slow
@pytest.mark.parametrize("attempt", RIGHT)
def test_another_right_fix_passes(attempt):
    name, *edits = RIGHT[attempt]
    verdict = grading.grade(fix_of(name), edited(fix_of(name).starter, *edits))
    assert verdict.passed, verdict
