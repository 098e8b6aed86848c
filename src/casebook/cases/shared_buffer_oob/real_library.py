"""The recorded runs of LightGBM's own prefix sum, and of its crash."""

from typing import Any

from casebook.book.bench import Bench
from casebook.book.case import wrong_items
from casebook.book.draw import tables
from casebook.book.draw.scene import Tag
from casebook.cases.shared_buffer_oob import SIZES
from casebook.cases.shared_buffer_oob.pictures import HEADINGS
from casebook.hardware.upstream.study import Results
from casebook.report.markup import Html, caption_html, paragraph

HEADER = "cuda_algorithms.hpp"


def prefix_sum(bench: Bench, results: Results) -> Html:
    rows = []
    for n in SIZES:
        runs = {build: results.one("alone", build=build, n=n) for build in ("shipped", "merged")}
        for build, run in runs.items():
            if run["ending"] == "finished":
                assert run["wrong"] == wrong_items(bench.check(f"{build}, {n}"))
        rows.append([f"{n:,}", *map(_outcome, runs.values())])
    assert _blamed(results, "shipped", "memcheck") == [(HEADER, 501)]
    survives = max(run["n"] for run in results.rows("alone", build="shipped", ending="finished"))
    return tables.table(
        ["Rows", HEADINGS["shipped"], HEADINGS["merged"]],
        rows,
        caption="How many sums from LightGBM's own `ShuffleSortedPrefixSumDevice` differ from "
        "those of `numpy.cumsum`.",
        where=results.where,
    ) + paragraph(
        "Whenever LightGBM's function finishes, it gets the same sums wrong as our reproducer. At "
        f"100 rows, memcheck names line 501 of `{HEADER}`, which is fault A. In the source, that "
        f"read is out of bounds at every size, yet up to {survives} rows nothing crashes. The "
        "probable reason is that the compiler skips the read for threads that have no rows. In a "
        "leaf that small, every thread that has a row also has a slot."
    )


def crash(results: Results) -> Html:
    runs = results.tables["threshold"]
    last = max(run["leaf"] for run in runs if run["ending"] == "finished")
    assert all((run["ending"] == "finished") == (run["leaf"] <= last) for run in runs)
    assert results.rows("threshold", leaf=last + 1)
    assert all(run["ending"] == "finished" for run in results.rows("training", weighted=False))
    l1, quantile = (
        results.one("training", build="shipped", objective=objective, rows=100, weighted=True)
        for objective in ("regression_l1", "quantile")
    )
    assert (l1["ending"], quantile["ending"]) == ("finished", "aborted")
    assert any(abs(leaf["value"] - leaf["percentile"]) > 1 for leaf in l1["leaves"])
    largest = max(leaf["rows"] for leaf in l1["leaves"])
    return paragraph(
        "In a whole training, the size of the largest leaf decides whether LightGBM crashes, and "
        f"the size of the dataset does not. The shipped library finished with a leaf of {last} "
        f"rows, and aborted with a leaf of {last + 1}. (We did not trace why it survives larger "
        "leaves than the prefix sum does by itself.) So with the report's 100 rows, "
        "quantile aborted for us and L1 did not. The L1 tree's largest leaf has only "
        f"{largest} rows, so the training finished, with a wrong model. Without weights, the "
        "training finished at every size that we tried."
    ) + Html(caption_html("", results.where))


def hand_over(results: Results) -> Html:
    assert results.one("alone", build="merged", n=100)["wrong"] == [32, 64, 96]
    assert _blamed(results, "merged", "racecheck") == [(HEADER, 94)]
    assert not _blamed(results, "merged", "memcheck")
    assert not _blamed(results, "mended", "memcheck") + _blamed(results, "mended", "racecheck")
    assert not any(results.one("alone", build="mended", n=n)["wrong"] for n in SIZES)
    return paragraph(
        "LightGBM's own prefix sum behaves as ours does. With the merged fix and 100 rows, the "
        "same three sums are wrong, memcheck is clean, and racecheck names line 94 of "
        f"`{HEADER}`, which is the write to slot 31. With fault C fixed too, neither tool reports "
        f"anything at 100 rows, and every sum is right at all {len(SIZES)} sizes."
    ) + Html(caption_html("", results.where))


def _outcome(run: dict[str, Any]) -> Tag:
    finished = run["ending"] == "finished"
    return tables.wrong_count(len(run["wrong"])) if finished else Tag("crashes", "fault")


def _blamed(results: Results, build: str, tool: str) -> list[tuple[str, int]]:
    report = results.one("alone", build=build, n=100)[tool]
    assert report["status"] == "ran"
    return [(finding["file"], finding["line"]) for finding in report["findings"]]
