"""The names that IPython gives a notebook: `display`, and `get_ipython` with its magics."""

import ast
import sys
import time
from types import FrameType, SimpleNamespace
from typing import Any

from casebook.checker.frontends.numba.hosting import notebooks
from casebook.checker.frontends.python import ambient
from casebook.checker.runtime.session import Session


def names(session: Session, namespace: dict[str, Any]) -> dict[str, Any]:
    shell = ZMQInteractiveShell(session, namespace)
    return {"get_ipython": lambda: shell, "display": lambda *things, **_: print(*things, sep="\n")}


class ZMQInteractiveShell:
    """Programs tell Jupyter by this name. A magic does what it would in a cell of the notebook."""

    def __init__(self, session: Session, namespace: dict[str, Any]) -> None:
        self._session, self.user_ns = session, namespace
        self.config: dict[str, Any] = {"IPKernelApp": {}}
        self.kernel = SimpleNamespace()

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        raise ambient.not_modelled(f"get_ipython().{name}")

    def run_line_magic(self, magic_name: str, line: str) -> Any:
        return self._magic(magic_name, line, sys._getframe(1))

    def magic(self, arg_s: str) -> Any:
        name, _, line = arg_s.lstrip("%").partition(" ")
        return self._magic(name, line, sys._getframe(1))

    def run_cell_magic(self, magic_name: str, line: str, cell: str) -> None:
        self._run(f"%%{magic_name} {line}\n{cell}", sys._getframe(1))

    def system(self, cmd: str) -> list[str]:
        self._run("!" + cmd.replace("\n", ";"), sys._getframe(1))
        return []

    getoutput = system

    def _magic(self, name: str, line: str, caller: FrameType) -> Any:
        began = time.perf_counter()
        value = self._run(f"%{name} {line}", caller)
        if name != "timeit":
            return value
        took = time.perf_counter() - began  # the statement runs once
        times = dict.fromkeys(("average", "best", "worst"), took)
        return SimpleNamespace(
            **times, stdev=0.0, loops=1, repeat=1, timings=[took], all_runs=[took]
        )

    def _run(self, text: str, caller: FrameType) -> Any:
        """As if it stood on the caller's line. Gives its value, if it is an expression."""
        file = caller.f_code.co_filename
        cell = notebooks.translated(file, "\n" * (caller.f_lineno - 1) + text)
        self._session.unseen |= dict.fromkeys(cell.skipped)
        body = ast.parse(cell.source, file).body
        mode = "eval" if len(body) == 1 and isinstance(body[0], ast.Expr) else "exec"
        if any(isinstance(node, ast.FunctionDef) for node in body):
            file = "<magic>"  # a kernel's source must be found, and the caller's file lacks it
        code = compile(cell.source, file, mode, dont_inherit=True)
        return eval(code, caller.f_globals, caller.f_locals)
