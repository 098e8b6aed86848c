"""A lab's page: its notebook, with a form in place of each cell that a reader would edit."""

import re
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote

import nbformat

from casebook.book.draw.listings import still_listing
from casebook.book.runner.elements import element
from casebook.report.markup import Html

NO_SCRIPTS = '<p class="cb-note">To answer here, turn scripts on.</p>'


def put_form(cell: Any, tag: str, still: str, **settings: Any) -> None:
    html = Html(element(f"casebook-{tag}", settings, still))._repr_html_()
    cell.outputs = [nbformat.v4.new_output("display_data", {"text/html": html})]
    cell.metadata.tags = ["remove-input"]


def add_forms(page: Path, notebook: Path) -> None:
    """`page` is the `notebook` after it ran, about to become a page."""
    lab = nbformat.read(page, as_version=4)
    code = [cell for cell in lab.cells if cell.cell_type == "code"]
    parameters, reproduce, predict, fix, grade, expose = code
    _, *settings = re.findall(r"(?m)^(\w+) = (.*?)(?:  # (.*))?$", parameters.source)
    starter = fix.source.partition("\n")[2] + "\n"
    form = partial(put_form, lab=page.stem)

    def shown(cell: Any) -> str:
        return str(cell.outputs[-1].data["text/html"])

    form(parameters, "lab", "", notebook=notebook.read_text(encoding="utf-8"))
    form(reproduce, "reproduce", shown(reproduce), fields=settings)
    form(predict, "predict", NO_SCRIPTS, fields=[("answer", "", "")])
    form(fix, "fix", still_listing("exercise.py", starter).body + NO_SCRIPTS, starter=starter)
    inputs = re.findall(r"(\w+)=None", expose.source)
    form(expose, "expose", NO_SCRIPTS, fields=[(name, "", "") for name in inputs])
    lab.cells.remove(grade)
    for cell in lab.cells:
        if "cpp" in cell.metadata.get("tags", ()):
            cell.source = _with_download(cell.source, f"{page.stem}.cu")
    nbformat.write(lab, page)


def _with_download(section: str, name: str) -> str:
    (program,) = re.findall(r"(?s)```cuda\n(.*?)```", section)
    link = f'<a download="{name}" href="data:text/plain;charset=utf-8,{quote(program)}">{name}</a>'
    offer = f"This page cannot compile C++, so download {link} to work on your own machine.\n\n"
    return section.replace("<details>", f"{offer}<details>", 1)
