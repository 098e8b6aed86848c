"""The function that the grader calls, as a lab's starter declares it."""

import re
from typing import NamedTuple

import numpy as np

FUNCTION = "solve"

_TYPES = {"double": "f8", "float": "f4", "__half": "f2", "int": "i4", "long long": "i8"}
_TYPES |= {"unsigned": "u4", "char": "i1", "unsigned char": "u1"}
_DEFINITION = re.compile(rf"(?m)^\w[\w:<> ]* {FUNCTION}\(([^)]*)\)(?= \{{)")
_PARAMETER = re.compile(r"(?:const std::vector<(?P<item>[\w ]+)>&|(?P<one>[\w ]+)) (?P<name>\w+)")


class Parameter(NamedTuple):
    name: str
    item: str  # the C++ type of the number, or of a vector's items
    is_vector: bool

    @property
    def dtype(self) -> np.dtype:
        return np.dtype(_TYPES[self.item])


class Signature(NamedTuple):
    text: str
    parameters: list[Parameter]


def of(starter: str) -> Signature:
    """Raises ValueError, for the lab's author, if the grader could not call it."""
    if not (definition := _DEFINITION.search(starter)):
        raise ValueError(f"a C++ starter must define {FUNCTION}(...), from the start of a line")
    parameters = []
    for declared in definition[1].split(","):
        found = _PARAMETER.fullmatch(" ".join(declared.split()))
        if not found or (item := found["item"] or found["one"]) not in _TYPES:
            raise ValueError(
                f"{FUNCTION} cannot take “{declared.strip()}”: a parameter is a T or a const "
                f"std::vector<T>&, where T is one of {', '.join(_TYPES)}"
            )
        parameters.append(Parameter(found["name"], item, bool(found["item"])))
    return Signature(" ".join(definition[0].split()), parameters)
