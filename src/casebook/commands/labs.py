"""Copy labs and mysteries to a folder, to do or to hand out. A file that is there is kept."""

import argparse
import sys
from pathlib import Path

from casebook.commands import needs_dependencies


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", type=Path, metavar="DIR")
    add(
        "labs",
        nargs="*",
        metavar="LAB",
        help="a lab's name, or a teacher's .py file (default: all of the book's)",
    )
    add("--no-solutions", action="store_true", help="leave out the solutions and the hints")
    add("--hints", action="store_true", help="leave out the solutions, and keep the hints")
    add("--cpp", action="store_true", help="add each lab in C++, as a notebook and as a .cu file")


@needs_dependencies
def run(arguments: argparse.Namespace) -> int:
    from casebook.book import copies
    from casebook.lab import shelf
    from casebook.lab.assignment import Help

    given: Help = "hints" if arguments.hints else "none" if arguments.no_solutions else "solutions"
    try:
        labs = shelf.find(arguments.labs or shelf.names())
        handouts = [lab.handout(given) for lab in labs.values()]
        handouts += [lab.handout_in_cpp(given) for lab in labs.values() if arguments.cpp]
        files = {arguments.folder / name: one[name] for one in handouts for name in one}
        if given != "solutions" or not labs.keys() <= set(shelf.names()):
            _refuse_other_versions(files)
        for line in copies.write_new(files):
            print(line)
    except (OSError, LookupError, ValueError) as error:
        print(f"casebook labs: {error}", file=sys.stderr)
        return 1
    return 0


def _refuse_other_versions(files: dict[Path, str]) -> None:
    """Keeping one would hand out its solutions, or a lab as it was before an edit."""
    for file, text in files.items():
        if file.exists() and file.read_text(encoding="utf-8", errors="replace") != text:
            raise FileExistsError(
                f"{file} is there already, and is not this handout. Nothing was written: "
                "remove it, or choose another folder"
            )
