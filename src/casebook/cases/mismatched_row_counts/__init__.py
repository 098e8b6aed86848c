from pathlib import Path

from casebook.book.case import Case, Experiment, Lead, Variant

TOKENS = (1, 2, 3, 4)  # both sides of each edge of the fault

_PROJECT = "https://github.com/ikawrakow/ik_llama.cpp"
_SOURCE = f"{_PROJECT}/blob/2440eca3193322ff1cb68c336176781d8ff6b9bc/ggml/src/ggml-cuda/mmvq.cu"
_LAST = {"tokens": 2, "expert": 255}
_MEMCHECK = ("memcheck",)

CASE = Case(
    folder=Path(__file__).parent,
    title="ik_llama.cpp: host and kernel count rows differently",
    summary="A server dies on some prompts, at a call that did nothing wrong. The search takes "
    "fifteen days, and the fix is one line.",
    difficulty="moderate",
    project="ik_llama.cpp",
    function="mul_mat_vec_q",
    file="ggml/src/ggml-cuda/mmvq.cu",
    kinds=("out-of-bounds",),
    affected="The main branch from 7 May 2025 (`92ceda1`) until 23 May 2025, by our reading of "
    "its history.",
    status="Fixed on 23 May 2025, in `2994447`.",
    how_to_tell="`llama-server` stops on some prompts with “an illegal memory access was "
    "encountered”, usually in `ggml_backend_cuda_synchronize`. compute-sanitizer names "
    "`mul_mat_vec_q`.",
    workaround="Update. Changing the options or the number of GPUs can hide the crash, but leaves "
    "its cause.",
    links={
        "first report": f"{_PROJECT}/issues/398",
        "second report": f"{_PROJECT}/issues/425",
        "the kernel's count": f"{_SOURCE}#L78",
        "the host's count": f"{_SOURCE}#L186-L187",
        "fix": f"{_PROJECT}/commit/2994447021f3ec01a362963ece3f8bdacc8d1a74",
    },
    leads=(
        Lead(
            "illegal address",
            "A copy or a wait fails on some inputs, and settings that should not matter hide it. "
            "An earlier kernel was given too many blocks, and read past the end of its matrix.",
            "memcheck, if the read leaves its allocation; `casebook check`",
        ),
    ),
    checklist=(
        "Do the host and the kernel take a block's share of the work from one definition?",
        "Does the bounds check that guards a store also guard the loads that feed it?",
    ),
    menu={
        "shipped": Variant("As shipped"),
        "fixed": Variant("With the kernel counting as the host does"),
    },
    experiments={
        "last expert": Experiment("shipped", _LAST, _MEMCHECK),
        "middle expert": Experiment(
            "shipped",
            {**_LAST, "expert": 100},
            _MEMCHECK,
            {"out-of-bounds": "the reads land in the next expert, inside the same allocation"},
        ),
        "room to spare": Experiment("shipped", {**_LAST, "expert": 254, "experts": 255}, _MEMCHECK),
        "waiting": Experiment("shipped", {**_LAST, "wait": True}),
        "fixed": Experiment("fixed", _LAST, _MEMCHECK),
        **{
            f"{variant}, {tokens}": Experiment(variant, {**_LAST, "tokens": tokens}, cpp=False)
            for variant in ("shipped", "fixed")
            for tokens in TOKENS
        },
        "fixed, odd rows": Experiment(
            "fixed", {**_LAST, "tokens": 4, "rows": 63}, _MEMCHECK, cpp=False
        ),
    },
)
