"""The recorded runs of LightGBM on the checker, beside memcheck's."""

from casebook.book.draw import libraries
from casebook.cases.non_monotonic_grid.arithmetic import overflow
from casebook.cases.non_monotonic_grid.on_checker import TRAININGS
from casebook.hardware.upstream.study import Results
from casebook.report.markup import Html, paragraph

_PARTITION = "cuda_data_partition.cu"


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
