from pathlib import Path

from casebook.book.case import Case, Experiment, Lead, Variant

# Each variant's name on the page.
STAGES = {
    "before": "none",
    "shipped": "in the if",
    "paired": "in the if and the else",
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
    summary="A barrier that was added to cure a race puts some threads a step behind the rest, "
    "and it takes two more fixes to put that right.",
    difficulty="hard",
    project="llama.cpp",
    function="flash_attn_ext_f16_process_tile",
    file="fattn-mma-f16.cuh",
    kinds=("divergent-barrier",),
    affected="The code gave wrong results from 10 to 12 May 2025, and broke CUDA's rule for "
    "barriers until 2026. We read this in its history, and did not build it.",
    status="The wrong results were fixed on 12 May 2025. The barrier was fixed by a pull request "
    "that was opened on 28 August 2026, and has since been merged.",
    how_to_tell="With flash attention on, long output turns to garbage. NVIDIA's synccheck tool "
    "reports “Divergent thread(s) in block”.",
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
        "shipped": Variant("As shipped, with the first fix", order=OTHERS_FIRST),
        "before": Variant(
            "Before the first fix",
            "The result is right in this order of threads, but the checker reports the race that "
            "the first fix was meant to cure.",
        ),
        "paired": Variant(
            "With the second fix",
            "The result is right, but the warps still wait at two different barriers.",
        ),
        "fixed": Variant("With the third fix"),
        "warp_barrier": Variant("With a barrier for one warp only"),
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
