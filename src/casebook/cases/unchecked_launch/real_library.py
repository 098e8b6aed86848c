"""The chapter's account of the recorded calls that follow a refused launch."""

from casebook.book.draw import tables
from casebook.book.draw.scene import Tag
from casebook.hardware.upstream.study import Results
from casebook.report.markup import Html

_SUCCESS = "cudaSuccess"
# Each call's label, and what the chapter says of it: what it reports, and whether it clears it.
_CALLS = {
    "cudaDeviceSynchronize": ("`cudaDeviceSynchronize`", "success", False),
    "cudaStreamSynchronize": ("`cudaStreamSynchronize`", "success", False),
    "cudaMemcpy": ("`cudaMemcpy`", "success", False),
    "cudaPeekAtLastError": ("`cudaPeekAtLastError`", "the refusal", False),
    "cudaGetLastError": ("`cudaGetLastError`", "the refusal", True),
    "a good launch": ("A good launch, and then `cudaGetLastError`", "the refusal", True),
    "thrust::fill": ("`thrust::fill`", "cudaErrorInvalidDevice", True),
}


def next_calls(results: Results) -> Html:
    rows = []
    for call, (label, reports, clears) in _CALLS.items():
        for blocking in (False, True):
            run = results.one("calls", call=call, blocking=blocking)
            assert run["alone"] == _SUCCESS != run["refusal"]
            words = {_SUCCESS: "success", run["refusal"]: "the refusal"}
            assert words.get(run["says"], run["says"]) == reports
            assert run["leaves"] == (_SUCCESS if clears else run["refusal"])
        role = {"success": "data", "the refusal": "fault"}.get(reports, "wrong")
        rows.append([label, Tag(reports, role), "cleared" if clears else "kept"])
    return tables.table(
        ["The next call", "It reports", "The note is"],
        rows,
        caption=f"The refusal itself is `{run['refusal']}`. With no refusal before it, each of "
        "these calls succeeds. Setting `CUDA_LAUNCH_BLOCKING=1` changes no row. The command "
        "`casebook record --upstream --all unchecked_launch` repeats these runs.",
        where=results.where,
    )
