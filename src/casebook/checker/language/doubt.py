"""A value that cannot be trusted. It spreads through arithmetic, and matters only if it is used.

It comes from a lane that is absent, and using it is a finding. Or it comes from memory that a
skipped block might have written, and the thread that would act on it is dropped.
"""

import functools
import operator
from collections.abc import Callable
from typing import Any

from casebook.checker.state import Site, ThreadExit, caller_site, now


class Doubt:
    __slots__ = ("on_use", "value")

    def __init__(self, value: Any, on_use: Callable[[Site], None] | None = None) -> None:
        self.value = value
        self.on_use = on_use

    def use(self, site: Site | None = None) -> Any:
        if self.on_use is None:
            now.scheduler.lose_track()
            raise ThreadExit
        self.on_use(site or caller_site())
        return self.value

    def __bool__(self) -> bool:
        return bool(self.use())

    def __index__(self) -> int:
        return operator.index(self.use())

    def __getattr__(self, name: str) -> Any:
        return Doubt(getattr(self.value, name), self.on_use)

    def __call__(self) -> Any:
        return Doubt(self.value(), self.on_use)


def spreads(function: Callable[..., Any]) -> Callable[..., Any]:
    """`function`, whose result is in doubt if an argument is."""

    @functools.wraps(function)
    def spreading(*values: Any) -> Any:
        for value in values:
            if value.__class__ is Doubt:
                plain = [each.value if each.__class__ is Doubt else each for each in values]
                return Doubt(function(*plain), value.on_use)
        return function(*values)

    return spreading


def _reflected(apply: Callable[..., Any]) -> Callable[..., Any]:
    return lambda a, b: apply(b, a)


for _name in ("add", "sub", "mul", "and", "or", "xor", "floordiv", "mod", "truediv"):
    _apply = spreads(getattr(operator, f"__{_name}__"))
    setattr(Doubt, f"__{_name}__", _apply)
    setattr(Doubt, f"__r{_name}__", _reflected(_apply))
for _name in ("lt", "le", "gt", "ge", "eq", "ne", "neg", "pos", "abs"):
    setattr(Doubt, f"__{_name}__", spreads(getattr(operator, _name)))
