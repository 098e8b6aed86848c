"""What the cases declare about themselves, as cards and lists."""

from collections.abc import Callable, Mapping, Sequence
from html import escape
from typing import get_args

from casebook.book.case import Case, Symptom
from casebook.book.draw.tables import markup_table
from casebook.model.run import Kind
from casebook.report.markup import Html, paragraph, prose


def card(case: Case) -> Html:
    links = " \N{MIDDLE DOT} ".join(_link(url, label) for label, url in case.links.items())
    rows = {
        "Project": escape(case.project),
        "Code": f"<code>{escape(case.function)}</code> in <code>{escape(case.file)}</code>",
        "Fault": escape(case.fault),
        "Affected": prose(case.affected),
        "Upstream": prose(case.status),
        "Are you hit?": prose(case.how_to_tell),
        "A way round": prose(case.workaround),
        "Sources": links,
    }
    body = "".join(f"<div><b>{label}</b></div><div>{text}</div>" for label, text in rows.items())
    return Html(f'<div class="cb-card">{body}</div>')


def by_part(parts: Mapping[str, Sequence[Case]], draw: Callable[[Sequence[Case]], Html]) -> Html:
    return Html(
        "".join(
            f'<div class="cb-part" role="heading" aria-level="3">{escape(caption)}</div>'
            + draw(cases).body
            for caption, cases in parts.items()
        )
    )


def gallery(cases: Sequence[Case]) -> Html:
    tiles = "".join(
        f'<a class="cb-tile" href="{case.chapter}.html"><span class="cb-note">{escape(case.project)} '
        f"\N{MIDDLE DOT} {escape(case.fault)}</span><b>{prose(case.title)}</b>"
        f"<span>{prose(case.summary)}</span></a>"
        for case in cases
    )
    return Html(f'<div class="cb-tiles">{tiles}</div>')


def leads(cases: Sequence[Case], symptom: Symptom) -> Html:
    if symptom not in get_args(Symptom):
        raise ValueError(f"there is no symptom {symptom!r}")
    rows = [
        [prose(lead.cause), prose(lead.tool), _chapter(case)]
        for case in cases
        for lead in case.leads
        if lead.symptom == symptom
    ]
    return Html(markup_table(["Likely cause", "What finds it", "Chapter"], rows))


def checklist(cases: Sequence[Case]) -> Html:
    items = "".join(
        f'<label class="cb-check"><input type="checkbox"><span>{prose(question)} '
        f'<span class="cb-note">{_chapter(case)}</span></span></label>'
        for case in cases
        for question in case.checklist
    )
    return Html(items)


def chapters(cases: Sequence[Case], kind: Kind) -> Html:
    """The chapters in which this kind of finding is made."""
    items = "".join(f"<li>{_chapter(case)}</li>" for case in cases if kind in case.kinds)
    if not items:
        return paragraph("No chapter is about this kind.")
    return paragraph("In this book:") + Html(f'<ul class="cb-prose">{items}</ul>')


def _chapter(case: Case) -> str:
    return _link(f"{case.chapter}.html", case.title)


def _link(url: str, label: str) -> str:
    return f'<a href="{escape(url)}">{prose(label)}</a>'
