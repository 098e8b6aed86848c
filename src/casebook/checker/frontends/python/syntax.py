"""A program's files, and their syntax trees."""

import ast
import gc
import threading
from collections.abc import Mapping
from types import CodeType
from typing import Any

_parsing = threading.RLock()


def file_of(code: CodeType, namespace: Mapping[str, Any]) -> str:
    """cloudpickle, which takes functions to joblib's workers, leaves their file in the globals."""
    lost = code.co_filename == "<dynamic-code>"
    return str(namespace.get("__file__", code.co_filename)) if lost else code.co_filename


def parse(source: str) -> ast.Module:
    """Python 3.11 raises SystemError if two threads build a syntax tree at once. Only a garbage
    collection can switch threads in the middle of one, so none is allowed."""
    with _parsing:
        collects = gc.isenabled()
        gc.disable()
        try:
            return ast.parse(source)
        except SyntaxError:  # the file has changed since it was run
            return ast.Module([], [])
        finally:
            if collects:
                gc.enable()
