"""What the checker finds in every training of LightGBM, and what a GPU showed of each."""

from casebook.book.draw import libraries, tables
from casebook.book.draw.scene import Tag
from casebook.cases.non_monotonic_grid.further import DELAY_MS, REPEATS, ROWS, SWITCHES, ZEROS_BELOW
from casebook.cases.shared_buffer_oob.without_gpu import IN_ANY_TRAINING, SOURCES, places, raced
from casebook.hardware.upstream.study import Results
from casebook.report.markup import Html, caption_html, paragraph

_LEARNER = f"{SOURCES}/src/treelearner/cuda"
_ROUNDING = 1e-7


def overview(checked: Results, parts: Results, trainings: Results) -> Html:
    """`parts` is from the other LightGBM case's `further.py`."""
    for run in checked.tables["training"]:
        others = {one for one in places([run]) if one[1] != "cuda_data_partition.cu"}
        assert others == IN_ANY_TRAINING
        (race,) = libraries.findings(run, "stream-race")
        assert all(name in race["message"] for name in ("FixHistogram", "FindBestSplitsForLeaf"))
    no_tool = Tag("no tool for it", "unwritten")
    rows = [
        ["`stream-race` on a histogram", Tag("a wrong model, if delayed", "fault")],
        ["`race` in a reduction", Tag("racecheck names it", "fault")],
        ["`uninitialized` depth", Tag("a wrong depth", "fault")],
        ["`uninitialized` field of a struct", Tag("initcheck names it", "fault")],
        ["`race` on a leaf's parent", no_tool],
        ["`race` on a flag, a warning", no_tool],
    ]
    return libraries.table(
        ["The checker finds", "On the GPU"],
        rows,
        "On the GPU we called LightGBM's own functions from a small program, and ran whole "
        "trainings. compute-sanitizer has no tool for races in global memory.",
        checked,
        parts,
    ) + Html(caption_html("The whole trainings are from", trainings.where))


def stream_race(trainings: Results) -> Html:
    runs = [
        [trainings.one("timing", zeros_below=zeros, switches=on) for zeros in ZEROS_BELOW]
        for on in SWITCHES
    ]
    wrong = [[sum(gap > _ROUNDING for gap in one["gaps_from_cpu"]) for one in row] for row in runs]
    assert wrong == [[0, 0], [0, REPEATS], [0, 0]]
    without_zeros, with_zeros = runs[1]
    assert without_zeros["share_of_zeros"] == 0
    labels = ("No delay", "The delay", "The delay, and a wait")
    table = tables.table(
        ["Timing", "No zeros", f"{with_zeros['share_of_zeros']:.0%} zeros"],
        [
            [label, *(Tag(f"{count} wrong", "fault" if count else "right") for count in counts)]
            for label, counts in zip(labels, wrong, strict=True)
        ],
        caption=f"Of {REPEATS} trainings on {ROWS} rows, those whose predictions differ from the "
        "CPU's by more than rounding.",
        where=trainings.where,
    )
    before = (
        "**The race between streams** can change a tree. To choose a split, LightGBM adds up "
        "the rows' gradients in a *histogram*, with a bin for each range of a feature's values. "
        "It leaves out one bin, usually that of the value 0, and "
        f"[`FixHistogramKernel`]({_LEARNER}/cuda_histogram_constructor.cu#L885) then works that "
        "bin out from the others. "
        f"[`FindBestSplitsForLeafKernel`]({_LEARNER}/cuda_best_split_finder.cu#L1795-L1796) reads "
        "the histogram in another stream, and nothing makes it wait. It is the kind of bug that "
        "[the chapter on streams](wrong_stream.ipynb) explains.",
        f"We trained small models {REPEATS * len(ZEROS_BELOW)} times on a GPU, and all were right. "
        f"So we edited LightGBM to hold back the first kernel's stream for {DELAY_MS} ms, which "
        "would change no result of a correct program. Then we also made the host wait for that "
        "stream before the second launch.",
    )
    after = (
        "With the delay, every model of the data with zeros was wrong: a prediction was off by "
        f"{min(with_zeros['gaps_from_cpu']):.1f}, where the CPU's largest is "
        f"{with_zeros['largest_prediction']:.1f}. The wait mended them all. Data with no zeros "
        "hides the race, since the late bin is empty anyway. The summary of "
        "[an open pull request](https://github.com/lightgbm-org/LightGBM/pull/7439) reports a "
        "missing wait between streams, which made results depend on timing when the GPU was busy. "
        "It may be this one."
    )
    return paragraph(before[0]) + paragraph(before[1]) + table + paragraph(after)


def reduction_and_depth(on_gpu: Results) -> Html:
    parts = on_gpu.one("parts")
    depth = parts["depth, in dirty memory"]
    assert {131, 136} <= raced(on_gpu) and parts["histogram"] == 37
    assert parts["depth"] == 1 != depth
    return paragraph(
        "**The reduction** is in `FixHistogramKernel`, which "
        f"[sums twice]({_LEARNER}/cuda_histogram_constructor.cu#L762-L763) through one shared "
        "buffer, with no barrier between. One warp may store its second sum before warp 0 has "
        "read the first, as in [the chapter on a reused buffer](reused_reduction_buffer.ipynb). "
        "racecheck names the same two lines, 131 and 136 of `cuda_algorithms.hpp`, though the "
        "answer was right in our run. "
        "[An open pull request](https://github.com/lightgbm-org/LightGBM/pull/7401) adds the "
        "barrier."
    ) + paragraph(
        "**The depth** of a new leaf is "
        f"[its parent's plus one]({SOURCES}/src/io/cuda/cuda_tree.cu#L115-L116), but nothing sets "
        "the root's to zero. In a new process, a leaf's depth after one split was 1. When our "
        f"program had first filled some memory and freed it, the depth was {depth:,.0f}."
    )


def harmless(checked: Results, trainings: Results) -> Html:
    run = checked.one("training", build="shipped", rows=ROWS, bagging=1.0)
    ours = {(f["file"], f["line"]): f["count"] for f in libraries.findings(run, "uninitialized")}
    found = trainings.one("initcheck")["initcheck"]["findings"]
    theirs = {(one["file"], one["line"]): one["count"] for one in found if one["line"]}
    assert theirs.pop(("cuda_split_info.hpp", 66)) and theirs == ours
    (to_host,) = (one for one in found if not one["line"])
    assert "cudaMemcpy source" in to_host["message"]
    header = f"{SOURCES}/include/LightGBM/cuda/cuda_split_info.hpp"
    texts = (
        "**The last three** are true, and do no harm. A copy of a struct "
        f"[reads a field]({header}#L64) that nothing "
        "sets and nothing else uses. Every thread of a kernel "
        f"[reads a leaf's parent]({SOURCES}/src/io/cuda/cuda_tree.cu#L75) while thread 0 changes "
        "it, but only thread 0 uses what it read. And every thread of a block "
        f"[clears one flag]({_LEARNER}/cuda_best_split_finder.cu#L154).",
        f"In a training on {ROWS} rows on the {trainings.where.device}, initcheck counts "
        f"{theirs['cuda_split_info.hpp', 64]} reads of that field, and "
        f"{theirs['cuda_tree.cu', 115]} on each of the depth's two lines, exactly as the checker "
        f"does. It also names [line 66]({header}#L66) of the same copy, which reads a second unset "
        "field, `inner_feature_index`. That is harmless too, since "
        f"[the next statement]({_LEARNER}/cuda_best_split_finder.cu#L1990-L1992) sets that field "
        "in the copy.",
        "The two tools differ there because initcheck reports the read itself, while the checker "
        "[waits for a use](cpp.md#unwritten-bytes). nvcc copies the second field and its set "
        "neighbour with one 8-byte load and one store, which the checker takes for the copy of a "
        "struct. The first field is loaded and stored by itself, which counts as a use. initcheck "
        f"also counts {to_host['count']} copies to the host that include unwritten bytes, and the "
        "checker warns of none of them.",
    )
    return paragraph(texts[0]) + paragraph(texts[1]) + paragraph(texts[2])
