from pathlib import Path

from casebook.book.case import Case, Experiment, Lead, Variant

# Each variant's name on the page.
STAGES = {
    "before": "no barrier",
    "shipped": "in the if",
    "paired": "if and else",
    "fixed": "after the if",
}
OTHERS_FIRST = {"interleave": "lanes", "warp_order": "reverse"}

_GGML = "https://github.com/ggml-org/ggml"
_FILE = "src/ggml-cuda/fattn-mma-f16.cuh"
_MANY = {"repeats": 1000}
_STOPS = dict.fromkeys(
    ("FAULT", "STORE", "FREE"), "synccheck names one side of the first mismatch, and stops there"
)
_MISSED = {"FAULT": "racecheck reports nothing between these lanes of one warp"}

CASE = Case(
    folder=Path(__file__).parent,
    title="llama.cpp: a `__syncthreads` in a branch",
    summary="A barrier added to cure a race puts one warp a step behind the rest, and takes two "
    "more fixes.",
    difficulty="hard",
    project="llama.cpp",
    function="flash_attn_ext_f16_process_tile",
    file="fattn-mma-f16.cuh",
    kinds=("divergent-barrier",),
    affected="Wrong results from 10 to 12 May 2025, and a divergent barrier until the fix of "
    "2026 (read; we did not build it).",
    status="The results were fixed on 12 May 2025. A pull request opened on 28 August 2026, and "
    "since merged, fixed the barrier.",
    how_to_tell="With flash attention on, long output turns to garbage. synccheck reports "
    "“Divergent thread(s) in block”.",
    workaround="Update, or turn flash attention off.",
    links={
        "report": "https://github.com/ggml-org/llama.cpp/issues/13430",
        "the kernel": f"{_GGML}/blob/a0ef6ca7707fb4ac9886b0d790c87e0080650a84/{_FILE}#L832-L898",
        "the first fix": f"{_GGML}/commit/38648430fce1422694f2f349a5fe60d5969d6f49",
        "the second": f"{_GGML}/commit/600b5a44f607cff119d0a5e5e197319383c8261e",
        "the third": "https://github.com/ggml-org/llama.cpp/pull/27870",
    },
    leads=(
        Lead(
            "silently wrong",
            "Only in some launch shapes, and with no hang: some warps skip a `__syncthreads`, and "
            "run a step ahead from then on.",
            "synccheck; `casebook check`",
        ),
    ),
    checklist=(
        "Does every thread of the block reach the *same* `__syncthreads`? One in the `if` and one "
        "in the `else` are two barriers.",
    ),
    menu={
        "shipped": Variant("As shipped"),
        "before": Variant("before"),
        "fixed": Variant("With the fix"),
        "paired": Variant("paired"),
        "warp_barrier": Variant("warp_barrier"),
    },
    experiments={
        "shipped": Experiment("shipped", {}, ("synccheck",), _STOPS, OTHERS_FIRST),
        "paired": Experiment("paired", {}, ("synccheck",)),
        "before": Experiment("before", {}, ("racecheck",), _MISSED),
        "fixed": Experiment("fixed", {}, ("synccheck", "racecheck")),
        "warp barrier": Experiment("warp_barrier", {}, ("synccheck", "racecheck")),
        "one tile": Experiment("shipped", {"tiles": 1, **_MANY}),
        **{f"{variant}, repeated": Experiment(variant, _MANY) for variant in STAGES},
    },
    fixes=("fixed", "warp_barrier"),
)
