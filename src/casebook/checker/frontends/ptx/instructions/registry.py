"""Which function translates which instruction, and the modifiers that it must account for."""

from collections.abc import Callable, Collection

import numpy as np

from casebook.checker.frontends.ptx import syntax
from casebook.checker.frontends.ptx.builder import BOOL, signed
from casebook.checker.frontends.ptx.context import Context
from casebook.checker.frontends.ptx.faults import Unsupported
from casebook.checker.frontends.ptx.syntax import Operand

INTEGERS = tuple(f"{kind}{bits}" for kind in "sub" for bits in (8, 16, 32, 64))
FLOATS = ("f32", "f64")

DTYPES: dict[str, np.dtype] = {
    **{
        name: np.dtype(f"{'u' if name[0] == 'u' else 'i'}{int(name[1:]) // 8}") for name in INTEGERS
    },
    **{"f16": np.dtype("f2"), "f32": np.dtype("f4"), "f64": np.dtype("f8"), "pred": BOOL},
}


def signless(dtype: np.dtype) -> np.dtype:
    """The type to work in where the sign makes no difference, which saves most bitcasts."""
    return signed(dtype.itemsize) if dtype.kind == "u" else dtype


class Decoder:
    """One instruction. A modifier that is left untaken makes it unsupported, so none is guessed."""

    def __init__(self, instruction: syntax.Instruction) -> None:
        if instruction.operands is None:
            raise Unsupported
        self.opcode, self.operands = instruction.opcode, instruction.operands
        self.modifiers, self.left = instruction.modifiers, list(instruction.modifiers)

    def take(self, *choices: str) -> str | None:
        """The first modifier that is one of these."""
        found = next((modifier for modifier in self.left if modifier in choices), None)
        if found:
            self.left.remove(found)
        return found

    def need(self, *choices: str) -> str:
        if (found := self.take(*choices)) is None:
            raise Unsupported
        return found

    def dtype(self, choices: Collection[str] = DTYPES) -> np.dtype:
        """Takes the first type. One of plain bits is given as a signed integer."""
        return DTYPES[self.need(*choices)]

    def exactly(self, count: int) -> tuple[Operand, ...]:
        if len(self.operands) != count:
            raise Unsupported
        return self.operands


Handler = Callable[[Context, Decoder], None]
_handlers: dict[str, list[tuple[Collection[str], Handler]]] = {}


def instruction(*opcodes: str, types: Collection[str] = ()) -> Callable[[Handler], Handler]:
    """With `types`, only for an instruction that has one of those among its modifiers."""

    def register(handler: Handler) -> Handler:
        for opcode in opcodes:
            _handlers.setdefault(opcode, []).append((frozenset(types), handler))
            _handlers[opcode].sort(key=lambda each: not each[0])
        return handler

    return register


def translate(b: Context, one: syntax.Instruction) -> None:
    for types, handler in _handlers.get(one.opcode, ()):
        if not types or any(modifier in types for modifier in one.modifiers):
            handler(b, decoder := Decoder(one))
            if not decoder.left:
                return
            break
    raise Unsupported
