"""The chapter's account of the recorded runs of PyTorch, and of SGLang's FutureMap."""

from collections.abc import Mapping
from typing import Any

from casebook.book.draw import listings, tables
from casebook.book.draw.scene import Tag
from casebook.cases.freed_while_queued.upstream import STUDY, TRACKING
from casebook.hardware.upstream.study import Results
from casebook.report.markup import Html

_RIGHT = [101, 102, 103, 104]
_HIDING = ("CUDA_LAUNCH_BLOCKING=1", "PYTORCH_NO_CUDA_MEMORY_CACHING=1")


def listing() -> Html:
    driver = STUDY.folder / "upstream_gather.py"
    return listings.still_listing(driver.name, driver.read_text(encoding="utf-8"), "look_up")


def _trial(run: Mapping[str, Any], fix: str = "", busy: bool = True) -> dict[str, Any]:
    (trial,) = (one for one in run["trials"] if (one["fix"], one["busy"]) == (fix, busy))
    return dict(trial)


def _wrong(trial: Mapping[str, Any]) -> int:
    return sum(answer != _RIGHT for answer in trial["answers"])


def _count(wrong: int, tried: int) -> Tag:
    return tables.verdict(not wrong, f"{wrong} of {tried}")


def _wrong_runs(trial: Mapping[str, Any]) -> Tag:
    return _count(_wrong(trial), len(trial["answers"]))


def fixes(results: Results) -> Html:
    run = results.one("settings", setting="")
    trials = {
        "No fix": _trial(run),
        "No fix, no sleep": _trial(run, busy=False),
        "`record_stream`": _trial(run, "record_stream"),
        "`wait_stream`": _trial(run, "wait_stream"),
    }
    shipped, _, recorded, waiting = trials.values()
    assert _wrong(shipped) and not _wrong(recorded) and not _wrong(waiting)
    assert waiting["reused"] and not recorded["reused"]
    assert "-sizes[i] <= index && index < sizes[i]" in run["assertion"]
    return tables.table(
        ["Code", "Block reused", "Wrong"],
        [
            [label, f"{trial['reused']} of {len(trial['answers'])}", _wrong_runs(trial)]
            for label, trial in trials.items()
        ],
        caption=f"Calls of `look_up` in PyTorch {run['torch']}, with 7 in the next tensor. With "
        "1000 there and no fix, PyTorch prints the assertion that opens this chapter. Other "
        "programs were using the GPU. That may be what makes the gather late even with no sleep, "
        "but we did not try an idle GPU.",
        where=results.where,
    )


def settings(results: Results) -> Html:
    rows = []
    for run in results.rows("settings"):
        asserts = "device-side assert" in run["raised"]
        assert asserts or not run["raised"]
        assert asserts == bool(_wrong(_trial(run))) == (run["setting"] not in _HIDING)
        assert not _wrong(_trial(run, "record_stream")) and not _wrong(_trial(run, "wait_stream"))
        setting = run["setting"].removeprefix("PYTORCH_CUDA_ALLOC_CONF=")
        rows.append(
            [
                f"`{setting}`" if setting else "None",
                _wrong_runs(_trial(run)),
                Tag("assert", "fault") if asserts else Tag("no error", "right"),
            ]
        )
    return tables.table(
        ["Setting", "Wrong, with 7", "With 1000"],
        rows,
        caption="`look_up` with no fix, under settings of the environment. The last two are values "
        "of `PYTORCH_CUDA_ALLOC_CONF`. Both fixes were right under all of them.",
        where=results.where,
    )


def memcheck(results: Results) -> Html:
    own, cudas = runs = results.rows("memcheck")
    assert all(_wrong(_trial(run)) for run in runs)
    assert not own["errors"] and cudas["errors"] == cudas["uses after free"] > 0
    rows = [
        ["PyTorch's own", tables.verdict(False), Tag("nothing", "data")],
        ["`backend:cudaMallocAsync`", tables.verdict(False), Tag("use after free", "fault")],
    ]
    return tables.table(
        ["Allocator", "Tokens", "memcheck finds"],
        rows,
        caption=f"`look_up` under `compute-sanitizer {' '.join(TRACKING)}`.",
        where=results.where,
    )


def releases(results: Results) -> Html:
    before, after = runs = results.rows("releases")
    assert before["wrong"] and not after["wrong"]
    return tables.table(
        ["SGLang", "Wrong"],
        [[run["version"], _count(run["wrong"], run["tried"])] for run in runs],
        caption="Batches that got wrong tokens from each release's own `FutureMap`. The command "
        "`casebook record --upstream --all freed_while_queued` repeats all our runs of PyTorch.",
        where=results.where,
    )
