"""Tables."""

from collections.abc import Iterable, Sequence
from html import escape
from typing import Any

from casebook.draw.markup import Html, Source, caption_html, swatch, with_code
from casebook.draw.scene import Table, Tag


def table(
    header: Sequence[str],
    rows: Iterable[Sequence[Any]],
    *,
    caption: str = "",
    where: Source | None = None,
) -> Html:
    """Entries are values or Tags. Text may hold `code` in backticks."""
    return Html(table_html(Table("", header, list(rows))) + caption_html(caption, where))


def verdict(right: bool, text: str = "") -> Tag:
    name = "right" if right else "wrong"
    return Tag(text or name, name)


def table_html(panel: Table) -> str:
    title = f'<div class="cb-title">{escape(panel.title)}</div>' if panel.title else ""
    return title + markup_table(
        [with_code(heading) for heading in panel.header],
        [[_entry(entry) for entry in row] for row in panel.rows],
    )


def markup_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """A table of entries that are HTML already."""
    head = "".join(f'<th scope="col">{heading}</th>' for heading in header)
    body = "".join("<tr>" + "".join(f"<td>{entry}</td>" for entry in row) + "</tr>" for row in rows)
    return (
        f'<div class="cb-scroll"><table class="cb-table"><thead><tr>{head}</tr></thead>'
        f"<tbody>{body}</tbody></table></div>"
    )


def _entry(entry: str | Tag) -> str:
    if isinstance(entry, Tag):
        return f'<span class="cb-tag">{swatch(entry.role)}<span>{escape(entry.text)}</span></span>'
    return with_code(entry)
