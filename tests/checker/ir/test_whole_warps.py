import numpy as np
import pytest

from casebook.checker.ir import operations as ops

INT64, UINT32, BOOL = np.dtype(np.int64), np.dtype(np.uint32), np.dtype(bool)
SHUFFLES = ["shfl_sync", "shfl_up_sync", "shfl_down_sync", "shfl_xor_sync"]
VOTES = ["all_sync", "any_sync", "eq_sync", "ballot_sync"]
THREADS = 128


@pytest.mark.parametrize(
    ("name", "lane"),
    [(name, lane) for name in SHUFFLES for lane in (0, 5, 37, "its own")]
    + [(name, None) for name in VOTES],
)
def test_the_fast_path_agrees_with_the_general_one(k, name, lane):
    """A mask that is read from memory is an array, and so takes the general path."""
    place, dtype = k.value(INT64, ops.Special, "grid"), BOOL if lane is None else INT64

    def own(dtype):
        return k.item(k.parameter(), place, THREADS, dtype)

    value, read_mask, source = (
        k.add(ops.Load, own(kind), kind, k.register(kind)).result
        for kind in (dtype, UINT32, UINT32)
    )
    if lane != "its own":
        source = None if lane is None else k.constant(lane, UINT32)
    for mask in (k.constant(2**32 - 1, UINT32), read_mask):
        answer, after = k.register(), k.new_block()
        k.add(ops.WarpCall, name, mask, value, source, (answer,), targets=[after])
        k.block = after
        k.add(ops.Store, own(INT64), INT64, answer)
    k.add(ops.Exit)
    values, lanes = np.random.default_rng(0).integers(0, 40, (2, THREADS))
    values = values if lane is not None else np.r_[[False] * 32, [True] * 32, values[64:] > 20]
    fast, general = np.zeros((2, THREADS), INT64)
    masks = np.full(THREADS, 2**32 - 1, UINT32)
    assert k.run(values, masks, lanes.astype(UINT32), fast, general, blocks=2, threads=64).clean
    assert fast.tolist() == general.tolist() and fast.any()
