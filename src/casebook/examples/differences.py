from collections.abc import Iterator

import numpy as np

CASEBOOK_LAB = 1
TITLE = "Differences between neighbours"
TASK = "`out[i]` should be `values[i + 1] - values[i]`. Find the fault, and fix it."
HINT = "How many differences do `n` values have?"
DATA = "values"

STARTER = """\
import numpy as np
from numba import cuda


@cuda.jit
def subtract(values, out):
    i = cuda.grid(1)
    if i < len(values):
        out[i] = values[i + 1] - values[i]


def main(values):
    out = np.zeros(len(values) - 1)
    subtract[(len(values) + 31) // 32, 32](values, out)
    return {"out": out}


if __name__ == "__main__":
    print(main(np.array([1.0, 4.0, 9.0]))["out"])
"""
SOLUTION = STARTER.replace("i < len(values)", "i < len(out)")


def trials(random: np.random.Generator) -> Iterator[tuple[str, dict]]:
    for n in (2, 32, 33, 500):
        yield f"{n} values", {"values": random.uniform(1, 2, n)}


def expected(values: np.ndarray) -> np.ndarray:
    return np.diff(values)
