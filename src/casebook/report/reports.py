"""A Run's findings on a page, alone or beside the hardware's."""

from html import escape
from pathlib import Path

from casebook.model import programs
from casebook.model.run import Finding, Run, SanitizerPass
from casebook.report import wording
from casebook.report.abridging import abridged
from casebook.report.markup import Html, swatch, where_label


def report(run: Run, advice: bool = False, outcome: str = "", findings: str = "") -> Html:
    """`advice` adds what the evidence suggests, which a chapter would rather reach by itself.

    `findings` is the address of the page that explains findings. With it, each kind is a link.
    """
    run = abridged(run)
    head = _hardware_lines(run) if run.where.backend == "gpu" else [_status(run)]
    head += [status_line("data", outcome)] if outcome else []
    body = "".join(_finding(run, group, advice, findings) for group in run.groups)
    for line in wording.notes(run):
        body += f'<div class="cb-note">{escape(line)}</div>'
    return Html(f'<div class="cb-report">{where_label(run)}{"".join(head)}{body}</div>')


def status_line(role: str, text: str) -> str:
    return f'<div class="cb-tag cb-status">{swatch(role)}<span>{escape(text)}</span></div>'


def _status(run: Run) -> str:
    role = "fault" if run.errors else "right" if run.clean else "unwritten"
    text = wording.summary(run).replace(run.program, Path(run.program).name)
    details = "\n".join((run.unchecked or "").splitlines()[1:])
    return status_line(role, text[0].upper() + text[1:]) + (
        f'<div class="cb-code">{escape(details)}</div>' if details else ""
    )


def _hardware_lines(run: Run) -> list[str]:
    if run.ending == "finished":
        lines = [status_line("data", "Run plainly, it finishes.")]
    else:
        lines = [
            status_line("fault", f"Run plainly, it stops: {(run.error or '').splitlines()[0]}")
        ]
    for attempt in run.sanitizer:
        if attempt.status != "ran":
            lines.append(status_line("unwritten", _unfinished(run, attempt)))
        elif not run.found_by(attempt.tool):
            lines.append(status_line("data", f"{attempt.tool} reports {wording.nothing(run)}."))
    return lines


def _unfinished(run: Run, attempt: SanitizerPass) -> str:
    if run.found_by(attempt.tool):
        return f"{attempt.tool} found what is below, and checked no further: {attempt.detail}."
    if attempt.broken:
        return f"{attempt.tool} could not run: {attempt.detail}."
    return f"{attempt.tool} had no whole run to judge."


def _finding(run: Run, group: list[Finding], advice: bool, page: str) -> str:
    finding, *followers = group
    finder = "" if finding.found_by == "checker" else f"{finding.found_by}: "
    kind, notes = escape(finding.kind), [wording.first_seen(finding)]
    if finding.calls:
        places = (_place(file, finding.file, "line ") + str(line) for file, line in finding.calls)
        notes.insert(0, f"called from {', from '.join(places)}")
    if page:
        kind = f'<a href="{escape(page)}#{kind}">{kind}</a>'
    elif advice:
        notes.append(f"Read {wording.further_reading(finding)}")
    title = f"{escape(finder)}{kind}{' (warning)' if finding.severity == 'warning' else ''}"
    others = "".join(
        f"<div>{wording.SAME_CAUSE.capitalize()}: {escape(other.message)}</div>"
        f"{_code(run, other, finding.file)}"
        for other in followers
    )
    cause = f"<div>{escape(finding.cause)}</div>" if advice and finding.cause else ""
    return (
        f'<div class="cb-finding cb-{finding.severity}"><div><b>{title}</b>: '
        f"{escape(finding.message)}</div>"
        f'{_code(run, finding, finding.file)}{cause}{others}<div class="cb-note">'
        f"{'<br>'.join(map(escape, notes))}</div></div>"
    )


def _place(file: str, known: str, otherwise: str = "") -> str:
    """Lines of the `known` file have only their numbers, unless it is a notebook's cell."""
    return otherwise if file == known and ":cell " not in file else f"{Path(file).name}:"


def _code(run: Run, finding: Finding, known: str) -> str:
    lines = "".join(
        f'<div><span class="cb-number">{escape(_place(file, known))}{number}</span>'
        f"{escape(text.partition(f'  {programs.comment_sign(file)} ')[0])}</div>"
        for file, number, text in wording.source_lines(run, finding)
    )
    return f'<div class="cb-code">{lines}</div>'
