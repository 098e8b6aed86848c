"""A lab's notebook, made from its description.

After changing a `lab.py` or a case's title, write `notebooks/` again:

    python -m casebook.lab.notebook [CASE ...]
"""

import argparse
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from casebook.book import sources
from casebook.book.case import SHIPPED, Case, case_names, load_case
from casebook.lab import cpp, grading
from casebook.lab.assignment import Help
from casebook.lab.description import Description, Expose, Fix, Predict, Reproduce, load_description
from casebook.lab.own.sealed import SUFFIX, Sealed
from casebook.model.storage import write_text

Cell = dict[str, Any]

_NEEDS_NVCC = (
    "It needs no GPU, but it does need NVIDIA's compiler, which "
    "[Set up](../chapters/setup.md) shows how to install."
)
_METADATA = {
    "casebook": {"format": 1},
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python"},
}


def notebook(case: Case, lab: Description, given: Help = "solutions") -> str:
    """The text of the .ipynb file."""
    return document(
        [
            *_opening(case, lab.reproduce, given),
            *_predict(lab.predict, given),
            *_fix(lab.fix, given),
            *_also_in_cpp(case.name, lab.fix, given),
            *_expose(lab.expose, given),
        ]
    )


def of_own_lab(lab: Sealed, hint: str) -> str:
    file = lab.name + SUFFIX
    cells = [
        markdown_cell(
            f"# {lab.title}\n\nThis lab needs the package gpu-casebook, and the file `{file}` in "
            "the same folder. Your program is graded by the *checker*, a model of a GPU that runs "
            "on the CPU and reports faults, so you need no GPU."
        ),
        code_cell(f'from casebook.lab import Lab\n\nlab = Lab("{file}", "cpu")'),
    ]
    if lab.question:
        cells += (
            markdown_cell(f"## Predict\n\n{lab.question}"),
            code_cell("lab.predict(None)", "predict"),
        )
    return document([*cells, *_fix(replace(lab.fix, hint=hint), "hints" if hint else "none", "")])


def document(cells: Sequence[Cell]) -> str:
    stored = {
        "cells": [{**cell, "id": f"cell-{number}"} for number, cell in enumerate(cells)],
        "metadata": _METADATA,
        "nbformat": 4,
        "nbformat_minor": 5,
    }
    return json.dumps(stored, indent=1, sort_keys=True, ensure_ascii=False) + "\n"


def write(name: str, book: Path) -> Path:
    """Write the case's lab into the book's notebooks, and return its path."""
    file = book / "notebooks" / f"{name}.ipynb"
    write_text(file, notebook(load_case(name), load_description(name)))
    return file


def for_copying(text: str) -> str:
    """The notebook with the names of the book's pages in place of links, which would be dead."""
    return re.sub(r"\[((?:`[^`\n]*`|[^][`\n])+)\]\(\.\./chapters/[\w.]+\)", r"“\1”", text)


def _opening(case: Case, reproduce: Reproduce, given: Help) -> list[Cell]:
    chosen = {"variant": SHIPPED, **reproduce.parameters}
    notes = {
        "backend": 'or "cpu" or "gpu"',
        "variant": " ".join(f"or {_literal(fix)}" for fix in case.fixes),
        **reproduce.notes,
    }
    if given != "solutions":  # a variant's name can tell what the fix is
        del notes["variant"]
    settings = [
        f"{name} = {_literal(value)}" + (f"  # {notes[name]}" if name in notes else "")
        for name, value in {"backend": "auto", **chosen}.items()
    ]
    return [
        markdown_cell(
            f"# {case.title} (lab)\n\n"
            f"This lab goes with the chapter [{case.title}](../chapters/{case.name}.ipynb). "
            "You can do it in the book's page, with nothing installed, or in Jupyter: "
            "[Set up](../chapters/setup.md) says how. "
            "Your answers are graded by the *checker*, a model of a GPU that runs on the CPU and "
            "reports faults, so you need no GPU."
        ),
        code_cell("\n".join(settings), "parameters"),
        markdown_cell(
            "First, try the chapter's *reproducer*, the small program that has the bug. "
            f'{reproduce.text} The `"{SHIPPED}"` variant is the code with its fault.'
        ),
        code_cell(
            "from casebook.lab import Lab\n\n"
            f'lab = Lab("{case.name}", backend)\n'
            + _call("lab.reproduce", [f"{name}={name}" for name in chosen])
        ),
    ]


def _call(function: str, arguments: list[str]) -> str:
    """As the formatter would leave it, since the notebooks are linted too."""
    line = f"{function}({', '.join(arguments)})"
    rows = "".join(f"    {each},\n" for each in arguments)
    return line if len(line) <= 100 else f"{function}(\n{rows})"


def _predict(predict: Predict, given: Help) -> list[Cell]:
    solution = f"```python\nlab.predict({_literal(predict.answer)})\n```\n\n{predict.explanation}"
    return [
        markdown_cell(f"## 1. Predict\n\n{predict.question}"),
        code_cell("lab.predict(None)", "predict"),
        *_help(given, predict.hint, solution, "predict-help"),
    ]


def _fix(fix: Fix, given: Help, number: str = "2. ") -> list[Cell]:
    task = f"{fix.task}\n\nEdit the program and run it, and then grade it. {rules(fix)}"
    if fix.is_cpp:
        task = f"This exercise is in CUDA C++. {_NEEDS_NVCC}\n\n{task}"
    return [
        markdown_cell(f"## {number}Fix\n\n{task}"),
        code_cell(f"%%casebook\n{fix.starter.strip()}", "fix"),
        code_cell("lab.grade()"),
        *_help(given, fix.hint, _solved(fix), "fix-help"),
    ]


def _solved(fix: Fix) -> str:
    near_miss = f"**A near miss.** {fix.why_it_misses}\n\n{diff_block(fix.near_miss)}"
    return f"{diff_block(fix.solution)}\n\n{near_miss}"


def _also_in_cpp(name: str, fix: Fix, given: Help) -> list[Cell]:
    """As text, since a cell of code would need nvcc of all who run the notebook."""
    if fix.cpp is None or fix.is_cpp:
        return []
    text = (
        "### The same exercise in C++\n\n"
        f"You can make this fix in CUDA C++ instead, and it meets the same trials. {_NEEDS_NVCC} "
        "In Jupyter, put the program in a `%%casebook` cell, run it, and call `lab.grade()`. Or "
        f"edit it as the file `{name}.cu`, and grade that:\n\n"
        f"```sh\ncasebook grade {name}.cu\n```\n\n"
        "<details><summary>The program in C++</summary>\n\n"
        f"```cuda\n{cpp.starter_file(name, fix)}```\n\n</details>"
    )
    fix = fix.in_cpp()
    return [
        markdown_cell(text, "cpp"),
        *_help(given, fix.hint, _solved(fix), "cpp-help", " for C++"),
    ]


def rules(fix: Fix) -> str:
    main = f"main({', '.join(grading.parameters(fix))})"
    required = [
        f"`{main}` must keep its arguments, and return its result as it does now.",
        fix.by_kernels,
        *(demand.sentence for demand in fix.demands),
    ]
    if fix.is_cpp:
        required = cpp.requirements(fix)
    return (
        f"The grader calls `{fix.function}` with many inputs, in several orders of the threads. It "
        "looks only at what the program does, so any style will do. Every result must be right, "
        "the checker must find no fault, and:\n\n"
    ) + "\n".join(f"- {sentence}" for sentence in required)


def _expose(expose: Expose, given: Help) -> list[Cell]:
    solution = f"```python\n{_expose_call(expose.answer)}\n```\n\n{expose.explanation}"
    return [
        markdown_cell(f"## 3. Expose\n\n{expose.task}"),
        code_cell(_expose_call(dict.fromkeys(expose.answer)), "expose"),
        *_help(given, expose.hint, solution, "expose-help"),
    ]


def _expose_call(inputs: Mapping[str, Any]) -> str:
    return f"lab.expose({', '.join(f'{name}={_literal(one)}' for name, one in inputs.items())})"


def _literal(value: object) -> str:
    if isinstance(value, str):
        return json.dumps(value)
    return re.sub(r"-?\b(inf|nan)\b", r'float("\g<0>")', repr(value))


def diff_block(patch: str) -> str:
    hunks = patch.strip("\n").removeprefix("@@\n")
    return f"```diff\n{hunks}\n```"


def _help(given: Help, hint: str, solution: str, tag: str, suffix: str = "") -> list[Cell]:
    texts = {"Hint": hint, "Solution": solution} if given == "solutions" else {"Hint": hint}
    folds = [
        f"<details><summary>{title}{suffix}</summary>\n\n{text}\n\n</details>"
        for title, text in texts.items()
    ]
    return [] if given == "none" else [markdown_cell("\n\n".join(folds), tag)]


def markdown_cell(text: str, *tags: str) -> Cell:
    metadata = {"tags": list(tags)} if tags else {}
    return {"cell_type": "markdown", "metadata": metadata, "source": text.splitlines(keepends=True)}


def code_cell(text: str, *tags: str) -> Cell:
    return {
        **markdown_cell(text, *tags),
        "cell_type": "code",
        "execution_count": None,
        "outputs": [],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description="Write the labs' notebooks from their lab.py.")
    parser.add_argument("cases", nargs="*", metavar="CASE", help="every case, if none is named")
    names = parser.parse_args().cases or case_names()
    if unknown := set(names) - set(case_names()):
        parser.error(f"there is no case {min(unknown)!r}; the cases are: {', '.join(case_names())}")
    for name in names:
        print(f"wrote {write(name, sources.root())}")


if __name__ == "__main__":
    main()
