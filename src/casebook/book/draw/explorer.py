"""An explorer: controls, and the Scene that Python computed for every way to set them.

    Explorer("Who reads what", [Slider("n", "Items", range(1, 65))], scene,
             opening={"n": 33}, alt="...", where=run)

`scene(n=...)` is called for each state as the page is made. The browser only looks states up.
"""

import math
import re
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from typing import Any

from casebook.book.draw.figures import panels_html
from casebook.book.draw.packing import Pool
from casebook.book.draw.scene import Diagram, Links, Panel, Plot, Scene, text_of
from casebook.book.markup import render
from casebook.report.markup import Html, Source, compressed, roles_for_scripts

MOST_STATES = 40_000
MOST_BYTES = 700_000  # about half of what a page may weigh


@dataclass(frozen=True)
class Choice:
    """A row of buttons. `options` are values, or a mapping from each value to its label."""

    name: str
    label: str
    options: Sequence[Any] | Mapping[Any, str]

    @property
    def values(self) -> list[Any]:
        return list(self.options)

    def text(self, value: Any) -> str:
        return self.options[value] if isinstance(self.options, Mapping) else _spelt(value)


class Slider(Choice):
    """A Choice with many options, in order."""


class Toggle(Choice):
    """A checkbox: False or True."""

    def __init__(self, name: str, label: str) -> None:
        super().__init__(name, label, {False: "off", True: "on"})


@dataclass(frozen=True)
class Number:
    """Any whole number from `low` to `high`, by slider or by typing.

    The scene gets `reduce(value)` and not the value, so it is computed once for all the values
    that reduce alike. Its text can still show the value as `{name}`, and each of `facts`, a
    function of the value, as `{fact}`.
    """

    name: str
    label: str
    low: int
    high: int
    reduce: Callable[[int], Hashable]
    facts: Mapping[str, Callable[[int], object]] = field(default_factory=dict)
    log: bool = False
    at_most: str | None = None  # another Number, which holds this one down while it is the less

    def __post_init__(self) -> None:
        if self.low >= self.high or (self.log and self.low < 1):
            raise ValueError(f"{self.name} cannot run from {self.low} to {self.high}")

    @property
    def values(self) -> range:
        return range(self.low, self.high + 1)

    def text(self, value: int) -> str:
        return _spelt(value)

    def intervals(self, function: Callable[[int], Any]) -> tuple[list[int], list[Any]]:
        """Where each interval on which `function` is constant starts, and its result there."""
        starts: list[int] = []
        results: list[Any] = []
        for value in self.values:
            result = function(value)
            if not results or result != results[-1]:
                starts.append(value)
                results.append(result)
        return starts, results


Control = Choice | Number


@dataclass(frozen=True, repr=False)
class Explorer:
    title: str
    controls: Sequence[Control]
    scene: Callable[..., Scene]
    opening: Mapping[str, Any]  # a value for every control
    alt: str  # describes the opening state, which is the picture shown without scripts
    where: Source
    presets: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # buttons, by label
    caption: str = ""
    legend: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        by_name = {control.name: control for control in self.controls}
        if len(by_name) != len(self.controls):
            raise ValueError("two controls have the same name")
        if missing := by_name.keys() - self.opening.keys():
            raise ValueError(f"the opening state gives no value for {min(missing)!r}")
        for label, state in [("opening", self.opening), *self.presets.items()]:
            for name, value in state.items():
                if name not in by_name:
                    raise ValueError(f"{label!r} sets {name!r}, which is not a control")
                if value not in by_name[name].values:
                    raise ValueError(f"{label!r} sets {name} to {value!r}, which it cannot be")
        for control in self.controls:
            limit = control.at_most if isinstance(control, Number) else None
            if limit and not isinstance(by_name.get(limit), Number):
                raise ValueError(f"{control.name} is at most {limit!r}, which is not a Number")

    def at(self, **state: Any) -> Scene:
        """What the page shows with these controls moved from the opening state."""
        wanted = {**self.opening, **state}
        state = wanted | {
            c.name: min(wanted[c.name], wanted[c.at_most])
            for c in self.controls
            if isinstance(c, Number) and c.at_most
        }
        arguments, words = dict(state), {}
        for control in self.controls:
            value = state[control.name]
            words[control.name] = control.text(value)
            if isinstance(control, Number):
                arguments[control.name] = control.reduce(value)
                words |= {name: _spelt(fact(value)) for name, fact in control.facts.items()}

        def fill(text: str) -> str:
            return re.sub(r"\{(\w+)\}", lambda match: words.get(match[1], match[0]), text)

        def filled(panel: Panel) -> Panel:
            if isinstance(panel, Plot):
                markers = [
                    replace(m, x=state[m.x] if isinstance(m.x, str) else m.x, label=fill(m.label))
                    for m in panel.markers
                ]
                levels = [replace(level, label=fill(level.label)) for level in panel.levels]
                panel = replace(panel, markers=markers, levels=levels)
            if isinstance(panel, Diagram):
                boxes = [replace(box, text=fill(box.text)) for box in panel.boxes]
                arrows = [replace(arrow, label=fill(arrow.label)) for arrow in panel.arrows]
                panel = replace(panel, boxes=boxes, arrows=arrows)
            return panel if isinstance(panel, Links) else replace(panel, title=fill(panel.title))

        scene = self.scene(**arguments)
        panels = [filled(panel) for panel in scene.panels]
        return Scene(fill(scene.sentence), panels, {**self.legend, **scene.legend})

    @cached_property
    def html(self) -> Html:
        opening = self.at()
        still = panels_html(opening.panels, self.alt, opening.legend)
        values = {"pack": self._pack(), "sentence": opening.sentence, "still": still}
        body = render("explorer.html", explorer=self, **values).body
        return Html(body, ("live.css", "book/draw/explorer.bundle.js"))

    def __repr__(self) -> str:
        return f"<Explorer: {self.title}>"

    def _repr_html_(self) -> str:
        return self.html._repr_html_()

    def _pack(self) -> str:
        described = [_described(control) for control in self.controls]
        axes = [arguments for _, arguments in described]
        if (count := math.prod(map(len, axes))) > MOST_STATES:
            raise ValueError(f"{self.title!r} has {count:,} states; the most is {MOST_STATES:,}")
        names = [control.name for control in self.controls]
        pool = Pool()
        scenes = [pool.add(self.scene(**dict(zip(names, s, strict=True)))) for s in product(*axes)]
        pack = compressed(
            {
                "title": self.title,
                "roles": roles_for_scripts(),
                "legend": dict(self.legend),
                "controls": [description for description, _ in described],
                "opening": self._positions(self.opening),
                "presets": [[k, self._positions(state)] for k, state in self.presets.items()],
                "scenes": scenes,
                "pool": pool.entries,
            }
        )
        if len(pack) > MOST_BYTES:
            raise ValueError(
                f"{self.title!r} packs to {len(pack):,} bytes; the most is {MOST_BYTES:,}. "
                "Offer fewer states, or drop tips and labels that differ in every state."
            )
        return pack

    def _positions(self, state: Mapping[str, Any]) -> dict[str, int]:
        """A state as the script holds it: a Number's value, or the position of an option."""
        return {
            c.name: int(state[c.name]) if isinstance(c, Number) else c.values.index(state[c.name])
            for c in self.controls
            if c.name in state
        }


def _spelt(value: object) -> str:
    return f"{value:,}" if type(value) is int else text_of(value)


def _described(control: Control) -> tuple[dict[str, Any], list[Any]]:
    """A control for the script, and the arguments that it can give the scene."""
    common = {"type": type(control).__name__, "name": control.name, "label": control.label}
    if isinstance(control, Choice):
        values = control.values
        texts = [control.text(value) for value in values]
        numbers = [value if isinstance(value, int | float) else None for value in values]
        return common | {"texts": texts, "numbers": numbers, "count": len(values)}, values
    starts, reduced = control.intervals(control.reduce)
    classes = {key: number for number, key in enumerate(dict.fromkeys(reduced))}
    facts = {name: control.intervals(fact) for name, fact in control.facts.items()}
    return common | {
        "low": control.low,
        "high": control.high,
        "log": control.log,
        "atMost": control.at_most,
        "count": len(classes),
        "classes": [starts, [classes[key] for key in reduced]],
        "facts": {name: [at, list(map(_spelt, found))] for name, (at, found) in facts.items()},
    }, list(classes)
