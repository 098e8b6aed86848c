from pathlib import Path

from casebook.book.case import Case, Experiment, Lead, Variant

LEGAL = 7  # a row of the table, and no request's
# By name: the milliseconds of work that are waiting in the forward stream.
BACKLOGS = {"idle": 0, "busy": 10}

_REPOSITORY = "https://github.com/sgl-project/sglang"
_TOOLS = ("memcheck", "racecheck", "initcheck", "synccheck")
_UNSEEN = {"stream-race": "no tool compares one launch with another, and CUDA saw no free"}
_POOL = "The C++ program frees the indices with a call to CUDA, so the checker sees the free."

CASE = Case(
    folder=Path(__file__).parent,
    title="SGLang: memory freed before it is read",
    summary="Some indices are freed before a queued kernel has read them, so their memory is given "
    "to other numbers and a server for language models stops.",
    difficulty="moderate",
    project="SGLang",
    function="FutureMap.resolve_future",
    file="python/sglang/srt/managers/overlap_utils.py",
    kinds=("stream-race", "use-after-free"),
    affected="We read the unprotected lookup in 0.5.3.post2, where it first appears, and in "
    "0.5.8.post1, which the chapter's links show. We did not run the server, and saw only "
    "excerpts of the report and the pull requests.",
    status="Fixed in February 2026. The fix is in 0.5.9.",
    how_to_tell="With `SGLANG_ENABLE_SPEC_V2=1`, a busy server now and then stops on “index out "
    "of bounds”.",
    workaround="Update SGLang, or in 0.5.8 leave `SGLANG_ENABLE_SPEC_V2` unset.",
    links={
        "report": f"{_REPOSITORY}/issues/18744",
        "first attempt": f"{_REPOSITORY}/pull/18803",
        "fix": f"{_REPOSITORY}/pull/18958",
        "the lookup": f"{_REPOSITORY}/blob/3dbfac1f6f2aeb0f967ad652251a1c41684ed061"
        "/python/sglang/srt/managers/overlap_utils.py#L120-L125",
    },
    leads=(
        Lead(
            "device-side assert",
            "The indices were right when they were made, and `CUDA_LAUNCH_BLOCKING=1` cures it: "
            "a tensor was freed while another stream had yet to read it.",
            "a long sleep in the reading stream, or memcheck with "
            "`--track-stream-ordered-races all` and PyTorch's `backend:cudaMallocAsync`",
        ),
        Lead(
            "differs from run to run",
            "It goes wrong only under load, and a tensor is made on one stream and used on "
            "another with no `record_stream`.",
            "a long sleep in the reading stream, or `casebook check`",
        ),
    ),
    checklist=(
        "If memory is allocated on one stream and used on another, what keeps it from being "
        "reused until that work is done?",
        "Does any test hold one stream back while the host and the other streams run ahead?",
    ),
    menu={
        "shipped": Variant(
            "As shipped",
            "The checker runs launches in the order in which they were made, so its numbers are "
            "right where a GPU's are wrong. It reports that CUDA does not promise that order.",
        ),
        "fixed": Variant("With the fix, record_stream"),
        "waiting": Variant("With a wait before the free"),
    },
    fixes=("fixed", "waiting"),
    experiments={
        "too large": Experiment(
            "shipped",
            {"value": 1000},
            cpp_differs=f"{_POOL} Its kernel also has a real `assert`, where numba's writes -1.",
        ),
        "legal": Experiment("shipped", {"value": LEGAL}, _TOOLS, _UNSEEN, cpp_differs=_POOL),
        "fixed": Experiment("fixed", {"value": 1000}),
        "waiting": Experiment("waiting", {"value": 1000}),
        **{
            f"{variant}, {load}": Experiment(
                variant,
                {"value": LEGAL, "backlog": backlog, "repeats": 100},
                cpp_differs=_POOL if variant == "shipped" else "",
            )
            for variant in ("shipped", "fixed", "waiting")
            for load, backlog in BACKLOGS.items()
        },
    },
)
