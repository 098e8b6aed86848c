"""Packs data for a page's script. `assets/explorer.js` unpacks it."""

import math
from collections.abc import Hashable
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from casebook.book.draw.scene import Cells, Scene
from casebook.report.roles import ROLES

_LETTERS = {name: chr(ord("a") + number) for number, name in enumerate(ROLES)}


class Pool:
    """Holds each distinct shape and long list once. `{"@": n}` stands for entry n."""

    def __init__(self) -> None:
        self.entries: list[Any] = []
        self._numbers: dict[Hashable, int] = {}

    def add(self, scene: Scene) -> int:
        if not isinstance(scene, Scene):
            raise TypeError(f"an explorer's function must return a Scene, not {scene!r}")
        return self._number((scene.sentence, tuple(scene.panels), tuple(scene.legend.items())))

    def _number(self, value: Any) -> int:
        number = self._numbers.get(value)
        if number is None:
            self.entries.append(self._entry(value))
            number = self._numbers[value] = len(self.entries) - 1
        return number

    def _entry(self, value: Any) -> Any:
        if isinstance(value, tuple):
            return [self._encoded(item) for item in value]
        entry = {"type": type(value).__name__}
        for field in fields(value):
            item = getattr(value, field.name)
            if isinstance(value, Cells) and field.name == "roles":
                item = "".join(map(_LETTERS.__getitem__, item))
            entry[field.name] = self._encoded(item)
        return entry

    def _encoded(self, value: Any) -> Any:
        if isinstance(value, str):
            return value
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, float):
            return float(f"{value:.7g}") if math.isfinite(value) else None
        if is_dataclass(value) or (isinstance(value, tuple) and len(value) > 4):
            return {"@": self._number(value)}
        return self._entry(value) if isinstance(value, tuple) else value
