"""What answers the page, inside the worker. A reply is JSON, and the page shows it as text.

respond('{"call": "check", "name": "a.py", "source": "...", "arguments": "--n 3"}')
"""

import contextlib
import importlib
import json
import re
import shlex
import time
from collections.abc import Callable
from typing import Any

import casebook
from casebook.book.runner import afresh
from casebook.model import schedules
from casebook.model.run import Finding, Run
from casebook.report import viewer, wording
from casebook.report.markup import plural

Reply = dict[str, Any]

_NO_MEMORY = (
    "It ran out of memory. Python in a page has a few gigabytes at most: try smaller arrays."
)
_CPP = re.compile(
    r"(?m)^\s*(#include\s*[<\"]|(\S+ )*__(global|device|shared)__ |int main\()|>>>\(.*;"
)
_NOT_PYTHON = (
    "Not checked: this looks like CUDA C++, and a page runs only numba.cuda. "
    "Save it as kernel.cu, and run `casebook check kernel.cu` on Linux, which needs no GPU."
)
# Those that the checker's messages name, and that have no box of their own.
_FLAGS = ("--order", "--steps", "--blocks")
_RAISE_STEPS = "If the loop does end, raise --steps"  # the checker's words
_PROGRESS_SECONDS = 0.25  # between messages about one kernel
# What an error means here, where it would mean something else on the reader's own machine.
_IN_A_PAGE = {
    "MemoryError|ValueError: (array is too big|Maximum allowed (dimension|size))": _NO_MEMORY,
    "ModuleNotFoundError": (
        "That package is not here. A page has numpy, numba.cuda and the standard library; "
        "for anything else, run `casebook check` on your own machine."
    ),
    "FileNotFoundError": "A program in a page cannot see your files. Have it make its own data.",
    "(Syntax|Indentation|Tab)Error": "Python could not read the program, so none of it ran.",
    "RuntimeError: can't start new thread": "A program in a page cannot start host threads.",
}


class BadRequest(Exception):
    """The reader typed something that cannot be used. The message is for them."""


_show: Callable[[str], None] | None = None  # sends progress to the page


def respond(
    request: str, show: Callable[[str], None] | None = None
) -> tuple[str, Callable[[], str]]:
    """The request's `call` is a function of its `module`, which is this one if it names none.

    The second result packs the trace, which can take longer than the run, and so follows the reply.
    """
    global _show
    _show = show
    arguments = json.loads(request)
    call = getattr(
        importlib.import_module(arguments.pop("module", __name__)), arguments.pop("call")
    )
    # A stream of its own for each program, which is free to close it.
    with (
        open(1, "w", 1, encoding="utf-8", errors="backslashreplace", closefd=False) as stream,
        contextlib.redirect_stdout(stream),
        contextlib.redirect_stderr(stream),
        afresh.restored(),
    ):
        try:
            reply = call(**arguments)
        except BadRequest as error:
            reply = {"role": "unchecked", "status": str(error)}
        except MemoryError:
            reply = {"role": "unchecked", "status": _NO_MEMORY, "restart": True}
    if afresh.leaves_traces(arguments.get("source", "")):
        reply["restart"] = True
    run = reply.pop("run", None)
    return json.dumps(reply), lambda: viewer.pack(run) if run else ""


def progress(message: str, fraction: float | None = None) -> None:
    """Tell the page how far the work is. What follows ": " is not announced to a screen reader."""
    if _show:
        _show(json.dumps([message, fraction]))


class LaunchProgress:
    """The checker's `progress` option, for a page."""

    def __init__(self) -> None:
        self._last = time.monotonic()

    def __call__(self, kernel: str, done: int, blocks: int) -> None:
        if time.monotonic() - self._last > _PROGRESS_SECONDS:
            self._last = time.monotonic()
            finished = f"{done:,} of {plural(blocks, 'block')} finished"
            progress(f"Running: {kernel}, {finished}", done / blocks if done else None)


def check(
    name: str,
    source: str,
    arguments: str = "",
    interleave: str = "",
    warp_order: str = "",
    orders: str = "",
    flags: str = "",
) -> Reply:
    """As `casebook check` would."""
    try:
        args = shlex.split(arguments)
    except ValueError as error:
        raise BadRequest(f"The arguments cannot be read: {str(error).lower()}.") from None
    order = schedules.warp_order(warp_order.strip())
    options: dict[str, Any] = {"interleave": interleave or None, "warp_order": order or None}
    if orders.strip():
        if not orders.strip().isdecimal():
            raise BadRequest("Give the random orders as a whole number, such as 4.")
        options["orders"] = int(orders)
    options |= _flags(flags)
    boxes = {
        "Threads take turns": interleave,
        "Order of warps": order,
        "Random orders": options.get("orders"),
    }
    if "order" in options and (filled := [box for box, value in boxes.items() if value]):
        raise BadRequest(
            f"--order runs one random order alone, so it cannot go with {' or '.join(filled)}. "
            "Clear one or the other."
        )
    try:
        run = casebook.check(
            name, args, trace=True, source=source, progress=LaunchProgress(), **options
        )
    except ValueError as error:
        raise BadRequest(f"{error}.") from None
    if re.match("(Syntax|Indentation|Tab)Error", run.error or "") and _CPP.search(source):
        raise BadRequest(_NOT_PYTHON)
    reply = described(run, steps_advice=f"{_RAISE_STEPS} in Checker's flags")
    if run.error and not run.launches and {*_FLAGS, "--orders", "--queries"} & set(args):
        reply["note"] = "Arguments go to the program. The checker's own have the other boxes."
    return reply


def _flags(typed: str) -> dict[str, int | str]:
    words = typed.replace("=", " ").replace(",", "").split()
    pairs = list(zip(words[::2], words[1::2], strict=False))
    if len(words) % 2 or not all(
        value in schedules.QUERIES if name == "--queries" else name in _FLAGS and value.isdecimal()
        for name, value in pairs
    ):
        raise BadRequest(
            f"The checker's flags are {', '.join(_FLAGS)}, each with a whole number, and "
            "--queries, with busy or done."
        )
    return {name[2:]: int(value) if value.isdecimal() else value for name, value in pairs}


def described(run: Run, steps_advice: str = "Look at what is meant to end the loop") -> Reply:
    """`steps_advice` stands for the advice to raise --steps, which not every form can follow."""
    summary = wording.summary(run).replace(_RAISE_STEPS, steps_advice)
    error = (run.error or "").replace(_RAISE_STEPS, steps_advice)
    name = re.escape(run.program)
    lines = re.findall(rf"(?m)^ *{name}:(\d+)|\({name}, line (\d+)\)", error)
    note = next((note for start, note in _IN_A_PAGE.items() if re.match(start, error)), "")
    return {
        "role": "fault" if run.errors else "right" if run.clean else "unchecked",
        "status": summary[0].upper() + summary[1:],
        "stopped": error and {"error": error, "line": int("".join(lines[-1])) if lines else 0},
        "note": note,
        "asides": [*run.unseen[1:], *wording.notes(run)],
        "restart": note == _NO_MEMORY,  # WebAssembly never gives memory back
        "findings": [_finding(run, finding) for finding in run.findings],
        "run": run,
    }


def _finding(run: Run, finding: Finding) -> dict[str, Any]:
    return {
        "kind": finding.kind,
        "severity": finding.severity,
        "message": finding.message,
        "line": finding.line if finding.file == run.program else 0,
        "lines": [
            {"line": line, "text": text, "ours": file == run.program}
            for file, line, text in wording.source_lines(run, finding)
        ],
        "cause": finding.cause,
        "seen": wording.first_seen(finding),
    }
