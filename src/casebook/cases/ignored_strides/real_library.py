"""The chapter's account of the recorded runs of bitsandbytes."""

from casebook.book.draw import figures, tables
from casebook.book.draw.scene import Bar, Bars
from casebook.cases.ignored_strides import VIEWS
from casebook.hardware.upstream.study import Results
from casebook.report.markup import Html

BEFORE, AFTER = "0.49.1", "0.49.2"


def views(results: Results) -> Html:
    rows = []
    for before in results.rows("views", release=BEFORE):
        after = results.one("views", release=AFTER, view=before["view"])
        assert before["is_as_stored"] and not after["differ"]
        assert bool(before["differ"]) == (before["view"] not in ("whole", "last"))
        counts = (
            tables.verdict(not run["differ"], f"{run['differ']} of {run['values']}")
            for run in (before, after)
        )
        rows.append([f"`{VIEWS[before['view']]}`", *counts])
    return tables.table(
        ["View", BEFORE, AFTER],
        rows,
        caption=f"Values that differ from the copy's, with PyTorch {before['torch']}. We also "
        f"gave {BEFORE} the unbroken run of slots that begins at each view's address. It "
        "returned exactly what it did for the view, which confirms the cause. The command "
        "`casebook record --upstream --all ignored_strides` repeats these runs.",
        where=results.where,
    )


def counts(results: Results) -> Html:
    before, after = (results.rows("report", release=release) for release in (BEFORE, AFTER))
    assert all(row["is_as_stored"] for row in before)
    assert not any(row["differ"] for row in after)
    assert all(row["differ"] <= 30 for row in before if row["same_scale"])
    seeds = sum(row["runs"] for row in before)
    same = sum(row["runs"] for row in before if row["same_scale"])
    fewest, usual = min(row["differ"] for row in before), max(before, key=lambda row: row["runs"])
    assert fewest > 18 and usual["differ"] == 36
    bars = [
        Bar(f"{row['differ']} differ", row["runs"], "a" if row["same_scale"] else "b")
        for row in before
    ]
    return figures.figure(
        [Bars(f"Runs of bitsandbytes {BEFORE}, by how many of the 36 values differ", bars)],
        caption=f"The scale was right in {same:,} of {seeds:,} runs. No run had fewer than "
        f"{fewest} values that differ, so none had half of 36. In {AFTER}, no value differs in "
        "any run.",
        alt=f"All 36 values differ in {usual['runs']:,} of {seeds:,} runs. In the runs whose "
        f"scale is right, from {fewest} to 30 differ.",
        where=results.where,
        legend={"a": "the scale is right", "b": "the scale is wrong"},
    )
