"""What the watchers of a program share."""

import contextlib
import functools
import os
import sys
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

_STANDARD = (os.path.dirname(contextlib.__file__) + os.sep, "<frozen")
_CASEBOOK = str(Path(__file__).parents[4]) + os.sep


@contextlib.contextmanager
def wrapped(owner: Any, name: str, wrapper: Callable[..., Any]) -> Iterator[None]:
    """Calls of `owner.name(...)` go to `wrapper(real, ...)`."""
    real = getattr(owner, name)

    @functools.wraps(real)
    def call(*args: Any, **keywords: Any) -> Any:
        return wrapper(real, *args, **keywords)

    if isinstance(owner, ModuleType):  # so that pickle finds it by name
        call.__module__, call.__qualname__ = owner.__name__, name
    with replaced(owner, name, call):
        yield


@contextlib.contextmanager
def replaced(owner: Any, name: str, value: Any) -> Iterator[None]:
    """The owner may only inherit the attribute, and then it does so again afterwards."""
    own = {name: vars(owner)[name]} if name in vars(owner) else {}
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, own[name]) if own else delattr(owner, name)


def is_the_programs(namespace: Mapping[str, Any]) -> bool:
    """Whether these are the globals of the user's own code, and not of an installed library's."""
    file = str(namespace.get("__file__"))
    installed = "site-packages" in file or "dist-packages" in file
    library = installed or file.startswith((*_STANDARD, _CASEBOOK))
    return not library or namespace.get("__name__") in ("__main__", "__mp_main__")


def callers_globals() -> dict[str, Any]:
    """From within a wrapper."""
    return sys._getframe(3).f_globals
