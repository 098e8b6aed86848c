"""The real numba-cuda's names, modelled or not. tools/list_numba_cuda_names.py lists them."""

import functools
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

_LIST = json.loads(Path(__file__).with_suffix(".json").read_bytes())

VERSIONS: dict[str, str] = _LIST["versions"]
SETTINGS: dict[str, int] = _LIST["settings"]  # the defaults in its `config`
ERRORS: dict[str, str] = _LIST["errors"]  # the driver's exception classes, and each one's base
LINKS: dict[str, str] = _LIST["links"]  # a name that a module imports, and where it is at home


def is_module(path: str) -> bool:
    return path in _LIST["modules"]


@functools.cache
def _names(owner: str) -> frozenset[str] | None:
    listed = _LIST["modules"].get(owner, _LIST["objects"].get(owner))
    return None if listed is None else frozenset(listed.split())


def has(owner: str, name: str) -> bool:
    """The owner is a module, a class, or such as "atomic". An unlisted one has every plain name."""
    names = _names(owner)
    return not name.startswith(("_", "pytest")) if names is None else name in names


def among(owner: str, members: Mapping[str, Any]) -> dict[str, Any]:
    """Those that it `has`. Every check asks this of a thousand names."""
    if (names := _names(owner)) is None:
        return {name: value for name, value in members.items() if has(owner, name)}
    return {name: value for name, value in members.items() if name in names}
