"""What stands with a program on a page: in Jupyter under its cell, and on the site in its place."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from casebook.book.case import SHIPPED, Case
from casebook.book.cpp_checks import NoCompiler
from casebook.book.draw import commands, listings
from casebook.book.draw.evidence import FINDINGS
from casebook.book.draw.functions import extent, spans
from casebook.book.draw.tabs import tabs
from casebook.book.magic import CELL
from casebook.book.markup import render
from casebook.book.program import Program
from casebook.book.runner import elements
from casebook.book.variants import marked_lines, unmarked
from casebook.model.run import Run
from casebook.report import viewer, wording
from casebook.report.markup import Html

if TYPE_CHECKING:
    from casebook.book.bench import Bench

_LOOK_FIRST = "To find the fault yourself, look first: Run marks what the checker finds."
_NOT_HERE = "A page cannot compile C++. To edit and run the program, use the numba.cuda version."
_ONLY_THE_MODEL = (
    "A page cannot compile C++. To edit and run this program, download it or open the chapter in "
    "Jupyter. The model in the other tab runs here."
)


@dataclass(frozen=True, repr=False)
class Result:
    """The value of a `%%casebook` cell. `experiment` is set while its text is the book's own."""

    run: Run
    bench: "Bench | None" = None
    experiment: str | None = None

    def __repr__(self) -> str:
        return repr(self.run)

    def _repr_mimebundle_(self, **_: object) -> tuple[dict[str, str], dict[str, Any]]:
        shown = viewer.report_and_viewer(self.run)
        # What `on_site` cannot learn from the files, since it depends on where the notebook ran.
        facts = {"where": str(self.run.where), "error": self.run.error, "cpp": ""}
        if self.bench and self.experiment:
            case, name = self.bench.case, self.experiment
            program, variant = Program.of(case.leading, name), case.experiment(name).variant
            folded = bool(marked_lines(program.source) and self.run.findings)
            shown = render("result.html", report=shown, run=self.run, folded=folded)
            shown += listings.reveal(program.name, program.source)
            if variant != SHIPPED:
                shown += listings.diff_of(case.leading, variant, case.leading.base(variant))
            facts["cpp"] = (cpp_run := _cpp_run(self.bench, name)).body
            if case.only_models:
                shown += commands.for_cpp(program, case.experiment(name).tools)
                printed, run = self.bench.as_script(name)
                facts |= {"where": str(run.where), "error": run.error, "printed": printed}
                shown = tabs(_model(case, name, printed, run), shown, case.only_models)
            else:
                cpp = _in_cpp(case, name, {"show": "diff" if variant != SHIPPED else ()}, cpp_run)
                shown = tabs(shown + commands.for_python(program), cpp)
        return {"text/html": shown._repr_html_()}, {"casebook": facts}


def on_site(
    program: Program,
    case: Case | None,
    settings: Mapping[str, Any],
    printed: str,
    facts: Mapping[str, Any],
) -> Html:
    """`settings` are the cell's, as `cells` describes them, and `facts` are from its Result."""
    show = settings.get("show", ())
    if case and case.only_models:  # the cell held C++, and a page's editor takes only numba
        program, printed = Program.of(case, settings["experiment"]), facts["printed"]
        if show != "diff":
            show = [one for one in show if one in spans(program.name, program.source)]
    name, source = program.name, program.source
    if case and show == "diff":
        variant = case.experiment(settings["experiment"]).variant
        shown = listings.diff_of(case, variant, case.base(variant))
        shown += _runner(program, case, Html(""), listings.first_change(case, variant))
    else:
        still = listings.still_listing(name, source, *show)
        shown = _runner(program, case, still, *extent(name, source, show))
        if case and marked_lines(source) and case.numba_kinds:
            shown = render("note.html", text=_LOOK_FIRST) + shown
    # A cell has one line more than its file, for `%%casebook`.
    error = re.sub(rf"{CELL}:(\d+)", lambda at: f"{name}:{int(at[1]) - 1}", facts["error"] or "")
    shown += commands.prints(printed, facts["where"], error, _numba_name(case))
    if show != "diff":
        shown += listings.reveal(name, source, *show)
    if not case:
        return shown
    cpp = _in_cpp(case, settings["experiment"], settings, Html(facts["cpp"], viewer.ASSETS))
    return tabs(shown + commands.for_python(program), cpp, case.only_models)


def try_it(bench: "Bench", experiment: str) -> Html:
    """A further run of a file that the page has listed."""
    case, in_cpp = bench.case, _cpp_run(bench, experiment)
    if not case.experiment(experiment).numba:
        return in_cpp
    program = Program.of(case, experiment)
    line = min(marked_lines(program.source), default=1)
    shown = _runner(program, case, Html(""), line)
    shown += commands.prints(*bench.as_script(experiment), lead=_numba_name(case))
    shown += commands.for_python(program)
    return tabs(shown, in_cpp if in_cpp.body else None, case.only_models)


def _model(case: Case, experiment: str, printed: str, run: Run) -> Html:
    """The numba program, as it stands under a notebook's cell of C++."""
    program, variant = Program.of(case, experiment), case.experiment(experiment).variant
    if variant == SHIPPED:
        shown = listings.still_listing(program.name, program.source)
    else:
        shown = listings.diff_of(case, variant, case.base(variant))
    shown += commands.prints(printed, run, lead=_numba_name(case))
    return shown + commands.for_python(program)


def _numba_name(case: Case | None) -> str:
    """What a model prints must not pass for the output of the C++ program beside it."""
    return "The numba model" if case and case.only_models else "The program"


def _runner(
    program: Program, case: Case | None, still: Html, line: int, last_line: int | None = None
) -> Html:
    name = program.name
    menu = elements.variants(case) if case else [elements.program(name, unmarked(program.source))]
    order = dict(zip(program.order, program.options[1::2], strict=True))
    if steps := order.pop("steps", None):  # the page has no box for it alone
        order["flags"] = f"--steps {steps}"
    return Html(
        elements.runner(
            menu,
            name,
            still.body,
            line=line,
            last_line=last_line,
            flags=program.flags,
            order=order,
        )
    )


def _cpp_run(bench: "Bench", experiment: str) -> Html:
    """The C++ program's results and commands, or nothing if it does not run this experiment."""
    cpp = bench.case.cpp
    if not cpp or experiment not in cpp.experiments:
        return Html("")
    chosen = cpp.experiments[experiment]
    program = Program.of(cpp, experiment)
    checked = bench.check_cpp(experiment)
    if isinstance(checked, NoCompiler):
        shown = render("note.html", text=str(checked))
    else:
        # A full trace weighs a megabyte, and with no finding it shows only how the run began.
        has_viewer = bool(checked.findings or not (checked.trace and checked.trace.dropped))
        kept = checked if has_viewer else replace(checked, trace=None)
        report, verdict = viewer.report_and_viewer(kept, FINDINGS), wording.summary(checked)
        shown = render("cpp_result.html", report=report, verdict=verdict, has_viewer=has_viewer)
        shown = commands.cpp_prints(checked) + shown
    shown += commands.cpp_prints(bench.cpp(experiment))
    return shown + commands.for_cpp(program, chosen.tools)


def _in_cpp(case: Case, experiment: str, settings: Mapping[str, Any], run: Html) -> Html | None:
    variant, show = case.experiment(experiment).variant, settings.get("show", ())
    if not (cpp := case.cpp) or variant not in cpp.variants:
        return None
    if show == "diff":
        return listings.diff_of(cpp, variant, cpp.base(variant)) + run
    name, source = cpp.file_name(variant), cpp.source(variant)
    functions = _counterparts(spans(name, source), show or spans("", case.source(variant)))
    note = render("note.html", text=_ONLY_THE_MODEL if case.only_models else _NOT_HERE)
    listing = listings.still_listing(name, source, *functions)
    return listing + note + listings.reveal(name, source, *functions) + run


def _counterparts(
    in_cpp: Mapping[str, range], wanted: Sequence[str] | Mapping[str, range]
) -> list[str]:
    """The C++ needs only one of the functions, since it may be divided otherwise."""
    shared = [function for function in wanted if function in in_cpp and function != "main"]
    if not shared:
        raise LookupError(f"the C++ program has none of the functions {', '.join(wanted)}")
    return shared
