"""Run every notebook, and build the book's site."""

import argparse
import os
import shlex
import shutil
import sys
import time
from pathlib import Path

from casebook.commands import needs_dependencies, say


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
        action="extend",
        default=[],
        metavar="NAME",
        help="build only these pages, such as primer or chapters/primer",
    )
    parser.add_argument(
        "--fresh",
        action="store_true",
        help="run every notebook, even one whose inputs are the same as in an earlier build",
    )
    parser.add_argument(
        "--repository",
        metavar="URL",
        help="https://github.com/OWNER/NAME, for source links and the labs' Colab buttons",
    )


@needs_dependencies
def run(arguments: argparse.Namespace) -> int:
    from casebook.book import BuildError, sources
    from casebook.book.build import build
    from casebook.book.repository import Repository
    from casebook.hardware.gpu import Unavailable

    start = time.monotonic()
    try:
        repository = None if arguments.repository is None else Repository.at(arguments.repository)
        book, out = sources.root(), arguments.out
        build(book, out, arguments.backend, arguments.only, say, repository, arguments.fresh)
    except (BuildError, Unavailable, OSError) as error:
        print(f"casebook build: {error}", file=sys.stderr)
        return 1
    say(f"Built in {time.monotonic() - start:.0f} s: {arguments.out.resolve() / 'index.html'}")
    serve = shlex.join([_command(), "serve", str(arguments.out)])
    say(f"To read it, and run its programs in the page: {serve}")
    return 0


def _command() -> str:
    """As the reader can type it: `make book` leaves its environment inactive."""
    started = Path(sys.argv[0])
    return (
        os.path.relpath(started)
        if started.name == "casebook" and not shutil.which("casebook")
        else "casebook"
    )
