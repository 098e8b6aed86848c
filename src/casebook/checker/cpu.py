"""The cpu backend: a program under the checker, in this process.

run = cpu.run("reproducer.py", {"n": 256})
run.findings, run.outputs, run.trace
"""

import contextlib
import gc
import threading
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from casebook.checker.frontends.numba.hosting import imports, programs
from casebook.checker.frontends.numba.hosting.watch import Leave, Left, watching
from casebook.checker.runtime.session import Options
from casebook.model.run import Run

# A program has the process's modules, arguments and folder to itself, as under `python`.
_one_at_a_time = threading.RLock()


def run(
    program: Path | str,
    parameters: Mapping[str, Any] | None = None,
    *,
    args: Sequence[str] = (),
    source: str | None = None,
    module: bool = False,
    trace: bool = True,
    leave: Leave | None = None,
    **options: Any,
) -> Run:
    """Call the program's `main(**parameters)`, or with None run it as a script.

    `source` is run in place of the file. With `module`, it is named as for `python -m`. `leave`
    is as for `watching`, and `options` are the checker's `Options`. Whatever the program does
    wrong is in the Run, and is not raised.
    """
    chosen = programs.named(str(program), source, module)
    result: dict[str, Any] = {"parameters": dict(parameters or {})}
    main = ModuleType("__main__" if parameters is None else "program")
    with (
        _one_at_a_time,
        _fewer_full_collections(),
        watching(chosen.name, Options(trace=trace, **options), leave) as watch,
        programs.as_python_would(chosen, args, main),
    ):
        error = None
        try:
            chosen.execute(main, watch.session)
            if parameters is not None:
                result["outputs"] = _arrays(main.main(**parameters))
        except BaseException as raised:  # pytest's skip, for one, is no Exception
            error = raised
        with contextlib.suppress(Left):
            result |= watch.conclude(error)
        if leave:
            # Python does this at exit. It puts each file that was left open ahead of its buffer,
            # so that a later collection does not close the buffer before the file is flushed.
            gc.collect(0)
        made = imports.explained(watch.result(**result), error)
    watch.session.let_go()
    return made


@contextlib.contextmanager
def _fewer_full_collections() -> Iterator[None]:
    """Compiled kernels are many objects that stay alive, and each full collection scans all."""
    young, middle, old = gc.get_threshold()
    gc.set_threshold(young, middle, max(old, 100))
    try:
        yield
    finally:
        gc.set_threshold(young, middle, old)


def _arrays(outputs: Any) -> dict[str, np.ndarray]:
    if not isinstance(outputs, Mapping | None):
        raise TypeError(f"main() must return a dict of arrays, not {type(outputs).__name__}")
    return {name: np.array(value) for name, value in (outputs or {}).items()}
