"""The recorded runs of LightGBM on the checker: this bug, and what else they find."""

from casebook.book.draw import libraries
from casebook.book.draw.scene import Tag
from casebook.cases.non_monotonic_grid.arithmetic import overflow
from casebook.cases.non_monotonic_grid.on_checker import TRAININGS
from casebook.cases.shared_buffer_oob.without_gpu import IN_ANY_TRAINING, SOURCES, places, raced
from casebook.hardware.upstream.study import Results
from casebook.report.markup import Html, paragraph

_PARTITION = "cuda_data_partition.cu"
_LEARNER = f"{SOURCES}/src/treelearner/cuda"


def compare(checked: Results, on_gpu: Results) -> Html:
    rows, gaps = [], []
    for settings in TRAININGS:
        size, is_bagged = int(settings["rows"]), settings["bagging"] < 1
        for build in ("shipped", "fixed"):
            ours, gpu = (
                each.one("training", build=build, **settings) for each in (checked, on_gpu)
            )
            assert not ours["checker"]["unchecked"] and ours["splits"] == gpu["splits"]
            assert abs(ours["gap_from_cpu"] - gpu["gap_from_cpu"]) < 1e-7
            found = libraries.findings(ours, "out-of-bounds")
            tags = [libraries.out_of_bounds(f) for f in (found, gpu["memcheck"]["findings"])]
            assert tags[0] == tags[1] and {one["file"] for one in found} <= {_PARTITION}
            predicted = sum(overflow(size, leaf) for tree in ours["splits"] for leaf in tree)
            writes = sum(one["count"] for one in found if one["line"] == 67)
            assert writes == predicted * (build == "shipped")
            gaps += [ours["gap_from_cpu"]] * (not is_bagged)
            rows.append([f"{size}{', bagged' * is_bagged}, {build}", *tags])
    run = checked.one("training", build="shipped", rows=200, bagging=1.0)
    first, *later = libraries.findings(run, "out-of-bounds")
    assert first["line"] == 67 and max(gaps) < 1e-7
    return libraries.table(
        ["Rows and build", "Checker", "memcheck"],
        rows,
        f"The first line of `{_PARTITION}` that goes out of bounds.",
        checked,
        on_gpu,
    ) + paragraph(
        "The two agree on every training. The checker's trees split the same leaves as the GPU's, "
        f"and without bagging they predict what the CPU does, to within {max(gaps):.8f}. The "
        "checker also sees more of the fault. Where memcheck stops at the first launch that "
        f"overflows, the checker goes on through all {run['checker']['launches']} launches of the "
        f"training on 200 rows. It counts {first['count']} writes past the end at line 67, just "
        f"as the launch rule predicts, and it names {len(later)} more lines that use the missing "
        "slots."
    )


def others(checked: Results, on_gpu: Results) -> Html:
    """`on_gpu` is from the other LightGBM case's `further.py`."""
    for run in checked.tables["training"]:
        assert {one for one in places([run]) if one[1] != _PARTITION} == IN_ANY_TRAINING
        (race,) = libraries.findings(run, "stream-race")
        assert all(name in race["message"] for name in ("FixHistogram", "FindBestSplitsForLeaf"))
    parts = on_gpu.one("parts")
    depth = parts["depth, in dirty memory"]
    assert {131, 136} <= raced(on_gpu) and parts["histogram"] == 37
    assert parts["depth"] == 1 != depth
    no_tool = Tag("no tool for it", "unwritten")
    rows = [
        ["`stream-race` on a histogram", no_tool],
        ["`race` in a reduction", Tag("racecheck names it", "fault")],
        ["`uninitialized` depth", Tag("a wrong depth", "fault")],
        ["`uninitialized` field of a struct", Tag("not tried", "unwritten")],
        ["`race` on a leaf's parent", no_tool],
        ["`race` on a flag, a warning", no_tool],
    ]
    table = libraries.table(
        ["The checker finds", "On the GPU"],
        rows,
        "On the GPU we called LightGBM's own functions from a small program. compute-sanitizer "
        "has no tool for races in global memory, whether in one kernel or between streams.",
        checked,
        on_gpu,
    )
    texts = (
        "**The race between streams** could change a tree. To choose a split, LightGBM adds up "
        "the rows' gradients in a *histogram*, with a bin for each range of a feature's values. "
        f"[`FixHistogramKernel`]({_LEARNER}/cuda_histogram_constructor.cu#L885) then works out "
        "the most frequent bin from the others. "
        f"[`FindBestSplitsForLeafKernel`]({_LEARNER}/cuda_best_split_finder.cu#L1795-L1796) reads "
        "the histogram in another stream, and nothing makes it wait. We confirmed that by reading "
        "the source, and have not seen a GPU take the wrong order: our recorded trainings split "
        "the same leaves as the checker's. It is the kind of bug that "
        "[the chapter on streams](wrong_stream.ipynb) explains. The summary of "
        "[an open pull request](https://github.com/lightgbm-org/LightGBM/pull/7439) reports a "
        "missing wait between streams, which made results depend on timing when the GPU was busy. "
        "It may be this one.",
        "**The reduction** is in `FixHistogramKernel`, which "
        f"[sums twice]({_LEARNER}/cuda_histogram_constructor.cu#L762-L763) through one shared "
        "buffer, with no barrier between. One warp may store its second sum before warp 0 has "
        "read the first, as in [the chapter on a reused buffer](reused_reduction_buffer.ipynb). "
        "racecheck names the same two lines, 131 and 136 of `cuda_algorithms.hpp`, though the "
        "answer was right in our run. "
        "[An open pull request](https://github.com/lightgbm-org/LightGBM/pull/7401) adds the "
        "barrier.",
        "**The depth** of a new leaf is "
        f"[its parent's plus one]({SOURCES}/src/io/cuda/cuda_tree.cu#L115-L116), but nothing sets "
        "the root's to zero. In a new process, a leaf's depth after one split was 1. When our "
        f"program had first filled some memory and freed it, the depth was {depth:,.0f}.",
        "**The last three** are true, and do no harm. A copy of a struct "
        f"[reads a field]({SOURCES}/include/LightGBM/cuda/cuda_split_info.hpp#L64) that nothing "
        "sets and nothing else uses. Every thread of a kernel "
        f"[reads a leaf's parent]({SOURCES}/src/io/cuda/cuda_tree.cu#L75) while thread 0 changes "
        "it, but only thread 0 uses what it read. And every thread of a block "
        f"[clears one flag]({_LEARNER}/cuda_best_split_finder.cu#L154).",
    )
    return sum(map(paragraph, texts), table)
