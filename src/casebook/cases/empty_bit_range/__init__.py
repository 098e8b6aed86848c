from pathlib import Path

from casebook.book.case import Case, Experiment, Lead, Variant

PATHS = {
    "single tile": {"n": 24, "key_bits": 32},
    "multi-pass": {"n": 64, "key_bits": 16},
    "onesweep": {"n": 64, "key_bits": 32},
}
CALLS = {
    f"{path}{', double buffer' * overwrite}": {**sizes, "overwrite": overwrite}
    for path, sizes in PATHS.items()
    for overwrite in (False, True)
}

_SOURCE = "https://github.com/NVIDIA/cub/blob/0905d7effcb3395d4157895e1d77bbcb252e55c8"
_PATH = "cub/device/dispatch/dispatch_radix_sort.cuh"

CASE = Case(
    folder=Path(__file__).parent,
    title="CUB: `DeviceRadixSort` fails on zero bits",
    summary="Asked to sort on no bits, a sort is right, silently wrong or refused, depending on "
    "how many keys it gets and how wide they are.",
    difficulty="moderate",
    project="CUB",
    function="DispatchRadixSort::Invoke",
    file=_PATH,
    kinds=("invalid-launch",),
    affected="CUB 1.15.1, which we ran. The first release with the fix is 2.0.0.",
    status="Fixed in August 2022.",
    how_to_tell="You are affected if the `end_bit` that you give `DeviceRadixSort` can equal "
    "`begin_bit`, and `CUB_VERSION` is below 200000.",
    workaround="When `begin_bit` equals `end_bit`, copy the input to the output and skip the sort.",
    links={
        "report": "https://github.com/NVIDIA/cub/issues/353",
        "fix": "https://github.com/NVIDIA/cub/commit/9b50753fba2f4a5d31954345b315f8b330591aac",
        "the dispatcher": f"{_SOURCE}/{_PATH}#L1565-L1574",
    },
    leads=(
        Lead(
            "invalid configuration",
            "A grid's size is a count of work, and the count is 0.",
            "the launch's own error code; `casebook check`",
        ),
        Lead(
            "silently wrong",
            "Only small inputs are right, because the code for large ones leaves its result in the "
            "wrong one of two buffers.",
            "a comparison with a reference; no memory checker sees it",
        ),
    ),
    checklist=(
        "Can a grid's size, or a count of passes, be 0?",
        "Do the tests reach every path that size or type can choose, with empty work on each?",
    ),
    menu={
        "shipped": Variant(
            "As shipped",
            "With 32-bit keys a launch is refused. A GPU stops there, but the checker carries on. "
            "With 16-bit keys the answer is wrong, and there is no error for a tool to find.",
        ),
        "fixed": Variant(
            "With the fix",
            "With --overwrite and an empty range of bits, the fix launches no kernel, so the "
            "verdict is “not checked”.",
        ),
    },
    experiments={
        f"{variant}, {call}": Experiment(
            variant, parameters, ("memcheck",) if call in ("multi-pass", "onesweep") else ()
        )
        for variant in ("shipped", "fixed")
        for call, parameters in CALLS.items()
    }
    | {
        f"12 bits, {path}": Experiment("shipped", {**sizes, "end_bit": 12})
        for path, sizes in PATHS.items()
    },
)
