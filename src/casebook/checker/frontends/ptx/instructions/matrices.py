"""Tensor cores: `mma`, `wmma` and `ldmatrix`.

PTX fixes which lane holds which item for `mma`, in tiles of eight rows or columns. It leaves that
open for `wmma`, which here has the same tiles.
"""

import re
from typing import NamedTuple

import numpy as np

from casebook.checker.frontends.ptx.builder import (
    F16,
    F32,
    F64,
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    Value,
    signed,
)
from casebook.checker.frontends.ptx.context import Context
from casebook.checker.frontends.ptx.faults import Unsupported
from casebook.checker.frontends.ptx.instructions import memory, moves
from casebook.checker.frontends.ptx.instructions.registry import Decoder, instruction
from casebook.checker.frontends.ptx.syntax import Operand, Vector
from casebook.checker.ir import operations as ops

Shape = tuple[int, int, int]  # m, n and k
_TYPES = {
    **{"f16": F16, "bf16": U16, "tf32": I32, "f32": F32, "f64": F64},
    **{"s8": I8, "u8": U8, "s32": I32},
}
_GROUPS, _IN_GROUP = np.divmod(np.arange(32), 4)


class _Layout(NamedTuple):
    """A lane's item is in row `lane // 4 + down`, column `lane % 4 * run + along`.

    B is described as if it were transposed.
    """

    height: int
    width: int
    run: int
    items: list[tuple[int, int]]  # down and along

    @classmethod
    def of(cls, matrix: str, shape: Shape, kind: str, registers: int) -> "_Layout":
        (m, n, k), packed = shape, max(1, 4 // _TYPES[kind].itemsize)
        height, width, run = {"a": (m, k, packed), "b": (n, k, packed), "c": (m, n, 2)}[matrix]
        downs, alongs = range(0, height, 8), range(0, width, 4 * run)
        if matrix == "b":
            tiles = [(down, along) for down in downs for along in alongs]
        else:
            tiles = [(down, along) for along in alongs for down in downs]
        items = [(down, along + at) for down, along in tiles for at in range(run)]
        # A fragment of halves for wmma has room for each item twice or more.
        if height % 8 or width % (4 * run) or not registers or registers * packed % len(items):
            raise Unsupported
        return cls(height, width, run, items)

    def places(self, is_transposed: bool) -> np.ndarray:
        down, along = np.array(self.items).T[:, :, None]
        rows, columns = _GROUPS + down, _IN_GROUP * self.run + along
        return columns * self.height + rows if is_transposed else rows * self.width + columns


def _shape(i: Decoder) -> Shape:
    i.need("sync")
    i.need("aligned")
    for modifier in i.left:
        if found := re.fullmatch(r"m(8|16|32)n(8|16|32)k(4|8|16|32)", modifier):
            i.take(modifier)
            return int(found[1]), int(found[2]), int(found[3])
    raise Unsupported


def _registers(operand: Operand) -> tuple[Operand, ...]:
    return operand.items if isinstance(operand, Vector) else (operand,)


def _read(b: Context, operand: Operand, kind: str, count: int) -> list[Value]:
    dtype, items = _TYPES[kind], list[Value]()
    for register in _registers(operand):
        if dtype.itemsize >= 4:
            items.append(b.read(register, dtype))
        elif len(items) < count:
            parts = moves.unpacked(b, b.read(register, I32), 4 // dtype.itemsize)
            items += [b.bitcast(part, dtype) for part in parts]
    return items[:count]


def _write(b: Context, operand: Operand, items: list[Value]) -> None:
    if (each := 4 // items[0].size) > 1:
        items = [moves.packed(b, items[at : at + each]) for at in range(0, len(items), each)]
    for at, register in enumerate(_registers(operand)):
        b.write(register, items[at % len(items)])


def _as_number(b: Context, item: Value, kind: str) -> Value:
    if kind == "bf16":
        return b.bitcast(b.compute("lshift", I32, b.cast(item, I32), 16), F32)
    return b.bitcast(b.compute("and_", I32, item, -(2**13)), F32) if kind == "tf32" else item


def _multiply(b: Context, i: Decoder, shape: Shape, kinds: list[str]) -> None:
    """`kinds` are those of D, A, B and C."""
    (target, *sources), fragments = i.exactly(4), []
    for matrix, operand, kind in zip("abc", sources, kinds[1:], strict=True):
        layout = _Layout.of(matrix, shape, kind, len(_registers(operand)))
        items = (_as_number(b, each, kind) for each in _read(b, operand, kind, len(layout.items)))
        registers = tuple(each.register for each in items)
        fragments.append(ops.Fragment(registers, layout.places(matrix == "b")))
    answers = [b.fresh(_TYPES[kinds[0]]) for _ in fragments[2].registers]
    saturates = kinds[0] == "s32" and bool(i.take("satfinite"))
    i.take("rn")
    b.meet(
        ops.MatrixProduct,
        "mma_sync",
        _everyone(b),
        answers=tuple(each.register for each in answers),
        shape=shape,
        fragments=tuple(fragments),
        saturates=saturates,
    )
    _write(b, target, answers)


def _everyone(b: Context) -> ops.Register:
    return b.constant(-1, U32).register


@instruction("mma")
def _mma(b: Context, i: Decoder) -> None:
    shape, _, _ = _shape(i), i.need("row"), i.need("col")
    _multiply(b, i, shape, [i.need(*_TYPES) for _ in range(4)])


@instruction("wmma")
def _wmma(b: Context, i: Decoder) -> None:
    action, shape = i.need("load", "store", "mma"), _shape(i)
    if action == "mma":
        _ = i.need("row", "col"), i.need("row", "col")
        kinds = [i.need(*_TYPES), i.need(*_TYPES)]
        if third := i.take(*_TYPES):
            return _multiply(b, i, shape, [*kinds, third, i.need(*_TYPES)])
        return _multiply(b, i, shape, [kinds[0], "f16", "f16", kinds[1]])
    matrix, kind = i.need("a", "b", "c", "d").replace("d", "c"), i.need(*_TYPES)
    first, second, *stride = i.exactly(3 if len(i.operands) > 2 else 2)
    fragment, address = (first, second) if action == "load" else (second, first)
    layout, dtype = _Layout.of(matrix, shape, kind, len(_registers(fragment))), _TYPES[kind]
    # Which lane touches which item is not specified, so none can be said to race with another.
    b.meet(ops.WarpCall, "syncwarp", _everyone(b))
    start = b.pointer(address, memory.take_space(i))
    by_rows = (i.need("row", "col") == "row") != (matrix == "b")
    step = b.read(stride[0] if stride else layout.width if by_rows else layout.height, I32)
    pointers = _pointers(b, start, layout, dtype.itemsize, step, by_rows)
    if action == "load":
        return _write(b, fragment, [_load(b, each, dtype) for each in pointers])
    for pointer, item in zip(pointers, _read(b, fragment, kind, len(pointers)), strict=True):
        b.emit(ops.Store, pointer, dtype, item.register)
    return b.meet(ops.WarpCall, "syncwarp", _everyone(b))


def _load(b: Context, pointer: ops.Pointer, dtype: np.dtype) -> Value:
    b.emit(ops.Load, pointer, dtype, (item := b.result(dtype)).register)
    return item


def _base(b: Context, pointer: ops.Pointer) -> Value:
    base = Value(pointer.base, b.registers[pointer.base].dtype)
    return b.bitcast(base, signed(base.size))


def _place(b: Context) -> tuple[Value, Value]:
    """A lane's group of four, and its place in that."""
    lane = b.value(I32, ops.Special, "laneid")
    return b.compute("rshift", I32, lane, 2), b.compute("and_", I32, lane, 3)


def _pointers(
    b: Context, start: ops.Pointer, layout: _Layout, size: int, stride: Value, by_rows: bool
) -> list[ops.Pointer]:
    base, (row, within) = b.cast(_base(b, start), I64), _place(b)
    own = [b.cast(each, I64) for each in (row, b.compute("mul", I32, within, layout.run))]
    major, minor = own if by_rows else own[::-1]
    pitch = b.compute("mul", I64, b.cast(stride, I64), size)
    base = b.compute("add", I64, base, b.compute("mul", I64, minor, size))
    items, lines = [each if by_rows else each[::-1] for each in layout.items], {}
    for line in dict.fromkeys(line for line, _ in items):
        offset = b.compute("mul", I64, b.compute("add", I64, major, line), pitch)
        lines[line] = b.compute("add", I64, base, offset).register
    return [start._replace(base=lines[line], offset=start.offset + at * size) for line, at in items]


@instruction("ldmatrix")
def _load_matrices(b: Context, i: Decoder) -> None:
    """Eight lanes give the addresses of each matrix's rows, and every lane gets two items."""
    _ = [i.need(each) for each in ("sync", "aligned", "m8n8", "b16")]
    (target, address), is_transposed = i.exactly(2), i.take("trans")
    if len(registers := _registers(target)) != int(i.need("x1", "x2", "x4")[1]):
        raise Unsupported
    start = b.pointer(address, memory.take_space(i))
    base, (group, within) = _base(b, start), _place(b)
    b.meet(ops.WarpCall, "syncwarp", _everyone(b))

    def item(row: Value, first: int, column: Value, dtype: np.dtype) -> Value:
        lane, given = b.compute("add", I32, row, first), b.fresh(base.dtype)
        operands = _everyone(b), base.register, lane.register
        b.meet(ops.WarpCall, "shfl_sync", *operands, (given.register,))
        offset = b.cast(b.compute("mul", I32, column, dtype.itemsize), base.dtype)
        place = b.compute("add", base.dtype, given, offset)
        return _load(b, start._replace(base=place.register), dtype)

    words = []
    for first in range(0, 8 * len(registers), 8):
        if is_transposed:
            row = b.compute("mul", I32, within, 2)
            words.append(moves.packed(b, [item(row, first + at, group, I16) for at in (0, 1)]))
        else:
            words.append(item(group, first, within, I32))
    _write(b, target, words)
