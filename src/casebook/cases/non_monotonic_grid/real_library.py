"""The chapter's account of the recorded runs of LightGBM."""

from casebook.book.draw import tables
from casebook.book.draw.scene import Tag
from casebook.cases.non_monotonic_grid import REAL_LEAVES
from casebook.cases.non_monotonic_grid.arithmetic import first_overflow, overflow
from casebook.hardware.upstream.study import Results
from casebook.report.markup import Html, paragraph


def compare(results: Results) -> Html:
    rows, gaps = [], {}
    for (size, bagging), leaf in REAL_LEAVES.items():
        runs = [
            results.one("training", build=build, rows=size, bagging=bagging)
            for build in ("shipped", "fixed")
        ]
        shipped, fixed = runs
        predicted = overflow(size, leaf)
        counts = [sum(found["count"] for found in run["memcheck"]["findings"]) for run in runs]
        assert first_overflow(size, shipped["splits"]) == (leaf if predicted else None)
        assert all(run["memcheck"]["status"] == "ran" for run in runs) and counts == [predicted, 0]
        assert all(found["line"] == 67 for found in shipped["memcheck"]["findings"])
        assert abs(shipped["gap_from_cpu"] - fixed["gap_from_cpu"]) < 1e-7
        gaps[size, bagging] = shipped["gap_from_cpu"]
        found, mended = (Tag(str(count), "fault" if count else "right") for count in counts)
        rows.append([f"{size:,}{', bagged' if bagging < 1 else ''}", found, mended, predicted])
    bagged = gaps.pop((200, 0.7))
    return tables.table(
        ["Rows", "As shipped", "Fixed", "Predicted"],
        rows,
        caption="The invalid writes that memcheck counts in LightGBM, all of them at line 67 of "
        "`cuda_data_partition.cu`. The last column is what the launch rule predicts, from the "
        "sizes of the leaves in a CUDA run without memcheck. "
        "`casebook record --upstream --all non_monotonic_grid` repeats these runs.",
        where=results.where,
    ) + paragraph(
        "The launch rule predicts memcheck's count for every training. Notice the one with 300 "
        "rows, which is one of the merged test's sizes. That size is at risk, but our three trees "
        "happen never to split a leaf that overflows, so a test at such a size can still miss the "
        "fault. Without bagging, every run matches the CPU's predictions to within "
        f"{max(gaps.values()):.8f}. The bagged run differs from them by {bagged:.2f}, with the "
        "fix or without it."
    )
