"""Copy the lab notebooks to a folder of your own. A file that is there already is kept."""

import argparse
import sys
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR")


def run(arguments: argparse.Namespace) -> int:
    from casebook.book import BuildError, sources

    try:
        labs = sorted((sources.root() / "notebooks").glob("*.ipynb"))
        arguments.folder.mkdir(parents=True, exist_ok=True)
        for lab in labs:
            target, content = arguments.folder / lab.name, lab.read_bytes()
            try:
                with target.open("xb") as copy:
                    copy.write(content)
                print(f"copied {target}")
            except FileExistsError:
                print(f"kept   {target}")
    except (BuildError, OSError) as error:
        print(f"casebook labs: {error}", file=sys.stderr)
        return 1
    return 0
