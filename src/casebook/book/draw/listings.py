"""A variant's source on a page: the lines that ran, under their own numbers.

A listing leaves out the FAULT comments, so that the reader can look first. `faults` shows them.
"""

import difflib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from markupsafe import Markup
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name

from casebook.book.case import SHIPPED, Case
from casebook.book.catalogue import EXAMPLES
from casebook.book.draw.functions import extent, spans
from casebook.book.draw.tabs import tabs
from casebook.book.markup import render
from casebook.book.runner import elements
from casebook.book.variants import Variants, marked_lines, unmarked
from casebook.report.markup import Html

CONTEXT = 3  # lines around a change
FAULT_CONTEXT = 2

_LEXERS = {".cu": "cuda", ".sh": "sh"}
_POINTER = "\N{BLACK RIGHT-POINTING SMALL TRIANGLE}"
_STYLE = HtmlFormatter(nowrap=True, classprefix="cb-")


@dataclass(frozen=True)
class _Row:
    number: int | str
    code: Markup
    sign: str = " "
    style: str = ""


def playground(first: str) -> Html:
    """An editor for any program, with the gallery to start from. `first` names the one on show."""
    sources = {
        file.name: file.read_text(encoding="utf-8") for file in (EXAMPLES / "gallery").glob("*.py")
    }
    programs = [elements.program(name, sources[name]) for name in sorted(sources)]
    still = still_listing(first, sources[first]).body
    return Html(elements.runner(programs, first, still, tag="casebook-playground"))


def still_listing(name: str, source: str, *functions: str) -> Html:
    """The file from the first of these functions to the last, and the whole of it folded below."""
    faulty = marked_lines(source)
    rows = [
        _Row(number, code, style="cb-faulty" * (number in faulty))  # lit once `reveal` is opened
        for number, code in enumerate(_coloured(name, unmarked(source)), 1)
    ]
    first, last = extent(name, source, functions)
    return render("listing.html", name=name, rows=rows, first=first, last=last)


def lines_of(name: str, source: str, first: int, last: int) -> Html:
    rows = [_Row(number, code) for number, code in enumerate(_coloured(name, source), 1)]
    return render("excerpt.html", rows=rows[first - 1 : last], question="")


def reveal(name: str, source: str, *functions: str) -> Html:
    """A fold with the faulty lines of these functions, or nothing if they have none."""
    first, last = extent(name, source, functions)
    if not (lines := [line for line in marked_lines(source) if first <= line <= last]):
        return Html("")
    question = "Show the faulty line" + "s" * (len(lines) > 1)
    return render("excerpt.html", rows=_around(name, source, lines), question=question)


def faults(case: Case, *marks: str, variant: str = SHIPPED) -> Html:
    """The lines with these marks, such as "FAULT A", or every marked line, with its comment."""

    def excerpt(program: Variants | None) -> Html | None:
        if not program or variant not in program.variants:
            return None
        name, source = program.file_name(variant), program.source(variant)
        lines = [line for mark in marks or ["FAULT"] for line in marked_lines(source, mark)]
        rows = _around(name, source, lines)
        return render("excerpt.html", rows=rows, question="") if lines else None

    for mark in marks or ["FAULT"]:
        if not marked_lines(case.leading.source(variant), mark):
            raise LookupError(f"{case.leading.file_name(variant)} has no line marked {mark!r}")
    return tabs(excerpt(case), excerpt(case.cpp), case.only_models)


def diff(case: Case, variant: str, before: str | None = None) -> Html:
    """What `variant` changes in the one that its patch applies to, or in `before`."""
    earlier = before or case.leading.base(variant)

    def changes(program: Variants | None) -> Html | None:
        if program and (program == case.leading or {earlier, variant} <= set(program.variants)):
            return diff_of(program, variant, earlier)
        return None

    return tabs(changes(case), changes(case.cpp), case.only_models)


def diff_of(program: Variants, variant: str, before: str) -> Html:
    """In one language."""
    earlier, name = program.file_name(before), program.file_name(variant)
    return diff_between(earlier, program.source(before), name, unmarked(program.source(variant)))


def diff_between(earlier: str, was: str, name: str, source: str) -> Html:
    """Of two files, by name and text. A line that loses only its FAULT comment has not changed."""
    old, new = _coloured(name, was), _coloured(name, source)
    functions = spans(name, source).values()
    rows = []
    for group in _changes(was, source):
        changed = [
            line
            for change, _, _, k, m in group
            if change != "equal"
            for line in (k + (m > k), m)  # the line before, for lines that were only removed
        ]
        rows.append(_heading(name, source, changed[0]))
        # Context from the function before or after would read as part of the one that changed.
        first = next((span[0] for span in functions if changed[0] in span), 1)
        last = next((span[-1] for span in functions if changed[-1] in span), len(new))
        for change, i, j, k, m in group:
            if change == "equal":
                rows += [_Row(at + 1, new[at]) for at in range(max(k, first - 1), min(m, last))]
            else:
                rows += [_Row("", old[at], "-", "cb-lit") for at in range(i, j)]
                rows += [_Row(at + 1, new[at], "+", "cb-added") for at in range(k, m)]
    assert rows, f"{earlier} and {name} are the same program"
    return render("diff.html", rows=rows, before=earlier, name=name, source=source)


def first_change(case: Case, variant: str) -> int:
    """The first line of `variant` that its patch wrote."""
    first_group = next(iter(_changes(case.source(case.base(variant)), case.source(variant))))
    return next(k + 1 for change, _, _, k, _ in first_group if change != "equal")


def _changes(old: str, new: str) -> Iterable[Sequence[tuple[str, int, int, int, int]]]:
    before, after = (unmarked(text).splitlines() for text in (old, new))
    return difflib.SequenceMatcher(None, before, after, autojunk=False).get_grouped_opcodes(CONTEXT)


def _around(name: str, source: str, lines: Sequence[int]) -> list[_Row]:
    """These lines, marked, and a few of the same function on each side."""
    marked, plain = _coloured(name, source), _coloured(name, unmarked(source))
    functions = spans(name, source).values()
    near = {
        number
        for line in lines
        for number in next((span for span in functions if line in span), [line])
        if abs(number - line) <= FAULT_CONTEXT
    }
    rows = []
    for number in sorted(near):
        if number - 1 not in near:
            rows.append(_heading(name, source, number))
        if number in lines:
            rows.append(_Row(number, marked[number - 1], _POINTER, "cb-lit"))
        else:
            rows.append(_Row(number, plain[number - 1]))
    return rows


def _heading(name: str, source: str, line: int) -> _Row:
    inside = next((f"in {one}" for one, span in spans(name, source).items() if line in span), "")
    return _Row("", Markup('<span class="cb-note">{}</span>').format(inside))


@lru_cache(maxsize=64)  # a page lists the same few files many times
def _coloured(name: str, source: str) -> tuple[Markup, ...]:
    lexer = get_lexer_by_name(_LEXERS.get(Path(name).suffix, "python"), stripnl=False)
    return tuple(map(Markup, highlight(source, lexer, _STYLE).split("\n")[: source.count("\n")]))
