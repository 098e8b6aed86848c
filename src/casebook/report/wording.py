"""The words that every report of a Run shares, in the terminal and on a page."""

import functools
from collections.abc import Sequence

from casebook.model import programs
from casebook.model.run import Finding, Run, spell
from casebook.report.markup import plural

SAME_CAUSE = "likely of the same cause"


def summary(run: Run) -> str:
    """The verdict, which never calls a run clean unless it was checked."""
    ignored = f"; {plural(len(run.ignored), 'finding')} ignored" if run.ignored else ""
    untried = plural(len(run.untried_answers), "query", "queries")
    return (
        _verdict(run)
        + ignored
        + f'; "done" was not tried for {untried}' * bool(run.untried_answers)
    )


def _counted(run: Run) -> str:
    counts = []
    for severity in ("error", "warning"):
        sizes = [len(group) for group in run.groups if group[0].severity == severity]
        lines = f" (on {sum(sizes):,} lines)" if sum(sizes) > len(sizes) else ""
        counts += [plural(len(sizes), severity) + lines] if sizes else []
    return " and ".join(counts)


def _verdict(run: Run) -> str:
    found = _counted(run)
    if found and run.error == programs.NOT_BUILT:
        return f"{found}, so {run.error}"
    if run.ending == "finished" and run.unseen and run.launches:
        launches = plural(len(run.launches), "launch", "launches")
        return f"not wholly checked: {found or 'no findings'} in {launches}, but {run.unseen[0]}"
    if found and run.ending == "finished" and not (run.launches or run.unseen):
        return f"{found}, and {run.unchecked}"
    if run.unchecked:
        reason = run.unchecked.splitlines()[0]
        return f"{found}, and then it stopped: {reason}" if found else f"not checked: {reason}"
    launches = plural(len(run.launches), "launch", "launches")
    if run.partial:
        skipped = plural(sum(launch.blocks_skipped for launch in run.launches), "block")
        dropped = sum(launch.threads_dropped for launch in run.launches)
        left_out = f"{skipped} skipped" + f" and {plural(dropped, 'thread')} dropped" * bool(
            dropped
        )
        return f"partial result: {found or 'no findings'} in {launches}, with {left_out}"
    none = "no findings" if run.untried_answers else "clean: no findings"
    return f"{found or none} in {launches}"


def nothing(run: Run) -> str:
    """For a sanitizer tool with no finding. A refused launch is kept once, as the driver's."""
    return "nothing more" if run.found("invalid-launch") else "nothing"


def notes(run: Run) -> list[str]:
    """A line for each finding that a comment accepted, and for each of the run's notes."""
    lines = [f"{found.file}:{found.line}: ignored: {found.kind}" for found in run.ignored]
    return lines + [f"{one.file}:{one.line}: note: {one.reason}" for one in run.notes]


def first_seen(finding: Finding) -> str:
    parts = [f"in {finding.kernel}"] if finding.kernel else []
    if finding.thread and finding.block:
        parts.append(f"first by thread {spell(finding.thread)} of block {spell(finding.block)}")
    return ", ".join([*parts, "once" if finding.count == 1 else f"{finding.count:,} times"])


def source_lines(run: Run, finding: Finding) -> list[tuple[str, int, str]]:
    """The file, number and text of each line involved."""
    return _with_text(run, [*((finding.file, line) for line in finding.lines), *finding.elsewhere])


def calls(run: Run, finding: Finding) -> list[tuple[str, int, str]]:
    """The same of each call that led to the faulty line, innermost first."""
    return _with_text(run, finding.calls)


def _with_text(run: Run, places: Sequence[tuple[str, int]]) -> list[tuple[str, int, str]]:
    return [
        (file, line, "".join(_lines_of(run.sources.get(file, ""))[line - 1 : line]).strip())
        for file, line in places
    ]


@functools.lru_cache(16)
def _lines_of(source: str) -> list[str]:
    return source.split("\n")


def section(finding: Finding) -> str:
    """The address, within the book, of what this kind of fault means and of its chapters."""
    return f"chapters/findings.html#{finding.kind}"


def further_reading(finding: Finding) -> str:
    """For a report that cannot know where the reader's copy of the book is."""
    return f"GPU Casebook, {section(finding)}"
