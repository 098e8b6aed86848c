"""The arguments of a call such as `lab.predict(2**5)`, found by running its cell and no other."""

import ast
import math
import re
from typing import Any

import numpy as np

from casebook.lab import inputs
from casebook.lab.classroom.reading import OPENING


class _Recorder:
    """Stands for the lab."""

    def __init__(self) -> None:
        self.calls: dict[str, tuple[Any, Any]] = {}

    def __getattr__(self, name: str) -> Any:
        return lambda *values, **named: self.calls.update({name: (values, named)})


def arguments(cell: str, exercise: str) -> dict[str, Any]:
    """Those of its last call, as `values` and `named`, or else a `problem`. It runs the cell."""
    recorder = _Recorder()
    labs = dict.fromkeys(re.findall(rf"(\w+)\.{exercise}\(", cell), recorder)
    try:
        tree = ast.parse(re.sub(r"(?m)^[%!].*", "", cell.strip()), "your cell")
        tree.body = [one for one in tree.body if not _opens_a_lab(one)]
        exec(compile(tree, "your cell", "exec"), {"math": math, "np": np, **labs})
        if exercise not in recorder.calls:
            return {"problem": f"Its cell ran, but never called {exercise}."}
        values, named = recorder.calls[exercise]
        return {"values": _data(values), "named": {name: _data(named[name]) for name in named}}
    except NameError as error:
        return {"problem": f"Its cell uses {error.name}, which must be set in that same cell."}
    except SyntaxError as error:
        return {"problem": f"Python cannot read line {error.lineno} of its cell: {error.msg}."}
    except BaseException as error:
        return {"problem": f"Its cell stopped with {type(error).__name__}: {error}"[:500]}


def _opens_a_lab(statement: ast.stmt) -> bool:
    text = ast.unparse(statement)
    return bool(re.match(r"(from|import) casebook", text) or OPENING.match(text))


def _data(value: Any) -> Any:
    """An object of the student's, which might claim to equal anything, is no answer."""
    value = inputs.plain(value)
    if isinstance(value, list):
        return [_data(item) for item in value[: inputs.MOST_ITEMS + 1]]
    if value is None or type(value) in (bool, int, float, str):
        return value
    raise TypeError(f"an answer is made of numbers, text and lists, not {type(value).__name__}")
