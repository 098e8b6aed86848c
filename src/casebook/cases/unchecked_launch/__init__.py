from pathlib import Path

from casebook.book.case import Case, Experiment, Lead, Variant

MOST = 65_535  # blocks along y
EDGES = (MOST, MOST + 1)

_CUDF = "https://github.com/rapidsai/cudf"
_FILE = "cpp/src/io/orc/stripe_enc.cu"
_FIX = "489c5b62dda0069bcd06daa94231c418d23bb40e"
_BEFORE = "7e88745fa15e2ca33de63caa03318f79143078ee"

CASE = Case(
    folder=Path(__file__).parent,
    title="cuDF: a refused launch goes unnoticed",
    summary=(
        "A very long table is saved as garbage with no error, because CUDA refuses to start the "
        "kernel that encodes it, and the writer never asks."
    ),
    difficulty="easy",
    project="cuDF",
    function="EncodeOrcColumnData",
    file=_FILE,
    kinds=("invalid-launch",),
    only_models=(
        "numba raises an exception when a launch is refused, so it cannot miss one by accident. "
        "This program has the same grid, but discards that exception on purpose."
    ),
    model_kinds=("invalid-launch",),
    affected="Reported in March 2024, and still in the source of 24.12. We did not run cuDF.",
    status="The grid was fixed in 25.02, and the launch has been checked since 26.08.",
    how_to_tell=(
        "You write an ORC file of more than 65,535 row groups in one call. By default that is "
        "more than 655,350,000 rows."
    ),
    workaround="Update, or write the table as several smaller files.",
    links={
        "report": f"{_CUDF}/issues/15379",
        "pull request": f"{_CUDF}/pull/17709",
        "the faulty lines": f"{_CUDF}/blob/{_BEFORE}/{_FILE}#L1313-L1316",
        "the fix": f"{_CUDF}/commit/{_FIX}",
    },
    leads=(
        Lead(
            "silently wrong",
            "Above some size, the output is zeros or old data, and every call reports success. "
            "The launch was refused, and `cudaDeviceSynchronize` does not say so.",
            "`cudaGetLastError` after the launch; memcheck; `casebook check`",
        ),
        Lead(
            "invalid configuration",
            "The error begins at a size of 65,536, or is reported after a launch that is fine. "
            "An earlier grid was too long in y or z, and nothing checked that launch.",
            "`cudaGetLastError` after every launch; memcheck; `casebook check`",
        ),
    ),
    checklist=(
        "Is every launch followed by `cudaGetLastError()`, and not only by a synchronisation?",
        "Can the input make a grid longer than 65,535 in y or z?",
    ),
    menu={
        "shipped": Variant("As shipped"),
        "fixed": Variant("With a flat grid, and the error kept"),
    },
    experiments={
        "report": Experiment("shipped", {"groups": MOST + 1}, ("memcheck",)),
        "last that fits": Experiment("shipped", {"groups": MOST}),
        "fixed": Experiment("fixed", {"groups": MOST + 1}, ("memcheck",)),
        "fixed, two columns": Experiment("fixed", {"groups": MOST + 2, "columns": 2}),
    },
)
