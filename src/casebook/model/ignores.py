"""`# casebook: ignore[race, overflow]` accepts those kinds of finding in its statement.

In C++, the comment begins with `//` or `/*`.
"""

import contextlib
import difflib
import io
import re
import tokenize
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple, get_args

from casebook.model import cpp_comments, programs
from casebook.model.run import Finding, Kind, Run, UnusedIgnore

_DIRECTIVE = re.compile(r"(?:#|//|/\*)\s*casebook\s*:\s*([^#/]*)", re.IGNORECASE)
_DEVICE_CODE = re.compile(r"__(?:global|device)__")
_KINDS = re.compile(r"ignore\s*\[([^\]]+)\]")
_LAYOUT = (tokenize.NL, tokenize.INDENT, tokenize.DEDENT)
_SKIP_THE_LAUNCH = ("does-not-compile", "invalid-launch")


class Ignore(NamedTuple):
    file: str
    line: int
    kind: str  # empty if the comment cannot be read
    covers: range  # the lines of its statement
    sign: str  # that begins a comment there

    def unused(self) -> UnusedIgnore:
        kinds = get_args(Kind)
        if not self.kind:
            reason = f"this comment accepts nothing; write `{self.sign} casebook: ignore[KIND]`"
        elif self.kind not in kinds:
            close = difflib.get_close_matches(self.kind.lower(), kinds, 1)
            hint = f"did you mean {close[0]}?" if close else f"the kinds are {', '.join(kinds)}"
            reason = f"ignore[{self.kind}] names no kind of finding; {hint}"
        elif not self.covers:
            reason = f"ignore[{self.kind}] accepts nothing on a line of its own"
        else:
            reason = f"ignore[{self.kind}] accepted no finding in this run"
        return UnusedIgnore(self.file, self.line, reason)


class Ignores:
    """The comments of one program, which a test suite meets over many runs."""

    def __init__(self) -> None:
        self._by_file: dict[str, list[Ignore]] = {}
        self.used: set[Ignore] = set()

    @property
    def known(self) -> list[Ignore]:
        return [ignore for ignores in self._by_file.values() for ignore in ignores]

    def apply(self, run: Run) -> Run:
        """`run`, with what its comments accept moved from `findings` to `ignored`."""
        for file in run.sources.keys() - self._by_file.keys():
            self._by_file[file] = list(_read(file, run.sources[file]))
        accepting = list(map(self._accepting, run.findings))
        self.used.update(*accepting)
        kept = [at for at, comments in enumerate(accepting) if not comments]
        ignored = tuple(found for at, found in enumerate(run.findings) if accepting[at])
        not_run = {launch.line for launch in run.launches if launch.error}
        skipped = [
            f"{found.file}:{found.line}: {found.kind} is ignored, but "
            f"{found.kernel or 'the program'} did not run"
            for found in ignored
            if found.kind in _SKIP_THE_LAUNCH
            or (found.kind == "argument-mismatch" and found.line in not_run)
        ]
        trace = run.trace
        if trace is not None and ignored:
            trace = replace(trace, witnesses=[trace.witnesses[at] for at in kept])
        findings, unseen = tuple(run.findings[at] for at in kept), (*run.unseen, *skipped)
        return replace(run, findings=findings, ignored=ignored, trace=trace, unseen=unseen)

    def _accepting(self, finding: Finding) -> list[Ignore]:
        """One finding holds all the lines that race with a write. One cannot excuse them all."""
        own = finding.file, finding.line
        others = {*((finding.file, line) for line in finding.lines), *finding.elsewhere} - {own}
        here, *there = (
            [
                ignore
                for ignore in self._by_file.get(file, ())
                if ignore.kind == finding.kind and line in ignore.covers
            ]
            for file, line in (own, *others)
        )
        return sum(there, here) if here or all(there) else []


def honoured(run: Run) -> Run:
    """For a whole program's run, which also shows the comments that are not needed."""
    ignores = Ignores()
    run = ignores.apply(run)
    known = [] if run.error == programs.NOT_BUILT else ignores.known
    unused = [ignore.unused() for ignore in known if ignore not in ignores.used]
    return replace(run, unused_ignores=tuple(sorted(unused, key=lambda u: (u.file, u.line))))


def _read(file: str, source: str) -> Iterator[Ignore]:
    if not _DIRECTIVE.search(source):
        return
    for text, line, covers in (cpp_comments.read if programs.is_cpp(file) else _comments)(source):
        sign = "#" if text.startswith("#") else "//"
        for directive in _DIRECTIVE.findall(text):
            named = _KINDS.match(directive)
            for kind in dict.fromkeys(named[1].replace(",", " ").split() if named else ()) or [""]:
                yield Ignore(file, line, kind, covers, sign)


def _comments(source: str) -> Iterator[cpp_comments.Comment]:
    """Each with its statement's lines, since a formatter moves a comment among them."""
    first, held = 0, []
    with contextlib.suppress(tokenize.TokenError, SyntaxError):  # then it did not run either
        for token in tokenize.generate_tokens(io.StringIO(source.lstrip("\ufeff")).readline):
            text, line = token.string, token.start[0]
            if token.type == tokenize.COMMENT and first:
                held.append((text, line))
            elif token.type == tokenize.COMMENT:
                yield text, line, range(0)
            elif token.type == tokenize.NEWLINE:
                yield from ((*comment, range(first, line + 1)) for comment in held)
                first, held = 0, []
            elif token.type not in _LAYOUT:
                first = first or line
            if token.type == tokenize.STRING and _DEVICE_CODE.search(text):  # as for a RawKernel
                yield from cpp_comments.read(text.lstrip("rRuU").strip("\"'"), line)
