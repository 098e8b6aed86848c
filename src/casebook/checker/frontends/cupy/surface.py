"""The real CuPy's names, modelled or not. tools/list_cupy_names.py lists them."""

import json
from pathlib import Path

_LIST = json.loads(Path(__file__).with_suffix(".json").read_bytes())
_NAMES = {owner: frozenset(names.split()) for owner, names in _LIST["names"].items()}

VERSION: str = _LIST["version"]
MODULES = frozenset(_LIST["modules"].split())
NUMPYS: list[str] = _LIST["numpy's"].split()  # the very objects that numpy has
UFUNCS: list[str] = _LIST["ufuncs"].split()
PARAMETERS: dict[str, str] = _LIST["parameters"]  # of functions; an optional one ends in `=`


def has(owner: str, name: str) -> bool:
    """The owner is a module or a class. An unlisted one has every public name."""
    return name in _NAMES[owner] if owner in _NAMES else not name.startswith(("_", "pytest"))
