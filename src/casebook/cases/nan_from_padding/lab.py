import math
from collections.abc import Iterator

import numpy as np

from casebook.book.bench import Bench
from casebook.cases.nan_from_padding.lab_cpp import CPP
from casebook.lab import demands, inputs
from casebook.lab.description import (
    Description,
    Expose,
    Fix,
    Predict,
    Reproduce,
    Trial,
    random_values,
)
from casebook.lab.outgrowing import past_the_launch

_STARTER = """\
import numpy as np
from numba import cuda


@cuda.jit
def page_means(pages, lengths, out):
    i = cuda.grid(1)
    if i < len(out):
        total = 0.0
        for slot in range(pages.shape[1]):
            weight = 1 / lengths[i] if slot < lengths[i] else 0.0
            total += weight * pages[i, slot]
        out[i] = total


def main(pages, lengths):
    out = np.zeros(len(pages))
    page_means[-(-len(pages) // 32), 32](pages, lengths, out)
    return {"out": out}


if __name__ == "__main__":
    pages = np.array([[1, 2, 3, 999], [4, 6, np.nan, 999]])
    print(main(pages, np.array([3, 2], np.int32))["out"])
"""

_SOLUTION = """\
@@
-        for slot in range(pages.shape[1]):
-            weight = 1 / lengths[i] if slot < lengths[i] else 0.0
-            total += weight * pages[i, slot]
-        out[i] = total
+        for slot in range(lengths[i]):
+            total += pages[i, slot]
+        out[i] = total / lengths[i]
"""

_NEAR_MISS = """\
@@
+import math
+
 import numpy as np
@@
-            total += weight * pages[i, slot]
+            if math.isfinite(pages[i, slot]):
+                total += weight * pages[i, slot]
"""


def _trial(
    random: np.random.Generator,
    label: str,
    count: int,
    slots: int,
    padding: list[float],
    real: float | None = None,
) -> Trial:
    pages = random_values(random, count, slots)
    lengths = np.array([1, slots, slots - 1, *random.integers(1, slots, count - 3)], np.int32)
    if real is not None:
        # In a page with no padding, and just before another's.
        pages[1, 0] = pages[2, slots - 2] = real
    is_used = np.arange(slots) < lengths[:, None]
    pages = np.where(is_used, pages, random.choice(padding, pages.shape))
    return Trial(label, {"pages": pages, "lengths": lengths}, pages.mean(1, where=is_used))


def _trials(random: np.random.Generator) -> Iterator[Trial]:
    yield _trial(random, "large numbers in the padding", 4, 4, [1e30])
    yield _trial(random, "NaN in the padding", 4, 4, [math.nan])
    yield _trial(random, "infinities in the padding", 6, 16, [math.inf, -math.inf])
    yield _trial(random, "a real reading that is NaN", 4, 4, [0.0], math.nan)
    yield _trial(random, "a real reading that is infinite", 4, 4, [0.0], math.inf)
    mixed = [1e30, math.nan, math.inf]
    yield _trial(random, "70 pages, and all of these in the padding", 70, 16, mixed)


def _sized_trials(random: np.random.Generator, count: int) -> Iterator[Trial]:
    yield _trial(random, f"{count:,} pages", count, 2, [math.nan])


def _padding_read(bench: Bench, length: int = 21) -> int:
    trace = bench.check(length=length).trace
    assert trace is not None
    return sum(one.name == "values" for one in trace.select(thread=0)) - length


_FLOAT16 = inputs.Form(
    "a value that float16 can hold, other than NaN",
    lambda value: inputs.is_number(value) and (abs(value) <= 65_504 or math.isinf(value)),
)

LAB = Description(
    Reproduce(
        text=(
            "It takes a weighted mean over the tokens of a text, which are kept in pages of 16 "
            "slots. The unused slots of the last page are its *padding*. They get a weight of 0, "
            "and still hold whatever the memory held before. Change the `length` of the text, or "
            "that `leftover`."
        ),
        parameters={"length": 17, "leftover": None},
        notes={"leftover": 'or a number, or float("nan"); None is the bits of old float32 numbers'},
    ),
    Predict(
        question=(
            "A text has 21 tokens. How many slots of padding does each thread multiply by 0, and "
            "add to its total?"
        ),
        hint="The kernel's loops go over whole pages. How many pages do 21 tokens take?",
        answer=11,
        explanation="The text takes two pages, which have 32 slots, and it fills 21 of them.",
        measure=_padding_read,
    ),
    Fix(
        task=(
            "This program finds the mean of the readings in each page. Only the first `lengths[i]` "
            "slots of page `i` are readings, and the rest are padding. Make each mean right "
            "whatever the padding holds. You may leave the padding out, or clear it first. If a "
            "real reading is NaN or infinite, its page's mean must still show that. A page has "
            "at most 16 slots."
        ),
        starter=_STARTER,
        hint="Decide by a slot's position whether it counts, and keep the others out of the sum.",
        solution=_SOLUTION,
        near_miss=_NEAR_MISS,
        why_it_misses=(
            "Skipping whatever is not finite does get rid of the padding's NaN. It also hides a "
            "NaN among the real readings, and returns a plausible mean that is wrong:"
        ),
        data="pages",
        trials=_trials,
        further=past_the_launch(_sized_trials),
        demands=(demands.launches(2), demands.share(32)),
        cpp=CPP,
    ),
    Expose(
        task=(
            "Go back to the reproducer, and make it give NaN although there is no NaN anywhere in "
            "its memory. Choose the `length` of the text, and a `leftover` that is not NaN."
        ),
        hint="Zero times almost any number is zero. Which other value has no meaningful product?",
        explanation=(
            "Zero times infinity is NaN too. Any length will do, unless it fills its last page."
        ),
        answer={"length": 20, "leftover": math.inf},
        allowed={"length": range(1, 65), "leftover": _FLOAT16},
        sought="a NaN in the output",
    ),
)
