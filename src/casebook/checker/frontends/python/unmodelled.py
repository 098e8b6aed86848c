"""What a library has and the checker does not model. To name it is harmless; to use it stops."""

from typing import Any, NoReturn

from casebook.checker.frontends.python import ambient

_USES = (
    "call getitem setitem iter len contains enter exit await int index float lt le gt ge neg add "
    "radd sub rsub mul rmul truediv rtruediv floordiv rfloordiv mod rmod and rand"
)


class Unmodelled:
    def __init__(self, feature: str) -> None:
        self._feature = feature

    def __getattr__(self, name: str) -> "Unmodelled":
        if name.startswith(("_", "pytest")) or name == "py_func":
            raise AttributeError(name)
        return Unmodelled(f"{self._feature}.{name}")

    def __repr__(self) -> str:
        return f"<{self._feature}, which the checker does not model>"

    def _stop(self, *_: Any, **__: Any) -> NoReturn:
        raise ambient.not_modelled(self._feature)

    def __bool__(self) -> bool:
        return True

    # What a program does with a class before it makes an instance.

    def __instancecheck__(self, _: Any) -> bool:
        return False

    __subclasscheck__ = __instancecheck__

    def __mro_entries__(self, _: Any) -> tuple[type]:
        return (type("Unmodelled", (), {"__new__": self._stop}),)

    def __or__(self, _: Any) -> "Unmodelled":
        return self

    __ror__ = __or__


for _use in _USES.split():
    setattr(Unmodelled, f"__{_use}__", Unmodelled._stop)


def declaration(feature: str) -> Any:
    """A call or a decorator, often run on import, whose result matters only if it is used."""

    def declare(first: Any = None, *_: Any, **__: Any) -> Any:
        return declare if first is None else Unmodelled(feature)

    return declare
