"""Runs the page's own renderer, `assets/still.js`, in QuickJS. It needs no browser and no node."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields, is_dataclass
from functools import cache, partial
from typing import Any

import numpy as np

from casebook.book.draw.scene import Panel
from casebook.book.markup import render
from casebook.report.markup import asset, roles_for_scripts


def picture(panels: Sequence[Panel], width: int) -> dict[str, Any]:
    """An `svg` element: its tag, attributes, text and children. No panel may be a Table."""
    return dict(_function("picture")(_plain(panels), width, roles_for_scripts()))


def svg(panels: Sequence[Panel], width: int) -> str:
    return render("picture.svg", picture=picture(panels, width)).body


def legend(panels: Sequence[Panel], words: Mapping[str, str]) -> list[dict[str, str]]:
    """A `swatch` and a `meaning` for each role that needs explaining."""
    return list(_function("legend")(_plain(panels), dict(words), roles_for_scripts()))


@cache
def _function(name: str) -> Callable[..., Any]:
    import quickjs  # it starts a thread, which the server that forks the notebooks must not have

    # Its collection after each call is Python's too, and takes longer than most drawings.
    return partial(quickjs.Function(name, asset("book/draw/still.bundle.js")), run_gc=False)


def _plain(value: Any) -> Any:
    """Shapes as JSON can hold them."""
    if is_dataclass(value):
        items = {field.name: _plain(getattr(value, field.name)) for field in fields(value)}
        return {"type": type(value).__name__, **items}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, np.generic):
        value = value.item()
    return None if isinstance(value, float) and not math.isfinite(value) else value
