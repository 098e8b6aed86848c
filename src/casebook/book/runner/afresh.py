"""One Python serves every run in a page, but a line that the reader has deleted must stop acting.

What a program can change in the few modules that kernels need is put back after its run. A program
that imports any other module costs the page its Python, and a new one starts in the background.
"""

import ast
import contextlib
import importlib
import operator
import sys
import tempfile
from collections.abc import Iterator
from types import ModuleType
from typing import Any

import numpy as np

_RESTORED = ("__future__", "argparse", "cmath", "math", "numpy", "time", "typing")
_REMADE = ("numba", "cuda")  # the checker makes its stand-ins for each run
_HIDDEN_IMPORTS = ("__import__", "eval", "exec")
_ABSENT = object()


@contextlib.contextmanager
def restored() -> Iterator[None]:
    before = [(owner, dict(vars(owner))) for owner in _owners()]
    np.random.seed()  # as in a new Python
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
        contextlib.chdir(folder),
        np.printoptions(),
        np.errstate(**np.geterr()),
    ):
        try:
            yield
        finally:
            for owner, names in before:
                _put_back(owner, names)


def leaves_traces(source: str) -> bool:
    """Once it has run: whether the program may have changed more than `restored` puts back."""
    try:
        nodes = list(ast.walk(ast.parse(source)))
    except (SyntaxError, ValueError, RecursionError):
        return False  # none of it ran
    imported = [alias.name for n in nodes if isinstance(n, ast.Import) for alias in n.names]
    imported += [n.module or "" for n in nodes if isinstance(n, ast.ImportFrom)]
    packages = {name.partition(".")[0] for name in imported if name != "collections.abc"}
    hidden = any(isinstance(n, ast.Name) and n.id in _HIDDEN_IMPORTS for n in nodes)
    return hidden or bool((packages & sys.modules.keys()) - {*_RESTORED, *_REMADE})


def _owners() -> list[Any]:
    """Those modules, numpy's two main parts, and the classes that they name."""
    parts = ("numpy.random", "numpy.linalg")
    modules = [importlib.import_module(name) for name in ("builtins", *_RESTORED, *parts)]
    classes = [each for m in modules for each in vars(m).values() if isinstance(each, type)]
    return [*modules, *classes]


def _put_back(owner: Any, names: dict[str, Any]) -> None:
    now = vars(owner)
    if now.keys() == names.keys() and all(map(operator.is_, now.values(), names.values())):
        return
    for name in now.keys() - names.keys():
        if not isinstance(now[name], ModuleType):  # importing a part adds it to its package
            delattr(owner, name)
    for name, value in names.items():
        if now.get(name, _ABSENT) is not value:
            setattr(owner, name, value)
