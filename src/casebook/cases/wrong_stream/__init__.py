from pathlib import Path
from typing import Any

from casebook.book.case import Case, Experiment, Lead, Variant

# How the caller works, by name: the reproducer's parameters.
CALLERS: dict[str, dict[str, Any]] = {
    "default stream, busy": {"stream": "default", "backlog": 5},
    "blocking, busy": {"stream": "blocking", "backlog": 5},
    "non-blocking, idle": {},
    "non-blocking, busy": {"backlog": 5},
    "CUDA graph": {"graph": True},
}

_REPOSITORY = "https://github.com/bitsandbytes-foundation/bitsandbytes"
_TOOLS = ("memcheck", "racecheck", "initcheck", "synccheck")
_ACROSS = dict.fromkeys(("FAULT", "CALLER"), "no tool compares one launch with another")
_TIMING = "Which launch comes first depends on timing, and C++ launches sooner than Python."

CASE = Case(
    folder=Path(__file__).parent,
    title="bitsandbytes: a launch on the wrong stream",
    summary="A library puts its kernel in a different queue from its caller's, so the kernels run "
    "out of order and a language model talks nonsense.",
    difficulty="moderate",
    project="bitsandbytes",
    function="dequantizeBlockwise",
    file="csrc/ops.cu",
    kinds=("stream-race",),
    affected="We read the faulty launch in 0.43.3. We did not run the library.",
    status="Fixed on 22 August 2024. The fix is in 0.44.0. It left the launches that quantise as "
    "they were.",
    how_to_tell="A 4-bit model is wrong under CUDA graphs, and right with them turned off.",
    workaround="Update bitsandbytes, or turn CUDA graphs off. In vLLM, pass `--enforce-eager`.",
    links={
        "vLLM's report": "https://github.com/vllm-project/vllm/issues/5569",
        "report": f"{_REPOSITORY}/issues/1308",
        "pull request": f"{_REPOSITORY}/pull/1330",
        "fix": f"{_REPOSITORY}/commit/a685654b208115bed25eb9d1a06272f822659b52",
        "the launch": f"{_REPOSITORY}/blob/6ae9859f2083fbe58b6bba9ec29772bf616cdcbf"
        "/csrc/ops.cu#L86",
    },
    leads=(
        Lead(
            "silently wrong",
            "It is right in eager mode and wrong under a CUDA graph: a launch names no stream.",
            "`casebook check`, with no graph and the caller on a non-blocking stream",
        ),
        Lead(
            "differs from run to run",
            "It goes wrong only when the caller has a stream of its own, and depends on timing.",
            "`casebook check`, with the caller on a non-blocking stream",
        ),
    ),
    checklist=(
        "Does every launch, copy and memset go to the caller's stream?",
        "Does any test call this on a non-blocking stream that has work waiting?",
    ),
    menu={
        "shipped": Variant(
            "As shipped",
            "The checker runs launches in the order in which they were made, so its numbers are "
            "right where a GPU's are wrong. It reports that CUDA does not promise that order.",
        ),
        "fixed": Variant("With the fix"),
    },
    experiments={
        "busy": Experiment("shipped", {"backlog": 5}, _TOOLS, _ACROSS, cpp_differs=_TIMING),
        "fixed": Experiment("fixed", {"backlog": 5}),
        **{
            f"{variant}, {caller}": Experiment(
                variant,
                {**parameters, "repeats": 100},
                cpp_differs=_TIMING if variant == "shipped" and "non-blocking" in caller else "",
            )
            for variant in ("shipped", "fixed")
            for caller, parameters in CALLERS.items()
        },
    },
)
