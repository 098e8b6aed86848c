"""The cells of a chapter that hold a program. Its file is the source, and this writes the cells:

    python -m casebook.book.cells [PAGE ...]

Such a cell has one of these under "casebook" in its metadata. `show` is what the site lists.

    {"experiment": "report", "show": ["a_function", "another"]}
    {"experiment": "fixed", "show": "diff"}
    {"example": "primer.py"}
    {"example": "hunt/stuck.py", "steps": 10000}
"""

import argparse
import json
import re
from pathlib import Path
from typing import Any

from casebook.book import BuildError, sources
from casebook.book.case import Case, load_case
from casebook.book.catalogue import EXAMPLES
from casebook.book.program import Program
from casebook.model.storage import write_text

KEY = "casebook"

Notebook = dict[str, Any]


def case_of(notebook: Notebook) -> Case:
    """The case on the page's Bench."""
    code = "".join(line for cell in notebook["cells"] for line in cell["source"])
    if not (named := re.search(r'Bench\("(\w+)"', code)):
        raise LookupError("a cell names an experiment, but the page has no Bench")
    return load_case(named[1])


def program_in(cell: dict[str, Any], notebook: Notebook) -> Program | None:
    if not (settings := cell["metadata"].get(KEY)):
        return None
    if "experiment" in settings:
        return Program.of(case_of(notebook).leading, settings["experiment"])
    file = EXAMPLES / settings["example"]
    order = {"steps": settings["steps"]} if "steps" in settings else {}
    return Program(file.name, file.read_text(encoding="utf-8"), order=order)


def filled(page: Path) -> str:
    """The text of the .ipynb file, with each program as its file now has it."""
    notebook = json.loads(page.read_bytes())
    for cell in notebook["cells"]:
        if program := program_in(cell, notebook):
            cell["source"] = program.cell.splitlines(keepends=True)
    return json.dumps(notebook, indent=1, sort_keys=True, ensure_ascii=False) + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(description="Write each program into its chapter's cell.")
    parser.add_argument("pages", nargs="*", metavar="PAGE", help="every page, if none is named")
    book = sources.root()
    try:
        for page in sources.notebooks(book, parser.parse_args().pages):
            if page.parent.name == sources.LABS:
                continue
            if (text := filled(book / page)) != (book / page).read_text(encoding="utf-8"):
                write_text(book / page, text)
                print(f"wrote {page}")
    except (BuildError, LookupError, OSError) as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
