"""The check in progress, which a program reaches with no context to pass it through."""

import contextlib
import functools
import os
import sys
from pathlib import Path
from types import FrameType

import numpy as np

from casebook.checker.frontends.python.syntax import file_of
from casebook.checker.runtime.session import Session
from casebook.checker.stops import NotModelled, Site, Stop

_OURS = str(Path(__file__).parents[2])
# As its frames name it. In a page, `contextlib.__file__` names bytecode in an archive.
_CONTEXTLIB = contextlib.contextmanager.__code__.co_filename
_STANDARD = os.path.dirname(_CONTEXTLIB) + os.sep
_GO_BETWEENS = (_OURS, os.path.dirname(np.__file__) + os.sep, _CONTEXTLIB, "<frozen")

sessions: list[Session] = []  # a check may run inside another, as under `pytest --casebook`


def session() -> Session:
    if not sessions:
        raise RuntimeError(
            "this came from a check's stand-in for a GPU library, and that check is over"
        )
    return sessions[-1]


def is_ours(file: str) -> bool:
    return file.startswith(_OURS)


@functools.lru_cache(1024)
def is_the_programs(file: str) -> bool:
    """The user's own code, and not an installed library's."""
    installed = "site-packages" in file or "dist-packages" in file
    return not (installed or file.startswith((*_GO_BETWEENS, _STANDARD)))


def caller_site() -> Site:
    """The innermost line that belongs to the program."""
    frame: FrameType = sys._getframe(1)
    while frame.f_back and frame.f_code.co_filename.startswith(_GO_BETWEENS):
        frame = frame.f_back
    return Site(file_of(frame.f_code, frame.f_globals), frame.f_lineno)


def stopping(stop: Stop) -> Stop:
    """To raise."""
    return session().stopping(stop)


def not_modelled(feature: str) -> Stop:
    return stopping(NotModelled(feature, caller_site()))
