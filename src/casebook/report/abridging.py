"""Keeps a report in proportion to its lines: 300 that race with each other make 45,000 pairs."""

from dataclasses import replace

from casebook.model.run import Finding, Run

MOST_REPEATED = 8  # lines in one finding that an earlier one has named
_KEPT = 2  # of those, if there are more

Place = tuple[str, int]


def abridged(run: Run) -> Run:
    """Every line is still named by some finding, and a message counts those that it leaves out."""
    named: set[Place] = set()
    findings = tuple(_abridged(finding, named) for finding in run.findings)
    named.clear()
    ignored = tuple(_abridged(finding, named) for finding in run.ignored)
    return replace(run, findings=findings, ignored=ignored)


def _abridged(finding: Finding, named: set[Place]) -> Finding:
    file, own = finding.file, (finding.file, finding.line)
    places = {*((file, line) for line in finding.lines), *finding.elsewhere}
    repeated = places & named - {own}
    named |= places
    if len(repeated) <= MOST_REPEATED:
        return finding
    nearest = sorted(repeated, key=lambda p: (p[0] != file, abs(p[1] - finding.line), p))
    left = set(nearest[_KEPT:])
    return replace(
        finding,
        lines=tuple(line for line in finding.lines if (file, line) not in left),
        elsewhere=tuple(place for place in finding.elsewhere if place not in left),
        message=f"{finding.message} (with {len(left):,} more lines that earlier findings name)",
    )
