"""`%%casebook`, which runs a cell as a program: on the GPU if there is one, or on the checker.

The cell is Python or CUDA C++.

%%casebook --n 100                         the program's own flags
%%casebook --interleave lanes -- --n 100   the checker's options first, as on the command line
"""

import contextlib
import io
import shlex
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from casebook.book import cpp_cells
from casebook.checker import cpu
from casebook.hardware import backends, gpu, sanitizer
from casebook.model import ignores
from casebook.model.run import Run

if TYPE_CHECKING:
    from casebook.book.bench import Bench

CELL = "your cell"  # in place of a file's name

_NUMBERS = ("--orders", "--order", "--blocks", "--steps")
_OPTIONS = ("--interleave", "--warp-order", "--queries", *_NUMBERS)


def run_cell(line: str, cell: str, backend: str, *, trusted: bool = False, **usual: Any) -> Run:
    """`usual` are the checker's options, to which `line` may add its own.

    A `trusted` program is known to end on a GPU. Any other is tried on the checker first.
    """
    options, args = _split(shlex.split(line))
    source = "\n" + cell  # so that line numbers match the cell's
    if "order" in options:
        usual.pop("orders", None)  # it replays one of them
    options = usual | options
    if backend == "gpu" and (trusted or not _may_hang_a_card(source, args, options)):
        if cpp_cells.is_cpp(source):
            return cpp_cells.on_gpu(source, args)
        return gpu.run("cell.py", args=args, source=source, tools=sanitizer.TOOLS)
    if backend == "gpu":
        print("This cell could hang a GPU, so it ran on the checker.")
    return _checked(source, args, options)


def install(function: Callable[[str, str], object]) -> None:
    """Make `function` the magic, if this is a notebook."""
    if shell := _shell():
        shell.register_magic_function(function, "cell", "casebook")


def register(backend: str, bench: "Bench | None" = None) -> None:
    """The magic of a page of the book. A lab's own stays, since it remembers cells to grade."""
    if shell := _shell():
        present = shell.find_cell_magic("casebook")
        if present is None or isinstance(present, _PageMagic):
            install(_PageMagic(backends.resolve(backend), bench))


@dataclass
class _PageMagic:
    """Run this cell as a program in Python or CUDA C++, with this line's words as its arguments."""

    backend: str
    bench: "Bench | None"

    def __call__(self, line: str, cell: str) -> object:
        from IPython.core.error import UsageError

        from casebook.book.draw.results import Result

        typed = f"%%casebook {line}".strip() + "\n" + cell.rstrip()
        experiment = self.bench.experiment_in(typed) if self.bench else None
        try:
            run = run_cell(line, cell, self.backend, trusted=experiment is not None)
        except ValueError as error:
            raise UsageError(str(error)) from None
        return Result(ignores.honoured(run), self.bench, experiment)


def _shell() -> Any:
    # A notebook has imported IPython already, and nothing else needs it.
    return (ipython := sys.modules.get("IPython")) and ipython.get_ipython()


def _split(words: list[str]) -> tuple[dict[str, Any], list[str]]:
    """The checker's options, and the program's arguments."""
    if "--" not in words or words[0].partition("=")[0] not in _OPTIONS:
        return {}, words
    end = words.index("--")
    ours = [part for word in words[:end] for part in word.split("=", 1)]
    if len(ours) % 2 or not set(ours[::2]) <= set(_OPTIONS):
        raise ValueError(
            f"before the --, give only these, each with a value: {', '.join(_OPTIONS)}"
        )
    pairs = zip(ours[::2], ours[1::2], strict=True)
    options = {name[2:].replace("-", "_"): _value(name, text) for name, text in pairs}
    return options, words[end + 1 :]


def _value(option: str, text: str) -> object:
    if option in _NUMBERS:
        if not text.isdecimal():
            raise ValueError(f"{option} takes a whole number, not {text!r}")
        return int(text)
    numbers = text.split(",")
    return tuple(map(int, numbers)) if all(map(str.isdecimal, numbers)) else text


def _checked(source: str, args: Sequence[str], options: dict[str, Any]) -> Run:
    if cpp_cells.is_cpp(source):
        return cpp_cells.on_checker(source, args, **options)
    return cpu.run(CELL, args=args, source=source, **options)


def _may_hang_a_card(source: str, args: Sequence[str], options: dict[str, Any]) -> bool:
    quick = {**options, "trace": False, "blocks": 16, "orders": 0}
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        sample = _checked(source, args, quick)
    return sample.ending == "limit" or any(
        error.kind == "divergent-barrier" for error in sample.errors
    )
