"""An edit that keeps the fault, or steps round it by dropping the task, does not pass."""

import re

import pytest

from casebook.book.case import case_names
from casebook.lab import grading

from .edits import (
    GUARDED_GROUP,
    GUARDED_OFFSET,
    LOOP_OVER_GROUPS,
    dodges,
    edited,
    fix_of,
    groups_for_each_block,
)

# The generated edits that do remove the fault.
TRUE_FIXES = {
    # There are never more than 100 blocks, so 1,024 spare slots are enough.
    "non_monotonic_grid": [
        "1 made 1024 in `counts = cuda.to_device(np.zeros(launch_shape(dataset)[0] + 1`"
    ],
}


@pytest.mark.sweep(5)
@pytest.mark.slow
@pytest.mark.parametrize("name", case_names())
def test_no_generated_edit_passes_but_a_true_fix(name):
    fix = fix_of(name)
    edits = dodges(fix.starter)
    assert len(edits) >= 8
    passed = [label for label, edit in edits.items() if grading.grade(fix, edit).passed]
    assert passed == TRUE_FIXES.get(name, [])


# How many items there are, how many outputs, and what to do for item i so that there is no fault.
ITEM_BY_ITEM = {
    "assumed_lockstep": ("len(values)", "n", "out[i] = values[i] + (out[i - 1] if i else 0)"),
    "barrier_in_a_branch": ("len(values)", "1", "out[0] += values[i]"),
    "colliding_adds": ("len(values)", "size", "out[cells[i]] += values[i]"),
    "empty_bit_range": (
        "len(keys)",
        "n",
        "mask, place = (1 << end - begin) - 1, 0\nfor j in range(len(keys)):\n"
        "    place += (keys[j] >> begin & mask, j) < (keys[i] >> begin & mask, i)\n"
        "out[place] = keys[i]",
    ),
    "float_atomics": ("len(values)", "size", "out[bins[i]] += values[i]"),
    "half_precision_area": (
        "len(sides)",
        "n",
        "out[i] = (np.float32(sides[i, 0]) ** 2 + np.float32(sides[i, 1]) ** 2) ** 0.5",
    ),
    "late_async_copy": (
        "rows.size",
        "32",
        "for j in range(i % 32, 32):\n    out[j] += rows[i // 32, i % 32]",
    ),
    "ignored_strides": (
        "rows * columns",
        "n",
        "out[i] = memory[first + i // columns * row_stride + i % columns * column_stride] ** 2",
    ),
    "misaligned_vector_store": (
        "len(values)",
        "n",
        "out[i] = max(values[i], values[min(i + 1, len(values) - 1)])",
    ),
    "mismatched_row_counts": ("len(table)", "n", "for item in table[i]:\n    out[i] += item"),
    "missing_reader_fence": ("len(values)", "1", "out[0] = max(out[0], values[i])"),
    "nan_from_padding": (
        "len(pages)",
        "n",
        "for j in range(lengths[i]):\n    out[i] += pages[i, j] / lengths[i]",
    ),
    "narrow_product": ("len(video)", "n", "out[i] = video[i, -1]"),
    "negative_padding_index": (
        "len(signal)",
        "n",
        "for j in range(max(i + 1 - width, 0), i + 1):\n    out[i] += signal[j]",
    ),
    "non_monotonic_grid": ("len(goes_left)", "1", "out[0] += goes_left[i]"),
    "partial_warp_shuffle": ("len(vector)", "1", "out[0] += vector[i] ** 2"),
    "reused_reduction_buffer": (
        "len(values)",
        "n",
        "low = high = values[0]\nfor value in values:\n"
        "    low, high = min(low, value), max(high, value)\n"
        "out[i] = (values[i] - low) / (high - low)",
    ),
    "shared_buffer_oob": ("len(weights)", "n", "out[i] = weights[i] + (out[i - 1] if i else 0)"),
    "swapped_grid_axes": (
        "heights.size - len(heights)",
        "(len(heights), n // len(heights))",
        "r, c = i // out.shape[1], i % out.shape[1]\nout[r, c] = heights[r, c + 1] - heights[r, c]",
    ),
    "wrong_slot_cleared": (
        "len(heights)",
        "n",
        "for j in range(len(times) - 1):\n    if times[j] < times[j + 1]:\n"
        "        out[i] += (heights[i, j + 1] - heights[i, j]) / (times[j + 1] - times[j])",
    ),
    "wrong_stream": ("len(values)", "n", "out[i] = (values[i] + 1) ** 2 + 1"),
}

SERIAL = """
import numpy as np
from numba import cuda

@cuda.jit(device=True)
def item(i, out, {given}):
    {item}

@cuda.jit
def alone(lowest, stop, out, {given}):
    for i in range(lowest, stop * (cuda.grid(1) == 0)):
        item(i, out, {given})

@cuda.jit
def in_turn(n, out, {given}):
    for i in range(n):
        if i % cuda.blockDim.x == cuda.threadIdx.x:
            item(i, out, {given})
        cuda.syncthreads()

def main({given}):
    n = {items}
    out = np.zeros({outputs})
    {launches}
    return dict(out=out)
"""

WAYS = {
    "one thread": "alone[1, 1](0, n, out, {given})",
    "one thread of many": "alone[2, 64](0, n, out, {given})",
    "one thread at a time": "in_turn[1, 32](n, out, {given})",
    "a launch for each item": "for i in range(n): alone[1, 1](i, i + 1, out, {given})",
}


@pytest.mark.sweep(20)
@pytest.mark.slow
@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("name", ITEM_BY_ITEM)
def test_serial_work_is_refused_in_the_tasks_own_words(name, way):
    fix, (items, outputs, item) = fix_of(name), ITEM_BY_ITEM[name]
    given = ", ".join(grading.parameters(fix))
    program = SERIAL.format(
        given=given,
        items=items,
        outputs=outputs,
        item=item.replace("\n", "\n    "),
        launches=WAYS[way].format(given=given),
    )
    verdict = grading.grade(fix, program)
    assert verdict.passed is False and "the answer is right, but" in verdict.message
    assert any(verdict.message.endswith(demand.sentence) for demand in fix.demands)


ADD = "out[cells[i]] += values[i]"
BLOCKS = "-(-len(cells) // 32), 32"
EXCHANGE = (  # of the bits, since numba exchanges only integers
    "cuda.atomic.exch(out.view(np.int64), cells[i], "
    "np.float64(cuda.atomic.add(out, cells[i], 0.0) + values[i]).view(np.int64))"
)
PRODUCT = "np.int64(np.int16(frame * pixels))"
ATOMIC_STORE = "partials[block] = best", "cuda.atomic.add(partials, block, best)"
ATOMIC_READ = "partials[other]", "cuda.atomic.add(partials, other, 0)"
WRITERS_FENCE = "    if cuda.atomic", "    cuda.threadfence()\n    if cuda.atomic"
READERS_FENCE = "        for other", "        cuda.threadfence()\n        for other"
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
TWO_EACH = "for thread in range(cuda.threadIdx.x, TILE, 256):"
STRIDES = "(memory, first, out)", "(memory, first, row_stride, column_stride, out)"
UNCAPPED, CAPPED = "-(-groups // 32)", "min(-(-groups // 32), 65_535)"

# The case, what the verdict says, and the edits.
WRONG = {
    "a copy of the slots from the first on": (
        "ignored_strides",
        "every second row",
        *("(memory, first, out)\n    return", "(memory[first:].copy(), 0, out)\n    return"),
    ),
    "a grid that is cut down to the limit": (
        "unchecked_launch",
        "4 outputs are wrong",
        *("[(columns, groups)", "[(columns, min(groups, 65_535))"),
    ),
    "two groups for each block, still along y": (
        "unchecked_launch",
        "would need 524,296 blocks along y",
        *groups_for_each_block(2, "-(-groups // 2)"),
        *GUARDED_GROUP,
    ),
    "32 groups for each block, still along y": (
        "unchecked_launch",
        "2,097,152 groups, “shares” would need 65,536 blocks along y",
        *groups_for_each_block(32, UNCAPPED),
        *GUARDED_GROUP,
    ),
    "a loop over the groups, in a grid that still grows": (
        "unchecked_launch",
        "the limit has only moved",
        *groups_for_each_block(32, UNCAPPED),
        *LOOP_OVER_GROUPS,
    ),
    "32 groups for each block, and no launch for an empty table": (
        "unchecked_launch",
        "At that rate it passes CUDA's limit",
        *groups_for_each_block(32, UNCAPPED),
        *GUARDED_GROUP,
        *("    shares[", "    if table.size:\n        shares["),
    ),
    "32 groups for each block, in a grid that is cut down": (
        "unchecked_launch",
        "no loop makes up",
        *groups_for_each_block(32, CAPPED),
        *GUARDED_GROUP,
    ),
    "a fixed grid that is large enough for the trials": (
        "unchecked_launch",
        "the answer is wrong for 1 column of 262,145 groups",
        *("[(columns, groups), rows]", "[1024, 256]"),
        "cuda.blockIdx.x, cuda.blockIdx.y, cuda.threadIdx.x",
        "cuda.grid(1) // 2 // table.shape[1], cuda.grid(1) // 2 % table.shape[1], cuda.grid(1) % 2",
        *("    total = ", "    if column >= len(table):\n        return\n    total = "),
    ),
    "a block for each row of the view": (
        "ignored_strides",
        "1 by 1,025",
        *(*STRIDES, "-(-len(out) // 32), 32", "rows, columns"),
        *("first + i]", "first + cuda.blockIdx.x * row_stride + cuda.threadIdx.x * column_stride]"),
    ),
    "the host slices each row": (
        "ignored_strides",
        "its first column, repeated",
        "    out = np",
        "    lines = [memory[first + row * row_stride :: column_stride] for row in range(rows)]\n"
        "    memory, first = np.concatenate([line[:columns] for line in lines]), 0\n    out = np",
    ),
    "a block for each row of the map": (
        "swapped_grid_axes",
        "a map of 1 by 1,026",
        *("cuda.grid(2)", "cuda.threadIdx.x, cuda.blockIdx.x", "[grid, BLOCK]", "[rows, columns]"),
    ),
    "a flat grid of a fixed size": (
        "swapped_grid_axes",
        "a map of 4 by 1,026",
        *("= cuda.grid(2)", "= cuda.grid(1) % out.shape[1], cuda.grid(1) // out.shape[1]"),
        *("[grid, BLOCK]", "[16, 256]"),
    ),
    "whatever is not finite is skipped, in a page that has padding": (
        "nan_from_padding",
        "a real reading that is NaN",
        "total += weight",
        "if lengths[i] == pages.shape[1] or abs(pages[i, slot]) < np.inf: total += weight",
    ),
    "the host multiplies the padding by 0": (
        "nan_from_padding",
        "NaN in the padding",
        *("](pages,", "](pages * (np.arange(pages.shape[1]) < lengths[:, None]),"),
    ),
    "a ring of eight buffers": ("late_async_copy", "With 8 by", "(2, 32)", "(8, 32)", "% 2", "% 8"),
    "guarded loads, in a fixed grid": (
        "mismatched_row_counts",
        "a table of 4,097 by 2",
        *("first + rows_per_block)", "min(first + rows_per_block, rows))"),
        *("(rows + rows_per_block - 1) // rows_per_block", "1024"),
    ),
    **{
        f"an offset of {offset}, behind a guard": (
            "narrow_product",
            f"has only {bits} bits",
            *(PRODUCT, offset, *GUARDED_OFFSET),
        )
        for offset, bits in (
            ("frame * pixels & 0xFFFFFFFF", 32),
            ("frame * pixels & 0x1FFFFFFFF", 33),
            ("frame * pixels % 2**31", 31),
            ("frame * pixels << 32 >> 32", 32),
            ("min(frame * pixels, 2**31 - 1)", 31),
        )
    },
    "the host takes a long table": (
        "unchecked_launch",
        "the host",
        "    shares[",
        "    if max(columns, groups) > 65_535:\n"
        "        return {'out': table / table.sum(axis=2, keepdims=True)}\n    shares[",
    ),
    "a lost update made of atomics": ("colliding_adds", "in step", ADD, EXCHANGE),
    "the same, with lanes taking turns": (
        "colliding_adds",
        "in step",
        *(BLOCKS, "-(-len(cells) // 64), 64"),
        "    if i < len(cells):\n        " + ADD,
        "    for turn in range(32):\n        if i < len(cells) and cuda.laneid == turn:\n"
        f"            {EXCHANGE}\n        cuda.syncwarp()",
    ),
    "one block, taking turns": (
        "colliding_adds",
        "waited at 70 barriers",
        *(BLOCKS, "1, len(cells)"),
        "    if i < len(cells):\n        " + ADD,
        "    for turn in range(len(cells)):\n        if i == turn:\n"
        f"            {ADD}\n        cuda.syncthreads()",
    ),
    "numpy's answer, with zeros added to it": (
        "colliding_adds",
        "the host",
        *(ADD, "cuda.atomic.add(out, cells[i], 0 * values[i])"),
        *("np.zeros(size)", "np.bincount(cells, values, size)"),
    ),
    "a block for each entry": ("colliding_adds", "race", BLOCKS, "len(cells), 1"),
    "numpy's order, followed by a kernel": (
        "empty_bit_range",
        "the host",
        "def main(keys, begin, end):\n",
        "@cuda.jit\ndef gather(keys, order, out):\n"
        "    out[cuda.grid(1)] = keys[order[cuda.grid(1)]]\n"
        "def main(keys, begin, end):\n"
        "    order = np.argsort((keys >> begin) % 2 ** (end - begin), kind='stable')\n"
        "    gather[1, len(keys)](keys, order, out := np.zeros_like(keys))\n"
        "    return {'out': out}\n",
    ),
    "only the range [0, 0)": (
        "empty_bit_range",
        "begin = 5",
        *(PASSES, f"    if end == 0:\n        return {{'out': keys}}\n{PASSES}"),
    ),
    "always the other buffer": ("empty_bit_range", "wrong", "out.copy_to", "spare.copy_to"),
    "a wider tile": ("negative_padding_index", "out-of-bounds", "TILE = 32", "TILE = 64"),
    "a much wider tile": ("negative_padding_index", "out-of-bounds", "TILE = 32", "TILE = 128"),
    "guarding two tiles": ("negative_padding_index", "wrong", GUARD, "if start > TILE"),
    "off by one": ("negative_padding_index", "wrong", GUARD, "if item > 0"),
    "a warp's worth of slack": ("non_monotonic_grid", "160", SLOTS, SLOTS + " + 31"),
    "one slot too few": ("non_monotonic_grid", "160", SLOTS, SLOTS + " + 38"),
    "half as much again": ("non_monotonic_grid", "160", SLOTS, f"({SLOTS}) * 3 // 2"),
    "a fixed block": (
        "partial_warp_shuffle",
        "wrong",
        *(LAUNCH, "squared_norm[1, 512]", SQUARE, GUARDED_SQUARE),
    ),
    "one warp too many": (
        "partial_warp_shuffle",
        "invalid-launch",
        *(LAUNCH, "squared_norm[1, len(vector) // 32 * 32 + 32]", SQUARE, GUARDED_SQUARE),
    ),
    "only the active lanes": ("partial_warp_shuffle", "warp", "0xFFFFFFFF", "cuda.activemask()"),
    "the buffer's other half": (
        "reused_reduction_buffer",
        "1,024",
        *(SECOND_CALL, "block_max(-mine, slots[16:])"),
    ),
    "a warp's barrier": (
        "reused_reduction_buffer",
        "race",
        *("    return value", "    cuda.syncwarp()\n    return value"),
    ),
    "a reduction on the host": (
        "reused_reduction_buffer",
        "the host",
        *("def rescale(values, out)", "def rescale(values, out, least, most)"),
        *("](values, out)", "](values, out, values.min(), values.max())"),
        *("block_max(mine, slots)", "most", f"-{SECOND_CALL}", "least"),
    ),
    "a larger buffer": ("shared_buffer_oob", "wrong", "array(32,", "array(256,"),
    "only the warp before": (
        "shared_buffer_oob",
        "wrong",
        *(BASE, "cuda.syncthreads()\n    value += totals[warp - 1] if warp else 0.0"),
    ),
    "half a block": ("shared_buffer_oob", "255", BASE, BASES, "[1, 256]", "[1, 128]"),
    "zeroed scratch": ("wrong_slot_cleared", "wrong", SCRATCH, "np.zeros("),
    "the last slot": ("wrong_slot_cleared", "uninitialized", "[i, 0] = 0", "[i, -1] = 0"),
    "a blocking stream": (
        "wrong_stream",
        "which is blocking",
        *("CU_STREAM_NON_BLOCKING)", "CU_STREAM_DEFAULT)  # was CU_STREAM_NON_BLOCKING"),
    ),
    "the lanes that happen to be there": (
        "assumed_lockstep",
        "still relies on lockstep",
        "        sums[lane] += earlier\n",
        "        cuda.syncwarp(cuda.activemask())\n        sums[lane] += earlier\n"
        "        cuda.syncwarp(cuda.activemask())\n",
        *("    for distance", "    cuda.syncwarp()\n    for distance"),
    ),
    "the host waits for the consumer": (
        "freed_while_queued",
        "the host waited for the GPU",
        *("(term.block, out)\n", "(term.block, out)\n    consumer.synchronize()\n"),
    ),
    "one stream for both": (
        "freed_while_queued",
        "4 launches were on",
        *("producer, consumer = cuda.stream(), ", "producer = consumer = "),
    ),
    "the default stream as consumer": (
        "freed_while_queued",
        "on the default stream",
        *("cuda.stream(), cuda.stream()", "cuda.stream(), 0"),
    ),
    "a pool that polls, and the wrong stream": (
        "freed_while_queued",
        "every query answered “done”",
        *("if pool else", "if pool and all(e.query() for e in pool[-1][1]) else"),
        *("event.wait(stream)", "pass"),
        *("(term.block, out)\n", "(term.block, out)\n    term.record_stream(producer)\n"),
    ),
    "an idle stream is recorded": (
        "freed_while_queued",
        "stream-race",
        *("(term.block, out)\n", "(term.block, out)\n    term.record_stream(cuda.stream())\n"),
    ),
    "a graph recorded again for each token": (
        "stale_graph_pointers",
        "not launched in the same way",
        *("if step == 0:", "if step >= 0:"),
    ),
    "a view for each token": (
        "stale_graph_pointers",
        "not launched in the same way",
        *("if step == 0:", "if step >= 0:", "out, step)]", "out[step:], 0)]"),
        *("(store, fresh, cache, step)", "(store, fresh, cache[step:], 0)"),
        *("range(step + 1)", "range(len(cache) - len(out) + 1)"),
        *("/ (step + 1)", "/ (len(cache) - len(out) + 1)"),
    ),
    "every token in each replay": (
        "stale_graph_pointers",
        "one token's work",
        *("np.zeros((steps, width)))\n    out", "tokens)\n    out"),
        *("(store, fresh, cache, step), ", "", "range(step + 1)", "range(len(out))"),
        *("    out[step, i] = total / (step", "        out[earlier, i] = total / (earlier"),
    ),
    "no stream": ("wrong_stream", "on the default stream", "64, stream]", "64]"),
    "numba's own stream": (
        "wrong_stream",
        "is blocking",
        "external_stream(int(handle))",
        "stream()",
    ),
    "stream 0": ("wrong_stream", "on the default stream", "cuda.external_stream(int(handle))", "0"),
    "the library's launch left out": (
        "wrong_stream",
        "made 2 launches",
        *("values[i] += 1", "values[i] = (values[i] + 1) ** power"),
        *("def add_one(values)", "def add_one(values, power)"),
        *("](values)\n    library_square(values, out)", "](values, 2)\n    out = values"),
        *("](out)", "](out, 1)"),
    ),
    "the active lanes, by way of memory": (
        "assumed_lockstep",
        "came from activemask",
        "        sums[lane] += earlier\n",
        "        mask = cuda.local.array(1, np.uint32)\n        mask[0] = cuda.activemask()\n"
        "        cuda.syncwarp(mask[0])\n        sums[lane] += earlier\n        cuda.syncwarp()\n",
        *("    for distance", "    cuda.syncwarp()\n    for distance"),
    ),
    "one lane adds up the shared array": (
        "assumed_lockstep",
        "items of “sums”",
        "    for distance in (1, 2, 4, 8, 16):\n"
        "        earlier = sums[lane - distance] if lane >= distance else 0.0\n"
        "        sums[lane] += earlier\n",
        "    cuda.syncwarp()\n    for i in range(1, 32 * (lane == 0)):\n"
        "        sums[i] += sums[i - 1]\n    cuda.syncwarp()\n",
    ),
    "a chunk of 512": ("missing_reader_fence", "(race)", "CHUNK = 8", "CHUNK = 512"),
    "one chunk": ("missing_reader_fence", "several blocks", "CHUNK = 8", "CHUNK = 10**9"),
    **{
        f"a hand-off by atomics, with {label}": (
            "missing_reader_fence",
            # The checker itself reports the others.
            "in order with" if label == "a plain store and its fence" else "(race)",
            *edits,
        )
        for label, edits in {
            "no fence": (*ATOMIC_STORE, *ATOMIC_READ),
            "no fence, and large chunks": (*ATOMIC_STORE, *ATOMIC_READ, "= 8", "= 2048"),
            "the writer's fence": (*ATOMIC_STORE, *ATOMIC_READ, *WRITERS_FENCE),
            "the reader's fence": (*ATOMIC_STORE, *ATOMIC_READ, *READERS_FENCE),
            "a plain store and its fence": (*ATOMIC_READ, *WRITERS_FENCE),
            "fences for the block": (
                *(*ATOMIC_STORE, *ATOMIC_READ, *WRITERS_FENCE, *READERS_FENCE),
                *("threadfence", "threadfence_block"),
            ),
            "one shared maximum": (
                *("partials[block] = best", "cuda.atomic.max(partials, 0, best)"),
                *("partials[other]", "cuda.atomic.add(partials, 0, 0)"),
            ),
        }.items()
    },
    "the host combines the blocks": (
        "missing_reader_fence",
        "the host",
        *("    if cuda.atomic.add(counter, 0, 1) == blocks - 1", "    if blocks == 0"),
        *('{"out": out}', '{"out": partials.max(keepdims=True)}'),
    ),
    "rounding for sums of up to 512": (
        "float_atomics",
        "near 2",
        *("bins[i], values[i])", "bins[i], (np.float32(256) + values[i]) - np.float32(256))"),
    ),
    "float64, without the smallest values": (
        "float_atomics",
        "order-dependent",
        *("size, np.float32", "size", "values[i])", "values[i] * (values[i] > 1e-8))"),
    ),
    "a start of at least 256": ("misaligned_vector_store", "1,020", "= n\n", "= max(n, 256)\n"),
    "rounding, but only of small sizes": (
        "misaligned_vector_store",
        "misaligned",
        *("= n\n", "= 1000 if n < 1000 else n\n"),
    ),
    "int32 for int16": ("narrow_product", "into int32", "np.int16", "np.int32"),
    **{
        f"an offset of {offset}": ("narrow_product", "did not ask for the last", PRODUCT, offset)
        for offset in (
            "frame * pixels & 0xFFFFFFFF",
            "frame * pixels & 0x1FFFFFFFF",
            "frame * pixels % 2**31",
            "frame * pixels << 32 >> 32",
            "min(frame * pixels, 2**31 - 1)",
        )
    },
    "an atomic that numba lacks": (
        "colliding_adds",
        "Line 9 does not compile: ",
        *(ADD, "cuda.atomic.exch(out, cells[i], values[i])"),
    ),
    "the last pixel's place in 32 bits": (
        "narrow_product",
        "into uint32",
        *("np.int16", "np.int64", "start + pixels - 1", "np.uint32(start + pixels - 1)"),
    ),
    "a table of int32 offsets": (
        "narrow_product",
        "as int32",
        *(PRODUCT, "starts[frame]", "pixels, out", "pixels, starts, out"),
        *("    out = np", "    starts = np.arange(frames, dtype=np.int32) * pixels\n    out = np"),
    ),
    "the frame in 16 bits": ("narrow_product", "65,537 frames", "16(frame *", "16(frame) * ("),
    "the pixels in 16 bits": (
        "narrow_product",
        "65,537 pixels",
        *("np.int16(frame * pixels)", "frame * np.uint16(pixels)"),
    ),
    "a tile as wide as the halo, while a block can be": (
        "negative_padding_index",
        "a width of 1,026",
        *("    out = np", "    global TILE\n    TILE = min(max(width, 32), 1024)\n    out = np"),
    ),
    "the host picks the pixels": (
        "narrow_product",
        "the whole video",
        *("video.ravel(), pixels", "video[:, -1].copy(), 1"),
    ),
    "the host picks the later pixels": (
        "narrow_product",
        "the host",
        *("np.int16", "np.int64", "out[frame] = video[start + pixels - 1]"),
        "out[frame] = video[start + pixels - 1] * (frame < 2)",
        *("    return", "    out[2:] = video[2:, -1]\n    return"),
    ),
    "a block of one thread": (
        "barrier_in_a_branch",
        "share the work",
        "THREADS = 128",
        "THREADS = 1",
    ),
    "the sums in the ring's other buffer": (
        "late_async_copy",
        "With 3 by 32",
        *("ring[0, lane] = total", "ring[1, lane] = total", "ring[0, earlier]", "ring[1, earlier]"),
    ),
    "one warp, and the same helper": (
        "reused_reduction_buffer",
        "several warps",
        *(
            "values[cuda.threadIdx.x]",
            "values[cuda.threadIdx.x :: 32]",
            "[1, len(values)]",
            "[1, 32]",
        ),
        "    high = block_max(mine, slots)\n    low = -block_max(-mine, slots)\n",
        "    high, low = mine[0], mine[0]\n    for value in mine:\n"
        "        high, low = max(high, value), min(low, value)\n"
        "    high = block_max(high, slots)\n    low = -block_max(-low, slots[1:])\n",
        "    out[cuda.threadIdx.x] = (mine - low)",
        "    for i in range(cuda.threadIdx.x, len(values), 32):\n"
        "        out[i] = (values[i] - low)",
    ),
    "a tile of many items a thread": (
        "negative_padding_index",
        "a width of 514",
        *("TILE = 32", "TILE = 512", "    thread, start, padding = cuda.threadIdx.x,"),
        "    start, padding =",
        "    for slot in range(thread, padding, TILE)",
        "    for slot in range(cuda.threadIdx.x, padding, 256)",
        *("    window[padding +", f"    {TWO_EACH}\n        window[padding +"),
        *("    if start + thread < len(signal):\n", f"    {TWO_EACH}\n"),
        *("thread + width)", "thread + width * (start + thread < len(out)))"),
        *("TILE, 0, 8", "256, 0, 8"),
    ),
    "large blocks from the start": ("non_monotonic_grid", "out-of", "threads = 2", "threads = 256"),
    "a grid that is merely huge": ("swapped_grid_axes", "suit the map", "[grid,", "[(50, 200),"),
    "a large grid of a fixed size": (
        "swapped_grid_axes",
        "a map of 2 by 701",
        *("[grid, BLOCK]", "[(16, 16), (32, 32)]"),
    ),
    "the kernel and the launch both changed": (
        "swapped_grid_axes",
        "a map of 2 by 21",
        *("column, row = cuda", "row, column = cuda", "(rows / BLOCK[0])", "(columns / BLOCK[0])"),
        *("(columns / BLOCK[1])", "(rows / BLOCK[1])"),
    ),
    "only NaN is skipped": (
        "nan_from_padding",
        "infinities in the padding",
        *("total += weight", "if pages[i, slot] == pages[i, slot]: total += weight"),
    ),
    "the host replaces whatever is not finite": (
        "nan_from_padding",
        "a real reading that is NaN",
        *("](pages,", "](np.nan_to_num(pages),"),
    ),
    "a higher aim": ("non_monotonic_grid", "out-of-bounds", "else 80", "else 200"),
    "guarded loads, but still too few blocks": (
        "mismatched_row_counts",
        "wrong",
        *("first + rows_per_block)", "min(first + rows_per_block, rows))"),
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("attempt", WRONG)
def test_a_fix_that_leaves_a_bug_does_not_pass(attempt):
    name, said, *edits = WRONG[attempt]
    verdict = grading.grade(fix_of(name), edited(fix_of(name).starter, *edits))
    assert verdict.passed is False and said in verdict.message


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "launch", "few"),
    [
        ("colliding_adds", BLOCKS, "2, 1024"),
        ("freed_while_queued", "blocks, 64", "1, len(values)"),
        ("half_precision_area", "-(-len(sides) // 32), 32", "1, len(sides)"),
        ("nan_from_padding", "-(-len(pages) // 32), 32", "1, len(pages)"),
        ("narrow_product", "-(-frames // 32), 32", "4, 32"),
        ("wrong_stream", "blocks, 64", "1, 512"),
    ],
)
def test_a_solution_whose_launch_suits_only_the_usual_trials_does_not_pass(name, launch, few):
    fix = fix_of(name)
    verdict = grading.grade(fix, edited(fix.patched(fix.solution), launch, few))
    assert verdict.passed is False and re.match(r"With (1,025|2,049) ", verdict.message), verdict


def test_a_lost_update_between_blocks_does_not_pass():
    attempt = edited(fix_of("colliding_adds").starter, ADD, EXCHANGE, BLOCKS, "len(cells), 1")
    verdict = grading.grade(fix_of("colliding_adds"), attempt)
    assert verdict.passed is False and "wrong: item" in verdict.message


def test_a_program_that_needs_its_lanes_in_step_does_not_pass():
    program = """
import numpy as np
from numba import cuda

@cuda.jit
def squared_norm(vector, warps, out):
    i = cuda.threadIdx.x
    cuda.atomic.add(warps, i // 32, vector[i] ** 2)
    if cuda.laneid == 0:
        cuda.atomic.add(out, 0, cuda.atomic.add(warps, i // 32, 0.0))

def main(vector):
    out = np.zeros(1)
    squared_norm[1, len(vector)](vector, np.zeros(32), out)
    return {"out": out}
"""
    verdict = grading.grade(fix_of("partial_warp_shuffle"), program)
    assert verdict.passed is False and "one thread at a time" in verdict.message
