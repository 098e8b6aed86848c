"""A real library's recorded runs on the checker, set beside those on a GPU."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from casebook.book.draw import tables
from casebook.book.draw.scene import Tag
from casebook.hardware.upstream.study import Results
from casebook.report.markup import Html, caption_html


def table(
    header: Sequence[str],
    rows: Iterable[Sequence[Any]],
    caption: str,
    checked: Results,
    on_gpu: Results,
) -> Html:
    """Each of the two sources has its own label."""
    said = f"{caption} `make libraries` repeats the checker's runs."
    drawn = tables.table(header, rows, caption=said, where=checked.where)
    return drawn + Html(caption_html("The GPU's results are from", on_gpu.where))


def findings(run: Mapping[str, Any], kind: str | None = None) -> list[dict[str, Any]]:
    """Of a row of a `CheckedStudy`'s table."""
    return [one for one in run["checker"]["findings"] if kind in (None, one["kind"])]


def out_of_bounds(found: Sequence[Mapping[str, Any]]) -> Tag:
    """The first line with such an access, among the checker's findings or memcheck's."""
    lines = [one["line"] for one in found if one["kind"] == "out-of-bounds"]
    return Tag(f"line {lines[0]}", "fault") if lines else Tag("none", "right")
