"""Who saw what in one experiment: a small table, with each full report folded beneath it."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from casebook.book.case import wrong_items
from casebook.book.cpp_checks import NoCompiler
from casebook.book.draw import tables
from casebook.book.draw.scene import Tag
from casebook.book.draw.tabs import CPP_LEADS, LANGUAGES
from casebook.book.markup import render
from casebook.hardware import cpp
from casebook.hardware.recordings import NoRecording
from casebook.model.run import Finding, Run
from casebook.report import wording
from casebook.report.markup import Html, plural
from casebook.report.reports import report

Hardware = Run | NoRecording
Checked = Run | NoCompiler

FINDINGS = "findings.ipynb"
_WEAKER = "Some checks are [weaker for C++](cpp.md#what-is-weaker-than-for-numba)."
_UNDEFINED = "What this fault does is undefined, so two compilers need not agree."
# CUDA's own words for these, which differ between its two interfaces.
_ERRORS = {
    "illegal.?address|illegal memory access": "illegal address",
    "device-side assert|error_?assert": "device-side assert",
    "misaligned.address": "misaligned address",
    "invalid.configuration": "invalid configuration",
}


def who_saw(
    checked: Run, numba: Hardware, in_cpp: tuple[Checked, Hardware] | None, cpp_differs: str = ""
) -> Html:
    """`cpp_differs` explains why the C++ program's outputs are not numba's, if they are not."""
    reports = [
        ("The checker", _report(checked), ""),
        ("The GPU", _report(numba), ""),
    ]
    if in_cpp is not None:
        remark = _compared(in_cpp[1], numba, cpp_differs or _UNDEFINED * bool(checked.findings))
        reports.append(("The checker, in CUDA C++", _report(in_cpp[0]), _lost(in_cpp[0], checked)))
        reports.append(("The GPU, in CUDA C++", _report(in_cpp[1]), remark))
    return _table(LANGUAGES.values(), [(checked, numba), in_cpp], reports)


def who_saw_in_cpp(
    in_cpp: tuple[Checked, Hardware], model: tuple[Run, Hardware] | None, only_models: str
) -> Html:
    """Where the numba program is only a model, so that the two need not find the same."""
    reports = [("The checker", _report(in_cpp[0]), ""), ("The GPU", _report(in_cpp[1]), "")]
    if model is not None:
        reports.append(("The checker, on the numba.cuda model", _report(model[0]), only_models))
        reports.append(("The GPU, on the numba.cuda model", _report(model[1]), ""))
    return _table(CPP_LEADS.values(), [in_cpp, model], reports)


def _table(
    languages: Iterable[str],
    columns: Sequence[tuple[Checked, Hardware] | None],
    reports: Sequence[tuple[str, Html, str]],
) -> Html:
    checks, sides = zip(*filter(None, columns), strict=True)
    ran = [side for side in sides if isinstance(side, Run)]
    tools = dict.fromkeys(attempt.tool for run in ran for attempt in run.sanitizer)
    rows = [
        ["The checker (CPU model)", *map(_checker, checks)],
        ["The GPU, with no tool", *map(_plain, sides)],
        *([f"The GPU, under {tool}", *(_tool(side, tool) for side in sides)] for tool in tools),
    ]
    return render(
        "who_saw.html",
        table=tables.table(["Where it ran", *languages][: 1 + len(sides)], rows),
        labels=dict.fromkeys(str(run.where) for run in ran),
        reports=reports,
    )


def _checker(run: Checked) -> Tag:
    if isinstance(run, NoCompiler):
        return Tag("not run: no nvcc", "unwritten")
    if run.findings:
        return _kinds(run.findings)
    return Tag("nothing found", "data") if run.clean else Tag("not checked", "unwritten")


def _kinds(findings: tuple[Finding, ...]) -> Tag:
    errors = {found.kind for found in findings if found.severity != "warning"}
    names = [found.kind + " (warning)" * (found.kind not in errors) for found in findings]
    return Tag(", ".join(dict.fromkeys(names)), "fault")


def _plain(run: Hardware) -> Tag:
    if isinstance(run, NoRecording):
        return Tag(run.LABEL, "unwritten")
    if run.ending != "finished":
        said = [name for text, name in _ERRORS.items() if re.search(text, str(run.error), re.I)]
        return Tag(f"stops: {said[0]}" if said else "stops with an error", "fault")
    if any(launch.error for launch in run.launches):
        return Tag("a launch is refused", "fault")
    # A program that repeats its launch counts over all of them, and returns the outputs of one.
    wrong = run.outputs["wrong"].item() if "wrong" in run.outputs else len(wrong_items(run))
    if wrong and run.outputs.get("tried") == 1:  # one run, however many of its items are wrong
        return Tag("no error, but a wrong answer", "wrong")
    if wrong:
        return Tag(f"no error, but {plural(int(wrong), 'wrong result')}", "wrong")
    if (answers := int(np.max(run.outputs.get("answers", 1)))) > 1:
        return Tag(f"no error, but {answers:,} different answers", "wrong")
    return Tag("no error, and the right answer", "right")


def _tool(run: Hardware, tool: str) -> Tag:
    if isinstance(run, NoRecording):
        return Tag(run.LABEL, "unwritten")
    if found := tuple(one for one in run.findings if one.found_by == tool):
        return _kinds(found)
    if any(one.tool == tool and one.status == "ran" and not one.detail for one in run.sanitizer):
        return Tag(f"{wording.nothing(run)} found", "data")
    return Tag("no verdict", "unwritten")


def _report(run: Hardware | Checked) -> Html:
    if isinstance(run, Run):
        return report(run, findings=FINDINGS)
    return render("note.html", text=str(run))


def _lost(run: Checked, numba: Run) -> str:
    is_lost = isinstance(run, Run) and not all(run.found(one.kind) for one in numba.findings)
    return _WEAKER * is_lost


def _compared(run: Hardware, numba: Hardware, why: str) -> str:
    if isinstance(run, NoRecording) or isinstance(numba, NoRecording):
        return ""
    if differences := cpp.differences(run, numba):
        what = "It ends otherwise than" if differences == ["ending"] else "Its outputs differ from"
        return f"{what} the numba.cuda run on the GPU. {why}"
    if run.ending != "finished":
        return ""
    if cpp.identical(run, numba):
        return "Its outputs are those of the numba.cuda run on the GPU."
    return "Its outputs are close to those of the numba.cuda run, but their last digits differ."
