import math
from pathlib import Path

from casebook.book.case import Case, Experiment, Lead, Variant

LEFTOVERS = {"0": 0.0, "60,000": 60_000.0, "infinity": math.inf, "NaN": math.nan}

_VLLM = "https://github.com/vllm-project/vllm"
_FORK = "https://github.com/neuralmagic/nm-vllm"  # where we read the history that it shares
_FILE = "csrc/attention/attention_kernels.cu"
_BEFORE = "8ce9c50d4034de3c557b520935fac1d6dac585a0"
_TOOLS = ("memcheck", "racecheck", "initcheck", "synccheck")
_FRESH = {"fresh": True, "length": 31}  # one slot of padding, since initcheck is slow to report

CASE = Case(
    folder=Path(__file__).parent,
    title="vLLM: zero times NaN, from a page's padding",
    summary=(
        "A language model stops on a NaN that no calculation made, because a kernel multiplies "
        "unused memory by zero instead of leaving it out."
    ),
    difficulty="moderate",
    project="vLLM",
    function="single_query_cached_kv_attention_kernel",
    file=_FILE,
    kinds=(),
    affected="We ran the kernel of vLLM 0.1.4. Going by the history, the fault dates from 0.1.0.",
    status=(
        "Fixed in September 2023, for 0.1.5. The fix's own loop ran one step too far, which was "
        "mended for 0.2.1."
    ),
    how_to_tell=(
        "Generation stops with ``probability tensor contains either `inf`, `nan` or element < 0``, "
        "and the first NaN comes out of `single_query_cached_kv_attention`."
    ),
    workaround="Update, or fill the cache with zeros when it is allocated.",
    links={
        "report": f"{_VLLM}/issues/641",
        "pull request": f"{_VLLM}/pull/936",
        "the faulty lines": f"{_FORK}/blob/{_BEFORE}/{_FILE}#L263-L264",
        "the fix": f"{_FORK}/commit/bf87484efac9812b5854266025f86bbb21894e4b",
        "the fix's fix": f"{_FORK}/commit/ebe4d1db3a42096cebcc2b2d289143bc0ef02d3d",
    },
    leads=(
        Lead(
            "NaN",
            "The inputs are finite, and the NaN goes away when their length fills a whole number "
            "of pages or tiles. The kernel multiplies the padding by zero, and the padding holds "
            "a NaN.",
            "filling the padding with NaN; initcheck or `casebook check`, if nothing wrote it",
        ),
    ),
    checklist=(
        "Is padding left out by a condition, and not by multiplying it by zero?",
        "Does a test fill the padding with NaN?",
    ),
    menu={
        "shipped": Variant("As shipped"),
        "first_fix": Variant(
            "With the fix as it was merged",
            "The NaN is gone, but the new loop runs one step past the end of `vector`.",
        ),
        "fixed": Variant("With the fix"),
    },
    experiments={
        "shipped": Experiment("shipped", {}, _TOOLS),
        "full page": Experiment("shipped", {"length": 32}),
        "fixed": Experiment("fixed", {}, ("memcheck",)),
        "fresh": Experiment("shipped", _FRESH, ("initcheck",), cpp=False),
        "fixed, fresh": Experiment("fixed", _FRESH, ("initcheck",), cpp=False),
        # initcheck reports every load, and in C++ the checker reports only those that are used.
        "fresh, in C++": Experiment("shipped", {"fresh": True}, numba=False),
        "fixed, fresh, in C++": Experiment("fixed", {"fresh": True}, numba=False),
        "first fix": Experiment(
            "first_fix",
            {},
            ("memcheck",),
            {"FAULT": "memcheck does not know where a thread's own array ends"},
            cpp_differs="nvcc removes the step past the end, so the C++ program never takes it.",
        ),
        **{
            f"{variant}, after {name}": Experiment(variant, {"leftover": leftover})
            for variant in ("shipped", "fixed")
            for name, leftover in LEFTOVERS.items()
        },
    },
)
