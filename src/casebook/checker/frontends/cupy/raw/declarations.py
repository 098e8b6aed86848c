"""What a kernel declares its parameters to be.

PTX has only their sizes, and an `extern "C"` name has no types in it. So the source is compiled
again, with templates that make the compiler write each type into the PTX.
"""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from casebook.checker.frontends.cupy.raw import compiler

_TEMPLATES = Path(__file__).with_suffix(".cuh").read_text(encoding="utf-8")
_QUESTION = """
extern "C" __global__ void casebook_ask{}() {{ decltype(casebook_of(&{}))::casebook_say_all(); }}
"""
_ANSWER = re.compile(r"// casebook parameter (\d+) (\d+) (\d+) (\d+) (\d+)")
_COMMENT = re.compile(r"//.*|/\*(?s:.*?)\*/")
_SPELLINGS = {
    **{"b1": "bool", "f2": "half", "f4": "float", "f8": "double"},
    **{"i1": "char", "i2": "short", "i4": "int", "i8": "long long"},
    **{"c8": "complex<float>", "c16": "complex<double>"},
}


class Parameter(NamedTuple):
    """The last four describe what it points to, if it is a pointer."""

    name: str
    is_pointer: bool
    kind: str  # numpy's letter, or P for a pointer, V for a struct, and v for void
    lanes: int  # 4 for a float4
    size: int
    alignment: int

    @property
    def dtype(self) -> np.dtype | None:
        """Of one lane, if that is a number or an address."""
        code = f"{self.kind.replace('P', 'u')}{self.size // self.lanes}"
        return np.dtype(code) if code.replace("u", "i") in _SPELLINGS else None

    @property
    def spelt(self) -> str:
        if self.kind in "Pv" or self.dtype is None:
            what = {"P": "pointer", "v": "void"}.get(self.kind, f"struct of {self.size} bytes")
            return f"a pointer to a {what}" if self.is_pointer else f"a {what}"
        plain = _SPELLINGS[self.dtype.str[1:].replace("u", "i")]
        if self.lanes > 1:
            plain = "u" * (self.kind == "u") + plain.replace(" ", "") + str(self.lanes)
        else:
            plain = "unsigned " * (self.kind == "u") + plain
        return plain + "*" * self.is_pointer


def declared(source: compiler.Source, kernels: Sequence[str]) -> dict[str, list[Parameter]]:
    """Empty if the compiler cannot be asked, as when a name alone does not say which kernel."""
    questions = "".join(_QUESTION.format(*each) for each in enumerate(kernels))
    code = f"{_TEMPLATES}{source.code}\n{questions}"
    ptx = compiler.compiled(source._replace(code=code, expressions=()), assemble=False).ptx
    found = {}
    for number, body in re.findall(r"(?s)\.entry casebook_ask(\d+)(.*?)\n}", ptx):
        answers = [tuple(map(int, each)) for each in _ANSWER.findall(body)]
        names = _names(source.code, kernel := kernels[int(number)], len(answers))
        found[kernel] = [
            Parameter(name, bool(is_pointer), chr(kind), *numbers)
            for name, (is_pointer, kind, *numbers) in zip(names, answers, strict=True)
        ]
    return found


def _names(code: str, expression: str, count: int) -> list[str]:
    """From the text, since they serve only in messages. A name that cannot be read is empty."""
    name = re.escape(expression.partition("<")[0].rpartition("::")[2].strip("& "))
    heads = re.findall(rf"\b{name}\s*\(([^;{{}}]*)\)\s*\{{", _COMMENT.sub("", code))
    pieces = re.sub(r"<[^<>]*>|\[[^]]*]", " ", heads[0]).split(",") if heads else []
    found = [re.search(r"\w[\s*&(]+(\w+)[\s)]*$", piece) for piece in pieces]
    return [one[1] if one else "" for one in found] if len(found) == count else [""] * count
