"""After a change here, write the notebook again: `python -m casebook.lab.notebook NAME`."""

from collections.abc import Iterator

import numpy as np

from casebook.lab import demands
from casebook.lab.description import (
    Description,
    Expose,
    Fix,
    Predict,
    Reproduce,
    Trial,
    random_values,
)

from .lab_cpp import CPP

_STARTER = """\
import numpy as np
from numba import cuda

THREADS = 32


@cuda.jit
def square(values, out):
    i = cuda.grid(1)
    if i <= len(values):
        out[i] = values[i] ** 2


def main(values):
    out = np.zeros(len(values))
    square[-(-len(values) // THREADS), THREADS](values, out)
    return {"out": out}


if __name__ == "__main__":
    print(main(np.ones(40))["out"])
"""

_SOLUTION = """\
@@
     i = cuda.grid(1)
-    if i <= len(values):
+    if i < len(values):
"""

_NEAR_MISS = """\
@@
-THREADS = 32
+THREADS = 8
"""


def _trials(random: np.random.Generator) -> Iterator[Trial]:
    for n in (64, 40, 33, 31, 2, 257):
        values = random_values(random, n)
        yield Trial(f"{n} values", {"values": values}, values**2)


LAB = Description(
    Reproduce(text="Change `n`, the number of values.", parameters={"n": 100}),
    Predict(
        question="How many blocks does the reproducer launch for 100 values?",
        hint="A block has 32 threads, and each thread takes one value.",
        answer=4,
        explanation="Three blocks cover 96 values, and the other 4 need one more.",
        measure=lambda bench: bench.check(n=100).launches[0].grid[0],
    ),
    Fix(
        task="This program should square any number of values. Keep it inside its arrays.",
        starter=_STARTER,
        hint="Which threads of the last block have a value?",
        solution=_SOLUTION,
        near_miss=_NEAR_MISS,
        why_it_misses="A block whose size divides 40 mends only sizes such as 40:",
        data="values",
        trials=_trials,
        # Blocks of one thread would have no thread to spare, and so would hide the fault.
        demands=(demands.launches(1), demands.share(64), demands.block_size(8)),
        cpp=CPP,
    ),
    Expose(
        task="Find the smallest size, from 64 to 200, that shows the fault in the reproducer.",
        hint="When does the last block have threads to spare?",
        explanation="64 values fill two blocks, and 65 start a third.",
        answer={"n": 65},
        allowed={"n": range(64, 201)},
        sought="a thread that goes past the end of the values",
        extreme="smallest",
    ),
)
