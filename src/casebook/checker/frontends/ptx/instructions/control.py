"""Branches, and the ways in which a thread ends."""

from casebook.checker.frontends.ptx import syntax
from casebook.checker.frontends.ptx.builder import BOOL, I32
from casebook.checker.frontends.ptx.context import Context
from casebook.checker.frontends.ptx.faults import DeviceFault, Unsupported
from casebook.checker.frontends.ptx.instructions.registry import Decoder, instruction
from casebook.checker.ir import operations as ops


@instruction("bra")
def _branch(b: Context, i: Decoder) -> None:
    i.take("uni")
    b.end(ops.Jump, [b.label(*i.exactly(1))])


@instruction("brx")
def _branch_by_table(b: Context, i: Decoder) -> None:
    i.need("idx")
    i.take("uni")
    index, table = i.exactly(2)
    if not isinstance(targets := b.find(table), syntax.Targets):
        raise Unsupported
    chosen = b.read(index, I32)
    for number, label in enumerate(targets.labels):
        b.only_if(b.compute("ne", BOOL, chosen, number), b.label(label))
    b.end(ops.Unmodelled, [], "a jump past the end of a table of branches")


@instruction("ret")
def _return(b: Context, i: Decoder) -> None:
    i.take("uni")
    b.end(ops.Jump, [b.frame.leave])


@instruction("exit")
def _exit(b: Context, i: Decoder) -> None:
    b.end(ops.Exit, [])


@instruction("trap")
def _trap(b: Context, i: Decoder) -> None:
    b.end(ops.Raise, [], DeviceFault("cudaErrorLaunchFailure", "a thread ran a trap"))


@instruction("nanosleep")
def _sleep(b: Context, i: Decoder) -> None:
    """It orders nothing, and may take no time."""
    i.need("u32")
