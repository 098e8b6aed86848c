"""What changes when a notebook that has run becomes a page of the site.

A notebook's outputs are made for Jupyter. On the site a program's cell is an editor, links lead to
pages, the two languages are tabs, one switch shows all of the checking code, and a chapter ends
with the next step on the path from the easiest to the hardest.
"""

import re
from pathlib import Path
from typing import Any

import nbformat

from casebook.book import cells, contents
from casebook.book.case import Case
from casebook.book.draw import cards, results, tabs
from casebook.book.markup import render
from casebook.book.program import Program

_PAGE_LINK = re.compile(r'(<a [^>]*?href="[\w./-]+)\.(?:ipynb|md)(?=[#"])')
_DOWNLOAD = re.compile(r'<a download="([\w.]+)" href="data:[^"]*"')


def prepare(page: Path) -> None:
    notebook = nbformat.read(page, as_version=4)
    notebook.cells += [_onward(case) for case in contents.cases() if case.chapter == page.stem]
    checked = False
    for number, cell in enumerate(notebook.cells):
        if program := cells.program_in(cell, notebook):
            _as_editor(cell, program, notebook)
        if "hide-input" in (tags := cell.metadata.get("tags", [])):
            tags[tags.index("hide-input")], checked = "checking-code", True
        for at, output in enumerate(cell.get("outputs", ())):
            if html := output.get("data", {}).get("text/html"):
                name = f"cb-tabs-{number}-{at}"
                output.data["text/html"] = tabs.as_tab_sets(_linked_to_site(html), name)
    if checked:
        title, _, rest = notebook.cells[0].source.partition("\n")
        notebook.cells[0].source = f"{title}\n\n{render('checking_code.html').body}\n\n{rest}"
    nbformat.write(notebook, page)


def _onward(case: Case) -> Any:
    shown = nbformat.v4.new_output("display_data", {"text/html": cards.onward(case)._repr_html_()})
    source = "cards.onward(case)"  # MyST-NB leaves out a cell with none
    hidden = {"tags": ["remove-input"]}
    return nbformat.v4.new_code_cell(source, outputs=[shown], metadata=hidden, id="onward")


def _as_editor(cell: Any, program: Program, notebook: Any) -> None:
    settings = cell.metadata.pop(cells.KEY)
    *streams, result = cell.outputs
    printed = "".join(one.text for one in streams if one.get("name") == "stdout")
    case = cells.case_of(notebook) if "experiment" in settings else None
    shown = results.on_site(program, case, settings, printed, result.metadata[cells.KEY])
    cell.outputs = [nbformat.v4.new_output("display_data", {"text/html": shown._repr_html_()})]
    cell.metadata.tags = ["remove-input"]


def _linked_to_site(html: str) -> str:
    return _DOWNLOAD.sub(r'<a download href="../reproducers/\1"', _PAGE_LINK.sub(r"\1.html", html))
