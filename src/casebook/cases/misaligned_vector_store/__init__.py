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
    summary="A kernel that stores four floats at a time crashes at some row lengths, although they "
    "divide evenly by four.",
    difficulty="easy",
    project="FlashInfer",
    function="FusedAddRMSNormKernel",
    file=_FILE,
    kinds=("misaligned",),
    affected="Going by its history, the main branch from 9 to 25 November 2024 (UTC), and no "
    "tagged release. We did not build it.",
    status="A first fix came in November 2024, and a second completed it in December, before the "
    "release of 0.2.0.",
    how_to_tell="`fused_add_rmsnorm` stops with `misaligned address` at a hidden size of 3,584.",
    workaround="Update FlashInfer. The report's own way round, moving one item at a time, works "
    "but gives up the wide stores.",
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
            "It fails only at some sizes, because vectors are stored after a header whose length "
            "varies.",
            "`casebook check`, or memcheck, at a size that fails",
        ),
    ),
    checklist=(
        "Where one buffer is cut into several, does each part start at a multiple of its widest "
        "access, for every launch size? Does the allocation include the padding?",
    ),
    menu={
        "shipped": Variant(
            "As shipped",
            "The checker carries on after a misaligned store, so the items come out right. A GPU "
            "stops there.",
        ),
        "fixed": Variant("With the whole fix"),
        "first_fix": Variant(
            "With the first fix: the row moved, and no more memory",
            "In C++ the last store goes out of bounds. numba cuts the slice short instead, so "
            "every thread ends early, and the checker finds that the output was never written.",
        ),
    },
    experiments={
        "report": Experiment("shipped", {}, ("memcheck",)),
        "tested": Experiment("shipped", {"hidden": 500}, ("memcheck",)),
        "fixed": Experiment("fixed", {}, ("memcheck",)),
        "first fix": Experiment("first_fix", {}, ("memcheck",), _UNSEEN, cpp_differs=_CLIPPED),
    },
)
