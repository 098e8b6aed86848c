"""Copy the whole book, as notebooks, to a folder of your own. A file that is there is kept."""

import argparse
import shlex
import sys
from pathlib import Path

from casebook.commands import needs_dependencies


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR")


@needs_dependencies
def run(arguments: argparse.Namespace) -> int:
    import casebook.book.markup  # noqa: F401  # a light install could copy them, but not run them
    from casebook.book import BuildError, copies, sources

    try:
        book = sources.root()
        # All that a chapter links to, each in its own folder, so that every link holds.
        texts = {page: (book / page).read_text(encoding="utf-8") for page in sources.pages(book)}
        files = {
            arguments.folder / at: text for at, text in (texts | sources.reproducers()).items()
        }
        for line in copies.write_new(files):
            print(line)
    except (BuildError, OSError) as error:
        print(f"casebook chapters: {error}", file=sys.stderr)
        return 1
    folder = shlex.quote(str(arguments.folder))
    print(f"Run `jupyter lab {folder}`, open chapters/index.ipynb, and choose Run All Cells.")
    return 0
