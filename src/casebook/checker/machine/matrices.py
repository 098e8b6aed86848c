"""The product of two matrices that a warp's lanes hold between them, as on tensor cores."""

from collections.abc import Callable
from typing import Any

import numpy as np

from casebook.checker.ir import operations as ops
from casebook.checker.machine.code import Waiting
from casebook.checker.machine.grid import WARP
from casebook.checker.machine.marking import put
from casebook.checker.machine.running_wave import RunningWave


def multiply(wave: RunningWave, product: ops.MatrixProduct, waiting: Waiting) -> None:
    """Sets the answers. A float's sum is worked out in double precision, and rounded once."""
    threads = np.concatenate([group.threads for _, group in waiting])
    warps = np.unique(threads // WARP, return_inverse=True)[1]
    rows, columns, depth = product.shape
    shapes = (rows, depth), (depth, columns), (rows, columns)
    result = wave.template[product.answers[0]].dtype
    exact = np.dtype(np.float64 if result.kind == "f" else np.int64)

    def gathered(of: Callable[[Any, int], np.ndarray], dtype: np.dtype) -> list[np.ndarray]:
        matrices = []
        for (registers, places), shape in zip(product.fragments, shapes, strict=True):
            matrix = np.zeros((warps.max() + 1, shape[0] * shape[1]), dtype)
            held = [np.concatenate([of(group, r) for _, group in waiting]) for r in registers]
            matrix[warps, places[:, threads % WARP]] = held
            matrices.append(matrix.reshape(-1, *shape))
        return matrices

    def scattered(matrix: np.ndarray) -> np.ndarray:
        return matrix.reshape(len(matrix), -1)[
            warps, product.fragments[2].places[:, threads % WARP]
        ]

    a, b, c = gathered(lambda group, register: group.each(register), exact)
    values, marks = a @ b + c, {}
    if product.saturates:
        values = values.clip(np.iinfo(result).min, np.iinfo(result).max)
    values = scattered(values).astype(result)
    given = (group.taint.get(r, ()) for _, group in waiting for r in product.operands)
    for taint in dict.fromkeys(taint for some in given for taint in some):
        a, b, c = gathered(lambda group, r, kind=taint: group.marks(r, kind), np.dtype(np.int64))  # type: ignore[misc]
        marks[taint] = scattered(np.maximum(c, np.maximum(a.max(2)[..., None], b.max(1)[:, None])))
    start = 0
    for _, group in waiting:
        mine = slice(start, start := start + len(group.threads))
        for at, answer in enumerate(product.answers):
            own = values[at, mine]
            group.registers[answer] = own if len(own) > 1 else own[0]
            put(group, answer, {taint: each[at, mine] for taint, each in marks.items()})
