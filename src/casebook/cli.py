"""The `casebook` command. Each subcommand is a module of `casebook.commands`."""

import argparse
import importlib
import pkgutil
import sys
from collections.abc import Sequence

from casebook import commands, termination


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="casebook", description="Build GPU Casebook, or check a CUDA program."
    )
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for found in pkgutil.iter_modules(commands.__path__):
        module = importlib.import_module(f"{commands.__name__}.{found.name}")
        command = subparsers.add_parser(found.name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(command)
        command.set_defaults(run=module.run)

    # argparse cannot mix options with a tail of arguments that belongs to another program.
    words = list(sys.argv[1:] if argv is None else argv)
    split = words.index("--") if "--" in words else len(words)
    arguments = parser.parse_args(_joined(words[:split]))
    arguments.tail = words[split + 1 :]
    arguments.is_main = argv is None  # the process ends with the command
    try:
        with termination.as_interrupt():
            return int(arguments.run(arguments))
    except KeyboardInterrupt:
        print("casebook: interrupted", file=sys.stderr)
        return 130


def _joined(words: list[str]) -> list[str]:
    """argparse would take the value in `--nvcc -G` for an option of ours."""
    rest = iter(words)
    return [f"{word}={next(rest, '')}" if word == "--nvcc" else word for word in rest]
