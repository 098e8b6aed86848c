"""Run a CUDA C++ or numba.cuda program, and report the faults in its kernels."""

import argparse
import contextlib
import sys
import traceback
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from casebook import garbage
from casebook.model.schedules import INTERLEAVINGS, QUERIES, warp_order

if TYPE_CHECKING:
    from casebook.model.run import Run

_EPILOG = """Words after -- go to the program. A FILE of - is standard output. Exit status: 0 clean,
or warnings only; 1 errors; 2 no errors, but it could not be checked. The comment
`// casebook: ignore[KIND]`, or in Python `# casebook: ignore[KIND]`, accepts a finding on its
line."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = _EPILOG
    add = parser.add_argument
    add(
        "program",
        nargs="+",
        metavar="PROGRAM",
        help="C++ files or an executable; a script, a notebook, or with -m a module",
    )
    add(
        "--nvcc",
        action="append",
        default=[],
        metavar="FLAGS",
        help='for the C++ compiler, such as "-I include -DN=4"',
    )
    add("-m", dest="module", action="store_true", help="run PROGRAM as `python -m` would")
    add("--backend", choices=("cpu", "gpu"), default="cpu", help="gpu uses compute-sanitizer")
    add("--json", metavar="FILE", help="write the findings as JSON")
    add("--html", metavar="FILE", help="write the report and trace viewer as one page")
    add("--sarif", metavar="FILE", help="write the findings as SARIF 2.1.0")
    add("--strict", action="store_true", help="exit with 1 for warnings too")
    add("--blocks", type=int, metavar="N", help="check only N blocks of each launch")
    add("--steps", type=int, metavar="N", help="work before a kernel counts as endless")
    add("--warp-order", type=warp_order, metavar="ORDER", help="forward, reverse, or such as 2,0,1")
    add(
        "--interleave",
        choices=INTERLEAVINGS,
        help="; ".join(map(": ".join, INTERLEAVINGS.items())),
    )
    add("--orders", type=int, metavar="N", help="run each launch again in N random orders")
    add("--order", type=int, metavar="SEED", help="run in one of those orders alone")
    add("--queries", choices=QUERIES, help="the first answer to a query of an event or a stream")
    add("--timeout", type=float, metavar="SECONDS", help="for a run on a GPU, or C++ host code")


def run(arguments: argparse.Namespace) -> int:
    if not arguments.is_main:
        return _run(arguments)
    with garbage.imported_for_life(_needed(arguments)):
        return _run(arguments)


def _needed(arguments: argparse.Namespace) -> Iterator[str]:
    """The large modules that this check is sure to import."""
    from casebook.model import programs

    yield "casebook.hardware.gpu"
    yield "casebook.report.destinations"
    if arguments.backend != "cpu":
        return
    if arguments.module or arguments.program[0].endswith((".py", ".ipynb")):
        yield "casebook.checker.cpu"
        yield "numba"
    elif programs.is_cpp(arguments.program[0]):
        yield "casebook.checker.frontends.cudart.hosting"


def _run(arguments: argparse.Namespace) -> int:
    from casebook.hardware.gpu import Unavailable
    from casebook.report import destinations, status

    with destinations.own_copy(sys.stderr) as stream:
        try:
            return _check(arguments, stream)
        except (OSError, ValueError, Unavailable) as error:
            print(f"casebook check: {error}", file=stream)
        except Exception:  # left to Python, it would exit with the status that means findings
            traceback.print_exc(file=stream)
    return status.UNCHECKED


def _check(arguments: argparse.Namespace, stream: TextIO) -> int:
    import casebook
    from casebook.model import ignores
    from casebook.report import destinations, status, terminal

    names = ("blocks", "steps", "warp_order", "interleave", "orders", "order", "queries", "timeout")
    options = {name: value for name in names if (value := getattr(arguments, name)) is not None}
    files = {kind: getattr(arguments, kind) for kind in ("json", "html", "sarif")}
    reports = destinations.Destinations(stream, files, Path(arguments.program[0]))

    def report(result: "Run") -> int:
        whole = reports.deliver(result)
        return status.of(result, arguments.strict) or (status.CLEAN if whole else status.UNCHECKED)

    if arguments.module:
        options["module"] = True
    options["nvcc"] = " ".join(arguments.nvcc)
    if arguments.backend == "cpu":
        options["progress"] = terminal.Progress()
        options["leave"] = lambda result: report(ignores.honoured(result))
    trace, backend = arguments.html is not None, arguments.backend
    with contextlib.ExitStack() as stack:
        if reports.needs_stdout:
            reports.stdout = stack.enter_context(
                destinations.stdout_to_ourselves(arguments.is_main)
            )
        program, words = arguments.program, arguments.tail
        return report(casebook.check(program, words, backend=backend, trace=trace, **options))
