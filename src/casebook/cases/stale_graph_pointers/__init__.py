from pathlib import Path

from casebook.book.case import Case, Experiment, Lead, Variant

FORMATS = ((8, 16), (16, 8), (16, 16), (8, 8))  # the bits of a key's numbers, and of a value's

_LLAMA = "https://github.com/ggml-org/llama.cpp"
_GGML = "https://github.com/ggml-org/ggml"
_BEFORE = f"{_GGML}/blob/2a791109462855f1c793219b4301706d6039c552/src/ggml-cuda.cu"
_TOOLS = ("memcheck", "racecheck", "initcheck", "synccheck")

CASE = Case(
    folder=Path(__file__).parent,
    title="llama.cpp: a CUDA graph replays stale pointers",
    summary="A language model replays the same recorded launches for every word, and some of them "
    "go on writing to the place that was meant for the first.",
    difficulty="moderate",
    project="llama.cpp",
    function="ggml_backend_cuda_graph_compute",
    file="ggml-cuda.cu",
    kinds=(),
    only_models="numba.cuda has no calls for CUDA graphs, so this program keeps a Python list of "
    "launches, and patches and replays that. It makes the same mistake, but it does not show what "
    "CUDA does.",
    affected="The source had the fault from 8 to 27 May 2024, by our reading. It used graphs only "
    "on Ampere cards and later ones. We ran the copy of it in `llama-cpp-python` 0.2.76.",
    status="Fixed on 27 May 2024. The code that was fixed was replaced in April 2025.",
    how_to_tell="With `-ctk q8_0`, results are wrong when the model takes one token at a time, "
    "and right with `GGML_CUDA_DISABLE_GRAPHS=1`.",
    workaround="Update, or set `GGML_CUDA_DISABLE_GRAPHS=1`, or leave out `-ctk`.",
    links={
        "report": f"{_LLAMA}/issues/7492",
        "pull request": f"{_LLAMA}/pull/7565",
        "the faulty lines": f"{_BEFORE}#L2588-L2595",
        "the fix": f"{_GGML}/commit/e31cd3a07647ecf75a8ffb8cb78b17c51ce37d2a",
    },
    leads=(
        Lead(
            "silently wrong",
            "A CUDA graph is right on the step that captures it, and wrong on the replays: an "
            "argument has changed, and the graph still has the old one.",
            "comparing two steps or more, with the graph and without it; no tool reports it",
        ),
    ),
    checklist=(
        "If launches are captured in a CUDA graph, which of their arguments differ from one "
        "replay to the next, and is every one of those updated?",
        "Does any test replay the graph with new inputs, and compare it with plain launches?",
    ),
    menu={
        "shipped": Variant(
            "As shipped",
            "Every access is legal, so the checker finds no fault. Look at what is printed.",
        ),
        "unpatched": Variant(
            "With no patching at all",
            "Every token writes to the first slots. That is legal, so the checker finds no fault.",
        ),
        "fixed": Variant("With the fix"),
        "indirect": Variant("With the position read from memory"),
    },
    fixes=("fixed", "indirect"),
    experiments={
        "report": Experiment("shipped", {}, _TOOLS),
        "no graph": Experiment("shipped", {"no_graph": True}),
        "one format": Experiment("shipped", {"key_bits": 16}),
        "one token": Experiment("shipped", {"tokens": 1}),
        "fixed": Experiment("fixed", {}, ("memcheck",)),
        "indirect": Experiment("indirect"),
    },
)
