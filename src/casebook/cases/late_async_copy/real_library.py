"""The chapter's account of the recorded runs of CUTLASS."""

from casebook.book.draw import libraries, tables
from casebook.cases.late_async_copy.upstream import RELEASES
from casebook.hardware.upstream.study import Results
from casebook.report.markup import Html, caption_html, paragraph

# By loop and epilogue.
KERNELS = {
    ("unpredicated", "staged"): "Unpredicated loop",
    ("predicated", "staged"): "Predicated loop",
    ("predicated", "direct"): "Predicated loop, with no shared memory in the epilogue",
}


def products(results: Results) -> Html:
    rows = []
    for (loop, epilogue), label in KERNELS.items():
        counts = []
        for release in RELEASES:
            runs = results.rows("products", release=release, loop=loop, epilogue=epilogue)
            failed, launches = (sum(run[key] for run in runs) for key in ("failed", "launches"))
            assert not failed or (release, epilogue) == ("3.4.1", "staged"), (label, release)
            counts.append(tables.verdict(not failed, f"{failed} of {launches}"))
        rows.append([label, *counts])
    assert any(run["failed"] for run in results.tables["products"])
    old, new = (results.one("racecheck", release=release) for release in RELEASES)
    assert {one["kind"] for one in old["findings"]} == {"race"}
    assert new["status"] == "ran" and not new["findings"]
    table = tables.table(
        ["CUTLASS's kernel", *RELEASES],
        rows,
        caption="Launches that gave at least one wrong number. On a product of one block, "
        "racecheck reports a race in 3.4.1, and none in 3.5.0.",
        where=results.where,
    )
    return table + paragraph(_by_tile(results))


def _by_tile(results: Results) -> str:
    counts = []
    for depth in (16, 32):
        runs = results.rows(
            "products", release="3.4.1", loop="predicated", epilogue="staged", depth=depth
        )
        failed, launches = (sum(run[key] for run in runs) for key in ("failed", "launches"))
        counts.append(f"{failed} of {launches} launches")
    return (
        "How often it fails depends on such details as the size of a tile. In 3.4.1, the "
        f"predicated loop failed in {counts[0]} with the smaller tile, and in {counts[1]} with "
        "the larger."
    )


def checked(results: Results) -> Html:
    old, new = (results.one("releases", release=release) for release in RELEASES)
    (race,) = libraries.findings(old)
    assert race["kind"] == "race" and "in flight" in race["message"]
    assert not libraries.findings(new) and old["wrong"] == new["wrong"] == 0
    said = (
        "The checker needs no GPU to find this. On one block of each kernel, it reports the "
        "epilogue's store in 3.4.1, made while a copy is in flight. It finds nothing in 3.5.0."
    )
    return paragraph(said) + Html(caption_html("", results.where))
