from collections.abc import Iterator

import numpy as np

from casebook.book.case import wrong_items
from casebook.cases.empty_bit_range.lab_cpp import CPP
from casebook.lab import demands
from casebook.lab.description import Description, Expose, Fix, Predict, Reproduce, Trial
from casebook.report.markup import plural

_STARTER = """\
import numpy as np
from numba import cuda


@cuda.jit
def one_pass(source, target, shift, bits):
    i, mask = cuda.threadIdx.x, (1 << bits) - 1
    mine, place = source[i] >> shift & mask, 0
    for j in range(len(source)):
        other = source[j] >> shift & mask
        place += other < mine or (other == mine and j < i)
    target[place] = source[i]


def main(keys, begin, end):
    out, spare = (cuda.to_device(np.zeros_like(keys)) for _ in range(2))
    source = cuda.to_device(keys)
    passes = -(-(end - begin) // 4)
    pair = (out, spare) if passes % 2 else (spare, out)
    for number in range(max(passes, 1)):
        shift = begin + 4 * number
        one_pass[1, len(keys)](source, pair[number % 2], shift, min(4, end - shift))
        source = pair[number % 2]
    return {"out": out.copy_to_host()}


if __name__ == "__main__":
    keys = np.array([7, 2, 9, 4], np.int64)
    print(main(keys, 0, 4)["out"], main(keys, 0, 0)["out"])
"""

_SOLUTION = """\
@@
     source = cuda.to_device(keys)
+    if begin == end:
+        out.copy_to_device(source)
+        return {"out": out.copy_to_host()}
     passes = -(-(end - begin) // 4)
"""

_NEAR_MISS = """\
@@
     source = cuda.to_device(keys)
+    if begin == end:
+        return {"out": out.copy_to_host()}
     passes = -(-(end - begin) // 4)
"""


def _trials(random: np.random.Generator) -> Iterator[Trial]:
    ranges = [(0, 0), (5, 5), (12, 12), (0, 1), (0, 4), (3, 8), (0, 8), (1, 12)]
    for n, begin, end in [*((20, *bits) for bits in ranges), (1, 2, 2), (70, 4, 4), (40, 0, 12)]:
        keys = random.integers(4096, size=n, dtype=np.int64)
        expected = keys[np.argsort((keys >> begin) % 2 ** (end - begin), kind="stable")]
        arguments = {"keys": keys, "begin": begin, "end": end}
        yield Trial(f"{plural(n, 'key')}, begin = {begin} and end = {end}", arguments, expected)


LAB = Description(
    Reproduce(
        text=(
            "It is a *radix sort*, which orders its keys a few bits at a time, using only the bits "
            "below `end_bit`. It takes one of three paths: one for up to 32 items, one for more "
            "items with keys of 32 bits, and one for more items with keys of 16 bits. Reach each "
            "path by changing `n` and `key_bits`."
        ),
        parameters={"n": 64, "key_bits": 32, "end_bit": 0},
        notes={"key_bits": "or 16"},
    ),
    Predict(
        question=(
            "The shipped code is given exactly 32 keys of 16 bits, each with a value, and an empty "
            "range of bits to sort them by. It should return them as they came. How many of the "
            "values come out wrong?"
        ),
        hint=(
            "One block can sort a *tile* of 32 items by itself. Which path does `sort` take, and "
            "does that path count passes?"
        ),
        answer=0,
        explanation=(
            "The keys fit in one tile. That path always writes to the output, and with no bits to "
            "compare it leaves every item in its place."
        ),
        measure=lambda bench: len(wrong_items(bench.check(n=32, key_bits=16))),
    ),
    Fix(
        task=(
            "This program sorts keys by their bits from `begin` up to `end`, four bits in each "
            "*pass*. The passes go back and forth between two buffers, so that the last should "
            "land in `out`. When `begin` equals `end`, the keys should come back in the order that "
            "they had. Make that case right too."
        ),
        starter=_STARTER,
        hint="When `passes` is 0, which buffer is written, and which is returned?",
        solution=_SOLUTION,
        near_miss=_NEAR_MISS,
        why_it_misses=(
            "Returning early is not enough, because nothing has copied the keys to `out`:"
        ),
        data="keys",
        trials=_trials,
        demands=(demands.launches(16), demands.share(32, reads=False)),
        cpp=CPP,
    ),
    Expose(
        task=(
            "Go back to the reproducer, whose `begin_bit` is now 3. Make it return wrong values "
            "while the checker finds *no* fault."
        ),
        hint=(
            "The range of bits must be empty. Of the three paths, one is right, one makes a launch "
            "that is refused, and one fails quietly."
        ),
        explanation=(
            "More than 32 keys of 16 bits take the path that always runs one pass, and that pass "
            "writes to the wrong buffer."
        ),
        answer={"n": 33, "key_bits": 16, "end_bit": 3},
        allowed={"n": range(1, 501), "key_bits": range(16, 33, 16), "end_bit": range(17)},
        sought="wrong outputs with no fault found",
        given={"begin_bit": 3},
        shows=lambda run: wrong_items(run) and not run.findings,
    ),
)
