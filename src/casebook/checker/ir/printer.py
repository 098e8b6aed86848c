"""A program as text, for a person to read. A constant is shown by its value."""

from collections.abc import Iterable

from casebook.checker.ir import operations as ops
from casebook.checker.ir.program import Block, Program


def text(program: Program) -> str:
    printer, lines = Printer(program), []
    for number, block in enumerate(program.blocks):
        lines += [f"block {number}:", *(f"  {line}" for _, line in printer.lines(block))]
    return "\n".join(lines)


class Printer:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._numbers = {block: number for number, block in enumerate(program.blocks)}
        results = (result for one in program.operations() for result in one.results)
        self._varying = {*program.parameters, *program.declarations, *results}

    def lines(self, block: Block) -> list[tuple[ops.Operation, str]]:
        lines = [(one, self.operation(one)) for one in block.operations]
        if block.end:
            targets = ", ".join(str(self._numbers.get(one, "?")) for one in block.targets)
            lines.append((block.end, self.operation(block.end) + f" -> {targets}" * bool(targets)))
        return lines

    def operation(self, one: ops.Operation) -> str:
        name, operands = self._parts(one)
        results = f"{self._registers(one.results)} = " if one.results else ""
        return f"{results}{name} {operands}".rstrip()

    def _parts(self, one: ops.Operation) -> tuple[str, str]:
        name, operands = type(one).__name__.lower(), self._registers(one.operands)
        match one:
            case ops.Compute() | ops.WarpCall():
                return one.function, operands
            case ops.Conversion():
                return f"{name} {one.target}", operands
            case ops.Special():
                return f"{one.name}.{'xyz'[one.axis]}", ""
            case ops.Undefined():
                return name, one.variable or ""
            case ops.Addressing():
                stored = f", {self._registers(one.stored)}" if one.stored else ""
                return f"{name}{_qualifiers(one)} {one.dtype}", self._address(one.address) + stored
            case ops.Fence():
                return f"{name}.{one.scope}", ""
            case ops.SplitBarrier():
                return f"{name}.{one.action}", operands
            case ops.AwaitCopies():
                return name, str(one.most_left)
            case ops.Barrier(waits=False):
                return f"{name}.arrive", operands
            case ops.Call():
                return f"{name} {one.name}", operands
            case ops.Print():
                return f"{name} {one.template!r}", operands
            case ops.Barrier(vote=ops.Vote(function=function)):
                return f"{name}.{function}", operands
            case ops.InSpace():
                return f"{name}.{one.space}", operands
            case ops.Unmodelled():
                return name, repr(one.feature)
            case ops.Exit(error=BaseException() as error) | ops.Raise(error=error):
                return name, repr(error)
        return name, operands

    def _address(self, address: ops.Subscript | ops.Pointer) -> str:
        if isinstance(address, ops.Pointer):
            offset = f"{address.offset:+}" if address.offset else ""
            return f"{address.space or ''}[{self._registers([address.base])}{offset}]"
        indices = (":" if a.kind == "whole" else self._registers([a.index]) for a in address.axes)
        return f"{address.name or f'r{address.region}'}[{', '.join(indices)}]"

    def _registers(self, registers: Iterable[ops.Register]) -> str:
        values = self._program.registers
        return ", ".join(
            f"r{one}" if one in self._varying or not 0 <= one < len(values) else str(values[one])
            for one in registers
        )


def _qualifiers(one: ops.Addressing) -> str:
    function = f".{one.function}" if isinstance(one, ops.Atomic) else ""
    strong = isinstance(one, ops.MemoryAccess) and one.is_strong
    return function + (f".{one.order}.{one.scope}" if strong else "")  # type: ignore[attr-defined]
