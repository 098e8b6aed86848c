"""Tables."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from casebook.book.case import wrong_items
from casebook.book.draw.scene import Table, Tag
from casebook.book.markup import render
from casebook.hardware.recordings import NoRecording
from casebook.model.run import Run
from casebook.report.markup import Html, Source, caption_html


def table(
    header: Sequence[str],
    rows: Iterable[Sequence[Any]],
    *,
    caption: str = "",
    where: Source | None = None,
) -> Html:
    """Entries are values or Tags. Text may hold `code` in backticks."""
    return table_html(Table("", header, list(rows))) + Html(caption_html(caption, where))


def verdict(right: bool, text: str = "") -> Tag:
    name = "right" if right else "wrong"
    return Tag(text or name, name)


def outcome(run: Run | NoRecording) -> Tag:
    """How a reproducer's run came out."""
    if isinstance(run, NoRecording):
        return Tag(run.LABEL, "unwritten")
    if run.found("invalid-launch") or run.ending != "finished":
        return Tag("refused" if run.found("invalid-launch") else "crashes", "fault")
    return wrong_count(len(wrong_items(run)))


def wrong_count(count: int) -> Tag:
    return verdict(not count, f"{count:,} wrong" if count else "")


def found(run: Run | NoRecording) -> Tag:
    """The kinds of fault that were found in a run."""
    if isinstance(run, NoRecording):
        return Tag(run.LABEL, "unwritten")
    if run.findings:
        return Tag(", ".join(dict.fromkeys(finding.kind for finding in run.findings)), "fault")
    return Tag("clean", "right") if run.clean else Tag("not checked", "unwritten")


def sanitized(result: Mapping[str, Any]) -> Tag:
    """What one tool said of a run of a real library."""
    if result["findings"]:
        first = result["findings"][0]
        return Tag(f"{first['kind']}, line {first['line']}", "fault")
    return Tag("clean", "right") if result["status"] == "ran" else Tag("no verdict", "unwritten")


def table_html(panel: Table) -> Html:
    return render("table.html", title=panel.title, header=panel.header, rows=panel.rows)
