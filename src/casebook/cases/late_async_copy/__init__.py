from pathlib import Path

from casebook.book.case import Case, Experiment, Lead, Variant

_CUTLASS = "https://github.com/NVIDIA/cutlass"
_FILE = "include/cutlass/gemm/collective/sm80_mma_multistage.hpp"
_BEFORE = "bbe579a9e3beb6ea6626d9227ec32d0dae119a49"
_FIX = "629f4653c3ea3db3264030382956fabe715f3436"
_RACECHECK = ("racecheck",)
_MANY = {"blocks": 16384, "repeats": 20}

ENDINGS = {
    "shipped": "As shipped",
    "barrier_only": "With a barrier only",
    "wait_only": "With a wait only",
    "fixed": "With a wait and a barrier",
}

CASE = Case(
    folder=Path(__file__).parent,
    title="CUTLASS: a `cp.async` copy lands on the answer",
    summary=(
        "A matrix product gives random results, because its loop ends while a copy that nobody "
        "needs is still on its way to the shared memory where the answer is put."
    ),
    difficulty="hard",
    project="CUTLASS",
    function="CollectiveMma",
    file=_FILE,
    kinds=("race",),
    only_models=(
        "numba.cuda has no asynchronous copy, so this program only models the fault. It makes each "
        "copy with an ordinary store, at a moment that you choose."
    ),
    affected="3.0.0 to 3.4.1, going by their source. We ran 3.4.1 and 3.5.0.",
    status="Fixed on 19 March 2024, for 3.5.0.",
    how_to_tell=(
        "You pair `MainloopSm80CpAsync`, or its unpredicated form, with an epilogue that uses "
        "shared memory, and results change from run to run."
    ),
    workaround="Update, or end the loop with `cp_async_wait<0>()` and `__syncthreads()`.",
    links={
        "report": f"{_CUTLASS}/issues/1326",
        "the faulty lines": f"{_CUTLASS}/blob/{_BEFORE}/{_FILE}#L289-L335",
        "the fix": f"{_CUTLASS}/blob/{_FIX}/{_FILE}#L338-L339",
    },
    leads=(
        Lead(
            "differs from run to run",
            "The kernel loads its tiles with `cp.async`, and then uses the same shared memory for "
            "something else. One more barrier does not help, because a copy is still in flight.",
            "racecheck; `casebook check`",
        ),
    ),
    checklist=(
        "Before shared memory is put to a new use, has every asynchronous copy to it been waited "
        "for, with a barrier after the wait?",
    ),
    menu={name: Variant(label) for name, label in ENDINGS.items()},
    experiments={
        **{name: Experiment(name, {}, _RACECHECK) for name in ENDINGS},
        **{f"{name}, many": Experiment(name, _MANY, numba=False) for name in ENDINGS},
        "6 tiles": Experiment("shipped", {**_MANY, "tiles": 6}, numba=False),
        "pinned": Experiment("shipped", {**_MANY, "pinned": True}, numba=False),
    },
)
