"""Subcommands: each has a one-line docstring, `add_arguments(parser)` and `run(arguments)`.

All are imported at start-up, so each imports what it needs inside `run`.
"""


def say(line: str) -> None:
    print(f"{line}\n", end="", flush=True)  # in one write, since threads call it
