"""Copy the lab notebooks to a folder of your own. A file that is there already is kept."""

import argparse
import sys
from pathlib import Path

from casebook.commands import needs_dependencies


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR")


@needs_dependencies
def run(arguments: argparse.Namespace) -> int:
    from casebook.book import BuildError, copies, sources
    from casebook.lab.notebook import for_copying

    try:
        labs = {
            arguments.folder / lab.name: for_copying(lab.read_text(encoding="utf-8"))
            for lab in sorted((sources.root() / sources.LABS).glob("*.ipynb"))
        }
        for line in copies.write_new(labs):
            print(line)
    except (BuildError, OSError) as error:
        print(f"casebook labs: {error}", file=sys.stderr)
        return 1
    return 0
