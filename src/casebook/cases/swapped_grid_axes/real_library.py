"""The chapter's account of the recorded runs of xarray-spatial."""

from math import ceil, prod
from typing import Any

from casebook.book.draw import libraries, tables
from casebook.book.draw.scene import Tag
from casebook.cases.swapped_grid_axes.upstream import VERSION
from casebook.hardware.upstream.study import Results
from casebook.report.markup import Html

SIDE = 22


def lost(rows: int, columns: int) -> int:
    """The cells that the swapped grid does not reach."""
    reach_across, reach_down = (SIDE * ceil(length / SIDE) for length in (rows, columns))
    return rows * columns - min(rows, reach_down) * min(columns, reach_across)


def _shape(run: dict[str, Any]) -> str:
    return "{:,} by {:,}".format(*run["shape"])


def symptom(results: Results) -> Html:
    rows = []
    for run in results.rows("means", code="released"):
        assert run["wrong"] == run["zeros"] == lost(*run["shape"])
        said = f"{run['wrong']:,} ({run['wrong'] / prod(run['shape']):.0%})"
        row, column = run["first wrong"] or (0, 0)
        band = f"rows from {row:,}" if row else f"columns from {column:,}" if column else ""
        rows.append([_shape(run), tables.verdict(not band, said if band else "none"), band])
    return tables.table(
        ["Rows by columns", "Wrong cells", "Where"],
        rows,
        caption=f"`focal.mean` of xarray-spatial {VERSION}, given a CuPy array of random heights, "
        "against its own answer for a numpy array. Every wrong cell is exactly 0.",
        where=results.where,
    )


def with_and_without(checked: Results, on_gpu: Results) -> Html:
    assert not any(run["wrong"] for run in on_gpu.rows("means", code="mended"))
    rows = []
    for run in checked.rows("means"):
        assert run["wrong"] == on_gpu.one("means", code=run["code"], shape=run["shape"])["wrong"]
        found = [(one["kind"], one["file"]) for one in libraries.findings(run)]
        assert found == [("grid-mismatch", "focal.py")] * bool(run["wrong"])
        assert not run["checker"]["unchecked"]
        said = Tag(found[0][0], "fault") if found else Tag("clean", "right")
        rows.append([run["code"], _shape(run), tables.wrong_count(run["wrong"]), said])
    return libraries.table(
        ["Code", "Map", "On both", "The checker says"],
        rows,
        f"xarray-spatial {VERSION} on the checker and on a GPU, which get the same number of "
        "cells wrong. On the GPU, the mended library is also right for every map in this "
        "chapter's first table.",
        checked,
        on_gpu,
    )
