from pathlib import Path

from casebook.book.case import Case, Experiment, Lead, Variant

TESTED = (111, 500, 1024, 3072, 4096, 8192)  # upstream's hidden sizes, before the report

_REPOSITORY = "https://github.com/flashinfer-ai/flashinfer"
_FILE = "include/flashinfer/norm.cuh"
_CLIPPED = "numba cuts a slice short at the end of its array, where a C++ pointer runs on."
_UNSEEN = {"unwritten": "memcheck does not look for unwritten memory"}

CASE = Case(
    folder=Path(__file__).parent,
    title="FlashInfer: a misaligned vector store",
    summary="A row follows one float for each warp, so it is aligned only at lucky sizes.",
    difficulty="moderate",
    project="FlashInfer",
    function="FusedAddRMSNormKernel",
    file=_FILE,
    kinds=("misaligned",),
    affected="By its history, main from 9 to 25 November 2024 (UTC), and no tagged release. We "
    "did not build it.",
    status="Fixed in November 2024, and the fix completed in December, before 0.2.0.",
    how_to_tell="`fused_add_rmsnorm` stops with `misaligned address` at a hidden size of 3,584.",
    workaround="Update. The report's own, a vector width of 1, gives up the wide stores.",
    links={
        "report": f"{_REPOSITORY}/issues/634",
        "the faulty line": (
            f"{_REPOSITORY}/blob/ae501ed834f553149c53cfd22a1c848602e3e981/{_FILE}#L154"
        ),
        "the first fix": f"{_REPOSITORY}/commit/db9c48d9dec9baa77d15df74a72f21e744b900df",
        "the second": f"{_REPOSITORY}/commit/b577710246156696631ce43b8991695ec3f44bef",
    },
    leads=(
        Lead(
            "misaligned address",
            "Only at some sizes: a vector is stored after a header whose length varies.",
            "`casebook check`, or memcheck, at a size that fails",
        ),
    ),
    checklist=(
        "Where one buffer is cut into several, does each part start at a multiple of its widest "
        "access, for every launch size? Does the allocation include the padding?",
    ),
    menu={
        "shipped": Variant("As shipped"),
        "first_fix": Variant("first_fix"),
        "fixed": Variant("With the fix"),
    },
    experiments={
        "report": Experiment("shipped", {}, ("memcheck",)),
        "tested": Experiment("shipped", {"hidden": 500}, ("memcheck",)),
        "fixed": Experiment("fixed", {}, ("memcheck",)),
        "first fix": Experiment("first_fix", {}, ("memcheck",), _UNSEEN, cpp_differs=_CLIPPED),
    },
)
