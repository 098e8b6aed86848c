"""What all the recorded kernels have in common."""

import hashlib
import itertools
import re
from typing import NamedTuple

import numpy as np

from . import operands

BLOCK = 128


class Kernel(NamedTuple):
    """It takes two arrays of 64-bit words, with a row for each operand and for each result."""

    name: str
    text: str  # with KERNEL for its symbol
    operands: tuple[str, ...]
    results: tuple[str, ...]
    threads: int

    @property
    def symbol(self):
        return "k" + hashlib.sha256(f"{self.name}{self.text}".encode()).hexdigest()[:12]

    def arguments(self):
        outputs = np.zeros((len(self.results), self.threads), np.uint64)
        return operands.table(self.operands, self.threads).copy(), outputs


class Unit(NamedTuple):
    """One file to compile."""

    name: str
    head: str
    kernels: list[Kernel]
    flags: tuple[str, ...] = ()

    @property
    def text(self):
        return "\n".join([self.head, *(k.text.replace("KERNEL", k.symbol) for k in self.kernels)])

    def fingerprint(self, kernel):
        """Of everything that decides a kernel's results."""
        given = f"{self.head}{self.flags}{kernel.text}".encode() + kernel.arguments()[0].tobytes()
        return hashlib.sha256(given).hexdigest()[:8]


def expanded(pattern):
    """As a shell expands a{b,c}."""
    pieces = re.split(r"\{([^{} ]*)\}", pattern)
    choices = [piece.split(",") if at % 2 else [piece] for at, piece in enumerate(pieces)]
    return ["".join(chosen) for chosen in itertools.product(*choices)]
