"""Spares a short command the search of its own modules for garbage, which is a fifth of its time.

Python would search them again and again as they load, and several times more as it exits.
"""

import contextlib
import gc
import importlib
import io
from collections.abc import Iterable, Iterator


@contextlib.contextmanager
def imported_for_life(modules: Iterable[str]) -> Iterator[None]:
    """For a process that ends after the block. What the block makes is collected as ever."""
    gc.disable()
    try:
        for name in modules:
            with contextlib.suppress(Exception):  # whoever needs it will say why
                importlib.import_module(name)
    finally:
        gc.freeze()
        gc.enable()
    try:
        yield
    finally:
        # A frozen object may hold on to a program's open file, which would then never be flushed.
        if _has_finalizers(gc.get_objects()):
            gc.unfreeze()


def _has_finalizers(objects: list[object]) -> bool:
    kinds = {kind for kind in set(map(type, objects)) if hasattr(kind, "__del__")}
    return any(not _is_spent(each) for each in objects if type(each) in kinds)


def _is_spent(thing: object) -> bool:
    """A closed file. Any other class's `closed` is the program's own code."""
    files = (io.FileIO, io.BufferedReader, io.BufferedWriter, io.TextIOWrapper)
    with contextlib.suppress(ValueError):  # it was detached
        return type(thing) in files and bool(getattr(thing, "closed"))  # noqa: B009
    return True
