"""A mystery's page: its notebook, with a form in place of each cell that a reader would edit."""

from pathlib import Path

import nbformat

from casebook.book.draw.listings import still_listing
from casebook.book.mystery_programs import PREFIX
from casebook.book.runner.labs import NO_SCRIPTS, put_form

_MODULE = "casebook.mysteries.in_page"


def add_forms(page: Path, notebook: Path) -> None:
    """`page` is the `notebook` after it ran, about to become a page."""
    mystery = nbformat.read(page, as_version=4)
    cells = {tag: cell for cell in mystery.cells for tag in cell.metadata.get("tags", ())}
    starter = cells["fix"].source.partition("\n")[2] + "\n"
    listing = still_listing(f"{page.stem.removeprefix(PREFIX)}.py", starter).body
    ours = {"lab": page.stem, "module": _MODULE}
    head, blank = cells["parameters"], notebook.read_text(encoding="utf-8")
    put_form(head, "mystery", "", **ours, notebook=blank)
    put_form(cells["fix"], "fix", listing + NO_SCRIPTS, **ours, starter=starter, hasChecker=True)
    unseen = f"<div hidden>{listing}</div>"  # for its colours
    put_form(cells["accuse"], "accuse", unseen + NO_SCRIPTS, **ours, starter=starter)
    put_form(cells["grade"], "grade", NO_SCRIPTS, **ours)
    for tag in ("symptom", "sanitizer"):
        cells[tag].metadata.tags = ["remove-input"]
    mystery.cells.remove(cells["jupyter-only"])
    mystery.cells.remove(head)  # which would come between the story and its symptom
    mystery.cells.insert(mystery.cells.index(cells["symptom"]) + 1, head)
    nbformat.write(mystery, page)
