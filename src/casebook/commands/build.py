"""Run every notebook, and build the book's site."""

import argparse
import sys
import time
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("_build/html"),
        metavar="DIR",
        help="the site's folder: new, empty or from an earlier build (default: %(default)s)",
    )
    parser.add_argument(
        "--backend",
        choices=("auto", "cpu", "gpu"),
        default="auto",
        help="cpu shows recorded GPU results, gpu live ones; auto is gpu if one works (default)",
    )
    parser.add_argument(
        "--only",
        nargs="+",
        default=[],
        metavar="NAME",
        help="build only these pages, such as primer or chapters/primer",
    )


def run(arguments: argparse.Namespace) -> int:
    from casebook.book import BuildError, sources
    from casebook.book.build import build
    from casebook.runs.gpu import Unavailable

    def report(line: str) -> None:
        print(f"{line}\n", end="", flush=True)  # in one write, since threads call it

    start = time.monotonic()
    try:
        build(sources.root(), arguments.out, arguments.backend, arguments.only, report)
    except (BuildError, Unavailable, OSError) as error:
        print(f"casebook build: {error}", file=sys.stderr)
        return 1
    report(f"Built in {time.monotonic() - start:.0f} s: {arguments.out.resolve() / 'index.html'}")
    return 0
