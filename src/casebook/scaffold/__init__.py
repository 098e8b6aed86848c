"""A new case, copied from `template/`: a small made-up bug with its chapter and its lab."""

import importlib
import keyword
import re
import shutil
import sys
from pathlib import Path

from casebook.book import catalogue, cells, sources
from casebook.book.case import CASES
from casebook.lab import notebook

_TEMPLATE = Path(__file__).with_name("template")
_PLACEHOLDER = "new_case"


def new_case(name: str) -> list[Path]:
    """Returns the files that it wrote. If it raises, it has left none."""
    book = sources.root()
    if not CASES.resolve().is_relative_to(book):
        raise ValueError("a case is added to a clone of the book, installed with `pip install -e`")
    _require_free(name, book)
    folder, chapter = CASES / name, book / "chapters" / f"{name}.ipynb"
    lab = book / sources.LABS / f"{name}.ipynb"
    targets = {
        file: chapter
        if file.suffix == ".ipynb"
        else folder / str(file.relative_to(_TEMPLATE)).replace(_PLACEHOLDER, name)
        for pattern in ("[!.]*.*", "cpp/[!.]*.*")
        for file in sorted(_TEMPLATE.glob(pattern))
    }
    (folder / "cpp").mkdir(parents=True)
    try:
        for file, target in targets.items():
            text = file.read_text(encoding="utf-8").replace(_PLACEHOLDER, name)
            target.write_text(text, encoding="utf-8")
        importlib.invalidate_caches()
        notebook.write(name, book)
        chapter.write_text(cells.filled(chapter), encoding="utf-8")
        return [*targets.values(), lab]
    except BaseException:
        shutil.rmtree(folder)
        chapter.unlink(missing_ok=True)
        lab.unlink(missing_ok=True)
        raise


def _require_free(name: str, book: Path) -> None:
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,39}", name) or keyword.iskeyword(name):
        raise ValueError(f"a name is up to 40 of a-z, 0-9 and _, like lost_update; not {name!r}")
    # A reader saves the reproducer as NAME.py, where it would hide a module of that name.
    modules = {"casebook", "numba", "numpy", *sys.stdlib_module_names}
    pages = {page.stem for page in sources.pages(book)}
    if name in {*modules, *pages, *catalogue.FOLDERS} or (CASES / name).exists():
        raise ValueError(f"the name {name} is taken")
