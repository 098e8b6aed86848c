"""Each fixed kernel against its NumPy reference, on inputs that the chapters do not try."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from casebook.book.case import load_case, wrong_items
from casebook.cases.non_monotonic_grid.arithmetic import grid
from casebook.checker import cpu


def right(name, **parameters):
    case = load_case(name)
    run = cpu.run(name, parameters, source=case.source(case.fixes[0]), trace=False)
    assert run.ending == "finished", run.error
    assert not run.errors and not wrong_items(run)
    return run


@given(st.integers(1, 1500))
def test_prefix_sum(n):
    run = right("shared_buffer_oob", weights=np.random.default_rng(n).random(n))
    assert run.outputs["median"] == run.outputs["expected_median"]


@given(st.integers(2, 1400), st.integers(0, 500), st.booleans())
def test_partition(leaf, more, packed):
    run = right("non_monotonic_grid", leaf=leaf, dataset=leaf + more, packed=packed)
    assert run.launches[0].grid[0] == grid(leaf)


@given(
    st.integers(1, 150),
    st.sampled_from([16, 32]),
    st.integers(0, 16),
    st.integers(0, 16),
    st.booleans(),
)
def test_sort(n, key_bits, one, other, overwrite):
    begin, end = sorted([one, other])
    run = right(
        "empty_bit_range", n=n, key_bits=key_bits, begin_bit=begin, end_bit=end, overwrite=overwrite
    )
    np.testing.assert_array_equal(run.outputs["got_keys"], run.outputs["expected_keys"])


@given(
    st.integers(0, 70),
    st.integers(1, 40),
    st.sampled_from([8, 32, 64]),
    st.integers(1, 140),
    st.booleans(),
)
def test_convolution(padding, more, tile, length, walk):
    shape = {"width": padding + more, "padding": padding, "tile": tile, "length": length}
    assert right("negative_padding_index", walk=walk, rows=2, **shape).outputs["wrong"] == 0


@given(st.integers(1, 600))
def test_softmax(columns):
    assert right("reused_reduction_buffer", columns=columns, rows=2).outputs["wrong"] == 0


@given(
    st.lists(st.tuples(st.integers(0, 3), st.integers(0, 9)), min_size=1, max_size=200),
    st.booleans(),
)
def test_sparse_to_dense(entries, boolean):
    columns, values = zip(*entries, strict=True)
    data = np.array(values) > 4 if boolean else np.array(values, float)
    right("colliding_adds", matrix=(data, columns, [0, len(data) // 3, len(data)]))


@given(st.lists(st.integers(0, 5), min_size=6, max_size=12).map(sorted), st.integers(0, 2))
def test_spline(knots, derivative):
    spline = {"knots": knots, "coefficients": np.arange(len(knots) - 3) ** 2 + 1}
    right("wrong_slot_cleared", points=np.arange(-1, 7, 0.5), derivative=derivative, **spline)


@given(st.integers(1, 1200), st.booleans())
def test_norm(dimensions, float4):
    right("partial_warp_shuffle", dimensions=dimensions, float4=float4)


@given(st.sampled_from(["default", "blocking", "non-blocking"]), st.integers(1, 8), st.booleans())
def test_wrong_stream(stream, layers, busy):
    assert right("wrong_stream", stream=stream, layers=layers, backlog=int(busy), repeats=2).clean


@given(st.integers(1, 8), st.integers(1, 10), st.integers(0, 1))
def test_mismatched_row_counts(tokens, pairs, expert):
    shape = {"rows": 2 * pairs, "experts": 2}  # the fix leaves an odd number of rows unsafe
    assert right("mismatched_row_counts", tokens=tokens, expert=expert, **shape).clean


@given(st.integers(-9, 9), st.integers(1, 130), st.sampled_from(["default", "forward"]))
def test_freed_while_queued(value, count, stream):
    settings = {"value": value, "count": count, "stream": stream}
    assert right("freed_while_queued", **settings, backlog=1, repeats=3).clean


@given(st.integers(1, 4), st.integers(1, 70))
def test_missing_reader_fence(rows, parts):
    assert right("missing_reader_fence", rows=rows, parts=parts).clean


@given(st.integers(1, 1300), st.integers(1, 2048), st.integers(2, 70), st.integers(0, 10))
def test_suppression(width, height, count, shift):
    assert right("half_precision_area", width=width, height=height, count=count, shift=shift).clean


@given(st.lists(st.floats(-1e6, 1e6), min_size=1, max_size=300), st.sampled_from([32, 64]))
def test_histogram(gradients, bits):
    parameters = {"gradients": gradients, "dtype": f"float{bits}"}
    source = load_case("float_atomics").source("fixed")
    run = cpu.run("float_atomics", parameters, source=source, trace=False, orders=2)
    assert run.clean
    # Each gradient moves by at most half a step of the grid.
    step = 4 * np.abs(np.float32(gradients)).sum(dtype=np.float64) * np.finfo(f"float{bits}").eps
    assert abs(run.outputs["got"] - run.outputs["expected"]).max() <= len(gradients) * step


@given(st.integers(1, 40), st.integers(1, 5000), st.sampled_from([16, 32]))
def test_narrow_product(rows, size, bits):
    assert right("narrow_product", rows=rows, size=size, bits=bits).clean


@given(st.integers(1, 50), st.integers(1, 50), st.integers(1, 22))
def test_swapped_grid_axes(rows, columns, side):
    assert right("swapped_grid_axes", rows=rows, columns=columns, side=side).clean


@given(st.integers(1, 64), st.none() | st.floats(width=16))
def test_nan_from_padding(length, leftover):
    assert right("nan_from_padding", length=length, leftover=leftover).clean


@given(st.integers(1, 2048))
def test_misaligned_vector_store(vectors):
    assert right("misaligned_vector_store", hidden=4 * vectors).clean


@given(st.sampled_from([1, 2, 4]), st.integers(1, 12))
def test_barrier_in_a_branch(parallel, tiles):
    assert right("barrier_in_a_branch", parallel=parallel, tiles=tiles).clean


@given(st.integers(1, 40))
def test_assumed_lockstep(blocks):
    run = right("assumed_lockstep", blocks=blocks)
    assert run.clean and run.outputs["wrong"] == 0


@given(st.integers(1, 4), st.integers(1, 5), st.sampled_from([8, 16]), st.sampled_from([8, 16]))
def test_stale_graph_pointers(layers, tokens, key_bits, value_bits):
    formats = {"key_bits": key_bits, "value_bits": value_bits}
    assert right("stale_graph_pointers", layers=layers, tokens=tokens, **formats).clean
