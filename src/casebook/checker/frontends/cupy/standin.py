"""Supplies `cupy` to a program that imports it, and afterwards puts back what was there."""

import contextlib
import importlib
import sys
from collections.abc import Iterator
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from casebook.checker.frontends.cupy import surface
from casebook.checker.frontends.python import ambient, importing
from casebook.checker.frontends.python.unmodelled import Unmodelled

PACKAGES = ("cupy", "cupyx", "cupy_backends")

_loaded_before: list[set[str]] = []  # each check in progress


class _StandIn(ModuleType):
    """It has the real module's names. Those that are not modelled stop the check only when used."""

    def __getattr__(self, name: str) -> Any:
        path = f"{self.__name__}.{name}"
        if _is_module(path):
            return importlib.import_module(path)
        if not surface.has(self.__name__, name):
            raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}")
        return Unmodelled(path)

    def __reduce__(self) -> tuple[Any, ...]:
        return importlib.import_module, (self.__name__,)  # for joblib's workers


class _Importer:
    def find_spec(self, name: str, *_: Any) -> ModuleSpec | None:
        if name.partition(".")[0] not in PACKAGES or not _is_module(name):
            return None
        return ModuleSpec(name, _IMPORTER, is_package=True) if importing.is_wanted("cupy") else None

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return _StandIn(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        vars(module).update(_contents().get(module.__name__, {}))
        ambient.session().timeline.may_not_block = True


_IMPORTER: Any = _Importer()


def _contents() -> dict[str, dict[str, Any]]:
    from casebook.checker.frontends.cupy import contents  # most programs need none of it

    return contents.MODULES


def _is_module(name: str) -> bool:
    return name in surface.MODULES or name in _contents()


def programs_modules() -> list[ModuleType]:
    """Those that were imported during this check."""
    return [each for name, each in list(sys.modules.items()) if name not in _loaded_before[-1]]


def _is_cupys(name: str) -> bool:
    return name.partition(".")[0] in PACKAGES


def _holds_stand_in(module: Any) -> bool:
    """Such a module must be imported afresh by whoever wants the real thing."""
    members = getattr(module, "__dict__", {})
    ours = str(members.get("__name__")).startswith("casebook.checker")
    kinds = {each if type(each) is type else type(each) for each in list(members.values())}
    return not ours and any(str(kind.__module__).startswith(str(__package__)) for kind in kinds)


@contextlib.contextmanager
def standing_in() -> Iterator[None]:
    """Within a check."""
    real = importing.taken_out(*PACKAGES)
    _loaded_before.append(set(sys.modules))
    sys.meta_path.insert(0, _IMPORTER)
    try:
        yield
    finally:
        sys.meta_path.remove(_IMPORTER)
        added = sys.modules.keys() - _loaded_before.pop()
        for name in added if any(map(_is_cupys, added)) else ():
            if _is_cupys(name) or _holds_stand_in(sys.modules[name]):
                del sys.modules[name]
        sys.modules.update(real)
