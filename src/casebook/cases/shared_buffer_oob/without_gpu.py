"""The recorded runs of LightGBM on the checker: this bug, and what else they find."""

from collections.abc import Iterable
from typing import Any

from casebook.book.draw import libraries
from casebook.book.draw.scene import Tag
from casebook.cases.shared_buffer_oob.on_checker import TRAININGS
from casebook.cases.shared_buffer_oob.real_library import HEADER
from casebook.hardware.upstream.study import Results
from casebook.report.markup import Html, paragraph

SOURCES = "https://github.com/lightgbm-org/LightGBM/blob/8f7036f03627054d5a54a6f965b13f4b9ff2cb63"
# What the checker finds in any training, by kind and line. The chapter on the grid judges these.
IN_ANY_TRAINING = {
    ("race", HEADER, 131),
    ("race", "cuda_best_split_finder.cu", 154),
    ("stream-race", "upstream_training.py", 0),
    ("uninitialized", "cuda_split_info.hpp", 64),
    ("race", "cuda_tree.cu", 87),
    ("uninitialized", "cuda_tree.cu", 115),
    ("uninitialized", "cuda_tree.cu", 116),
}

_GPU_BUILDS = {"shipped": "shipped", "fixed": "mended, D and E"}
_NAMES = {"quantile": "Quantile", "regression_l1": "L1"}


def places(runs: Iterable[dict[str, Any]]) -> set[tuple[str, str, int]]:
    """A finding in a call of CUDA's is on a line of our driver, which is of no interest."""
    return {
        (one["kind"], one["file"], 0 if one["file"].endswith(".py") else one["line"])
        for run in runs
        for one in libraries.findings(run)
    }


def raced(on_gpu: Results) -> set[int]:
    """The header's lines that racecheck names in the runs of `further.py`."""
    report = on_gpu.one("parts")["racecheck"]
    assert report["status"] == "ran"
    return {line for one in report["findings"] if one["file"] == HEADER for line in one["lines"]}


def compare(checked: Results, on_gpu: Results) -> Html:
    rows, finished = [], 0
    for settings in TRAININGS:
        for build, theirs in _GPU_BUILDS.items():
            ours = checked.one("training", build=build, **settings)
            gpu = on_gpu.one("training", build=theirs, **settings)
            assert not ours["checker"]["unchecked"]
            if gpu["ending"] == "finished":
                assert ours["leaves"] == gpu["leaves"]
                finished += 1
            found = libraries.findings(ours, "out-of-bounds")
            is_faulty = build == "shipped" and bool(settings["weighted"])
            assert [(one["file"], one["line"]) for one in found] == [(HEADER, 501)] * is_faulty
            if settings["weighted"]:
                tags = [libraries.out_of_bounds(f) for f in (found, gpu["memcheck"]["findings"])]
                assert tags[0] == tags[1]
                rows.append([f"{_NAMES[ours['objective']]}, {build}", *tags])
    return libraries.table(
        ["Training", "Checker", "memcheck"],
        rows,
        f"The line of `{HEADER}` that reads out of bounds, in a training on 100 weighted rows. "
        "The fixed build has the merged fix, and those of the next chapter.",
        checked,
        on_gpu,
    ) + paragraph(
        "The checker names the line that memcheck does, and it finds no such read once the bug is "
        "fixed, or when the rows have no weights. It also computes what the GPU computed. Counting "
        f"the two without weights, {finished} of these trainings finished on the GPU, and in each "
        "of them the checker gives every leaf the same value, to the last digit. That includes "
        "the wrong values of the shipped L1 model."
    )


def percentiles(checked: Results, on_gpu: Results) -> Html:
    """`on_gpu` is from `further.py`."""
    shipped, fixed = (
        places(checked.rows("training", build=build)) - IN_ANY_TRAINING for build in _GPU_BUILDS
    )
    mended = {("race", HEADER, 94), ("out-of-bounds", HEADER, 501), ("race", HEADER, 609)}
    races = {("race", HEADER, line) for line in (527, 542, 548, 613)}
    unwritten = {("uninitialized", "cuda_algorithms.cu", line) for line in (220, 224)}
    assert shipped - races - unwritten == mended and fixed == races | unwritten
    assert races < shipped and shipped & unwritten
    parts = on_gpu.one("parts")
    right, wrong = parts["initial score"], parts["initial score, in dirty memory"]
    assert abs(right - 49.5) <= 0.5 < abs(wrong - 49.5) and {542, 613} <= raced(on_gpu)
    rows = [
        ["`uninitialized`, in the blocks' totals", Tag("a wrong initial score", "fault")],
        ["`race` on `pos`, lines 542 and 613", Tag("racecheck names both", "fault")],
        ["`race` on the result, lines 527 and 548", Tag("no tool for it", "unwritten")],
    ]
    return (
        paragraph(
            f"As shipped, the checker reports fault C, as a race on line 94 of `{HEADER}`. In the "
            "quantile training it also reports one on line 609: the wrong sums cross the threshold "
            "more than once, so several threads write their row to `pos`. Both go with the fixes. "
            "Three other findings in this code stay."
        )
        + libraries.table(
            ["The checker finds", "On the GPU"],
            rows,
            "On the GPU we called LightGBM's own functions from a small program.",
            checked,
            on_gpu,
        )
        + paragraph(
            "The first can change a model. Each block stores its total one slot on, at "
            f"[line 208 of `cuda_algorithms.cu`]({SOURCES}/src/cuda/cuda_algorithms.cu#L208), so "
            "slot 0 should hold a zero, but nothing puts one there. The slot is then added to the "
            "first block's sums. In a new process it happened to hold zero, and the median of the "
            f"labels 0 to 99 came out as {right:g}. When our program had first filled some memory "
            f"and freed it, as earlier work would, the median came out as {wrong:.1f}."
        )
        + paragraph(
            "The other two are true races that do no harm. Every thread runs "
            f"[`pos = min(pos, len - 1)`]({SOURCES}/include/LightGBM/cuda/{HEADER}#L613) on one "
            "shared variable, which gives the same value whoever goes first. Every thread then "
            "stores the same result, which the checker only warns of. That store is to global "
            "memory, and racecheck looks at shared memory alone."
        )
    )
