"""Where the book's pages are, in a clone or in an installed wheel."""

import shutil
from collections.abc import Collection
from pathlib import Path

from casebook.book import BuildError, hunt
from casebook.book.case import case_names, load_case
from casebook.book.catalogue import EXAMPLES
from casebook.book.variants import unmarked

LABS = "notebooks"
FOLDERS = ("chapters", LABS)
SETTINGS = ("_config.yml", "_toc.yml")


def root() -> Path:
    """The folder that holds _config.yml, _toc.yml, chapters and notebooks."""
    here = Path(__file__).resolve().parent
    for folder in (here / "content", here.parent.parent.parent):
        if (folder / "_config.yml").is_file():
            return folder
    raise BuildError("this installation does not hold the book's pages; install it again")


def pages(book: Path, only: Collection[str] = ()) -> list[Path]:
    """Every page, relative to `book`, or those named: as "primer", or "chapters/primer"."""
    found = [
        file.relative_to(book)
        for folder in FOLDERS
        for file in sorted((book / folder).glob("*"))
        if file.suffix in (".md", ".ipynb") and not file.name.startswith(".")
    ]
    chosen: list[Path] = []
    for name in only:
        named = [page for page in found if name in (page.stem, docname(page), page.as_posix())]
        if not named:
            known = ", ".join(dict.fromkeys(page.stem for page in found))
            raise BuildError(f"there is no page {name!r}; the pages are: {known}")
        chosen += named
    return list(dict.fromkeys(chosen)) or found


def notebooks(book: Path, only: Collection[str] = ()) -> list[Path]:
    return [page for page in pages(book, only) if page.suffix == ".ipynb"]


def docname(page: Path) -> str:
    """The page's name in _toc.yml."""
    return page.with_suffix("").as_posix()


def stage(book: Path, target: Path) -> None:
    """Copy into `target` all that Jupyter Book reads, except the pages."""
    for name in SETTINGS:
        shutil.copyfile(book / name, target / name)
    for folder in FOLDERS:
        if (book / folder).is_dir():
            ignore = shutil.ignore_patterns("*.md", "*.ipynb", ".*", "__pycache__")
            shutil.copytree(book / folder, target / folder, ignore=ignore, dirs_exist_ok=True)
    # Jupyter Book loads every style sheet and script in a _static folder at the top.
    if (static := target / "chapters" / "_static").is_dir():
        shutil.copytree(static, target / "_static")


def reproducers(only: Collection[str] = ()) -> dict[Path, str]:
    """The examples and every variant of every case, by their place in the book.

    With `only`, the variants are of the cases that it names.
    """
    examples = [*EXAMPLES.glob("gallery/*.py"), *EXAMPLES.glob("*.cu"), EXAMPLES / "differences.py"]
    texts = {one.name: one.read_text(encoding="utf-8") for one in examples}
    texts |= hunt.files()
    for name in case_names():
        if not only or any(name in page for page in only):
            case = load_case(name)
            for program in (case, case.cpp) if case.cpp else (case,):
                texts |= {
                    program.file_name(v): unmarked(program.source(v)) for v in program.variants
                }
    return {Path("reproducers", name): text for name, text in texts.items()}


def copy_reproducers(target: Path, only: Collection[str] = ()) -> None:
    (target / "reproducers").mkdir()
    for file, text in reproducers(only).items():
        (target / file).write_text(text, encoding="utf-8")
