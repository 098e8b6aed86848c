"""What a reader may give for a parameter of a reproducer, in words and as a test."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

MOST_ITEMS = 1000  # in a list


class Form(NamedTuple):
    wording: str  # follows "must be"
    fits: Callable[[Any], object]


def plain(value: Any) -> Any:
    """With Python's numbers and lists in place of numpy's."""
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return list(value) if isinstance(value, range) and len(value) <= MOST_ITEMS else value


def is_number(value: Any) -> bool:
    """True and False are not, though Python would add them."""
    return type(value) is float or (type(value) is int and abs(value) < 2**63)


def is_list(value: Any, fits: Callable[[Any], object] = is_number) -> bool:
    return type(value) is list and 0 < len(value) <= MOST_ITEMS and all(map(fits, value))


def is_finite(value: Any) -> bool:
    return is_number(value) and math.isfinite(value)


NUMBER = Form('a number, float("inf") or float("nan")', is_number)


def form_of(allowed: range | Form) -> Form:
    if isinstance(allowed, Form):
        return allowed
    steps = f", in steps of {allowed.step}" if allowed.step != 1 else ""
    wording = f"a whole number from {allowed[0]:,} to {allowed[-1]:,}{steps}"
    if len(allowed) <= 3:
        wording = " or ".join(map(str, allowed))
    return Form(wording, lambda value: type(value) is int and value in allowed)


def like(first: Any) -> Form:
    """For a parameter whose first value is `first`. None stands for a number that is left out."""
    if first is None:
        return Form(f"None, {NUMBER.wording}", lambda value: value is None or is_number(value))
    wordings = {bool: "True or False", int: "a whole number", str: "text in quotes"}
    if type(first) in wordings:
        return Form(wordings[type(first)], lambda value: type(value) is type(first))
    return NUMBER if is_number(first) else Form("a list", lambda value: type(value) is list)
