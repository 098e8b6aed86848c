"""The trace viewer: step through a checker Run's barriers, and see who touched what."""

from html import escape

from casebook.model.run import Run
from casebook.report.markup import Html, compressed, where_label
from casebook.report.reports import report
from casebook.report.viewer_data import viewer_data

ASSETS = ("live.css", "viewer.bundle.js")


def viewer(run: Run) -> Html:
    if run.trace is None or not _has_a_view(run):
        raise ValueError(f"{run!r} has no trace to view")
    still = '<p class="cb-sentence">The trace viewer needs scripts, or a trusted notebook.</p>'
    return Html(
        '<div class="cb-frame"><div class="cb-heading">Trace viewer</div>'
        f'<casebook-viewer data-pack="{pack(run)}">'
        f"{still}</casebook-viewer>"
        f'<div class="cb-caption">{where_label(run)}</div></div>',
        ASSETS,
    )


def pack(run: Run) -> str:
    """What the viewer's element is given, or nothing if there is nothing to view."""
    return compressed(viewer_data(run, run.trace)) if run.trace and _has_a_view(run) else ""


def report_and_viewer(run: Run, findings: str = "") -> Html:
    shown = report(run, advice=True, findings=findings)
    return shown + viewer(run) if _has_a_view(run) else shown


def run_html(run: Run) -> str:
    return report_and_viewer(run)._repr_html_()


def run_page(run: Run) -> str:
    """A whole page, which needs no other file."""
    title = escape(f"casebook check {run.program}")
    return (
        '<!doctype html><html lang="en" class="cb-page"><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f'<link rel="icon" href="data:,"><title>{title}</title><h1>{title}</h1>'
        f"{run_html(run)}</html>\n"
    )


def _has_a_view(run: Run) -> bool:
    return run.trace is not None and bool(run.trace.accesses or run.findings)
