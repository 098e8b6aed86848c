"""What the watchers of a program share."""

import contextlib
import os
import sys
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

_STANDARD = (os.path.dirname(os.__file__) + os.sep, "<frozen")
_CASEBOOK = str(Path(__file__).parents[4]) + os.sep


@contextlib.contextmanager
def wrapped(owner: Any, name: str, wrapper: Callable[..., Any]) -> Iterator[None]:
    """Calls of `owner.name(...)` go to `wrapper(real, ...)`."""
    real = getattr(owner, name)
    setattr(owner, name, lambda *args, **keywords: wrapper(real, *args, **keywords))
    try:
        yield
    finally:
        setattr(owner, name, real)


def is_the_programs(namespace: Mapping[str, Any]) -> bool:
    """Whether these are the globals of the user's own code, and not of an installed library's."""
    file = str(namespace.get("__file__"))
    installed = "site-packages" in file or "dist-packages" in file
    library = installed or file.startswith((*_STANDARD, _CASEBOOK))
    return not library or namespace.get("__name__") in ("__main__", "__mp_main__")


def callers_globals() -> dict[str, Any]:
    """From within a wrapper."""
    return sys._getframe(3).f_globals
