from collections.abc import Iterator

import numpy as np

from casebook.book.bench import Bench
from casebook.cases.float_atomics.lab_cpp import CPP
from casebook.lab import demands, inputs
from casebook.lab.description import Description, Expose, Fix, Predict, Reproduce, Trial

_STARTER = """\
import numpy as np
from numba import cuda


@cuda.jit
def add_to_bins(bins, values, out):
    i = cuda.grid(1)
    if i < len(values):
        cuda.atomic.add(out, bins[i], values[i])


def main(bins, values, size):
    out = np.zeros(size, np.float32)
    add_to_bins[-(-len(values) // 64), 64](bins, values, out)
    return {"out": out}


if __name__ == "__main__":
    values = np.linspace(0, 2, 200, dtype=np.float32)
    print(main(np.arange(200, dtype=np.int32) % 2, values, 2)["out"])
"""

_SOLUTION = """\
@@
-        cuda.atomic.add(out, bins[i], values[i])
+        big = np.float32(1024)  # a power of two above any total
+        cuda.atomic.add(out, bins[i], (big + values[i]) - big)
"""

_NEAR_MISS = """\
@@
-    out = np.zeros(size, np.float32)
+    out = np.zeros(size, np.float64)
"""

_BIG = 2.0**24


def _trials(random: np.random.Generator) -> Iterator[Trial]:
    usual = random.uniform(1, 2, 500)
    some = random.random(500) < 0.5
    for label, values, size in (
        ("64 values from 1 to 2", usual[:64], 1),
        ("500 values in four bins", usual, 4),
        ("500 values near 2 in one bin", 2 - usual / 100, 1),  # the largest sum that there can be
        ("some values a billion times smaller", usual * np.where(some, 1e-9, 1), 4),
        ("values of every size in one bin", usual * 1e-12 ** (some * random.random(500)), 1),
    ):
        bins = random.integers(size, size=len(values), dtype=np.int32)
        arguments = {"bins": bins, "values": values.astype(np.float32), "size": size}
        yield Trial(label, arguments, np.bincount(bins, values, size))


def _gap(bench: Bench) -> float:
    first, last = (
        bench.check(gradients=gradients, orders=0, trace=False).outputs["got"][0]
        for gradients in ([_BIG] + [1.0] * 6, [1.0] * 6 + [_BIG])
    )
    return float(last - first)


_GRADIENTS = inputs.Form(
    "a list of up to 1,000 positive numbers that float32 can hold, such as [1.0, 2.0, 3.0]",
    lambda given: inputs.is_list(given, lambda item: inputs.is_number(item) and 0 < item < 3.4e38),
)

LAB = Description(
    Reproduce(
        text=(
            "Its threads add numbers to the *bins* of a histogram with *atomic* adds, which lose "
            "nothing but may come in any order. The checker runs each launch again in four random "
            "orders, and compares the bits of the results. No output counts as wrong, since each "
            "is right but for rounding."
        ),
        parameters={"rows": 1024, "dtype": "float32"},
        notes={"dtype": 'or "float64"'},
    ),
    Predict(
        question=(
            "Seven numbers are added to a float32 bin, one at a time: 16,777,216 and six ones. How "
            "much larger is the total if the big number comes last than if it comes first?"
        ),
        hint=(
            "From 16,777,216 on, float32 holds only even numbers, and 16,777,217 is rounded down."
        ),
        answer=6,
        explanation=(
            "When the ones are added to the big number one at a time, each is rounded away. When "
            "they come first they make 6, which is even and survives."
        ),
        measure=_gap,
    ),
    Fix(
        task=(
            "This program adds float32 values to the bins that `bins` names. There are at most 500 "
            "values, each from 0 to 2, and every bin's sum is over 10. Make it leave exactly the "
            "same bits in any order of the threads, with each sum still right to 1 part in 10,000. "
            "You may choose a scale or a bound on the host and pass it as a number, but if you "
            "scale the values, scale the sums back in a kernel too."
        ),
        starter=_STARTER,
        hint=(
            "The order cannot matter if no add has to round. Round each value first, so coarsely "
            "that even the largest sum is exact."
        ),
        solution=_SOLUTION,
        near_miss=_NEAR_MISS,
        why_it_misses=(
            "A float64 sum rounds less often, but it still rounds when the values differ greatly "
            "in size:"
        ),
        data="values",
        trials=_trials,
        demands=(demands.launches(4), demands.share(128)),
        orders=4,
        cpp=CPP,
    ),
    Expose(
        task=(
            "Go back to the reproducer, which calls the numbers that it adds *gradients*. Write a "
            "list of positive gradients whose float32 sum depends on their order. Three are "
            "enough."
        ),
        hint=(
            "Find two numbers that are each too small to change the third, but that change it when "
            "they are added together first."
        ),
        explanation=(
            "The next float32 after 1 is 1.00000012. Adding 4e-8 goes less than half of the way "
            "there and is rounded away, but adding 8e-8 goes more than half of the way."
        ),
        answer={"gradients": [1.0, 4e-8, 4e-8]},
        allowed={"gradients": _GRADIENTS},
        sought="a sum whose bits differ from one order to another",
        given={"orders": 16},
    ),
)
