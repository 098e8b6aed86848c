from collections.abc import Iterator

import numpy as np

from casebook.cases.wrong_stream.lab_cpp import CPP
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
from casebook.lab.outgrowing import past_the_launch
from casebook.report.markup import plural

_STARTER = """\
import numpy as np
from cuda.bindings import driver
from numba import cuda


@cuda.jit
def square(values, out):
    i = cuda.grid(1)
    if i < len(values):
        out[i] = values[i] * values[i]


@cuda.jit
def add_one(values):
    i = cuda.grid(1)
    if i < len(values):
        values[i] += 1


def library_square(values, out):
    square[-(-len(values) // 64), 64](values, out)


def main(values):
    values, out = cuda.to_device(values), cuda.device_array_like(values)
    cuda.synchronize()
    _, handle = driver.cuStreamCreate(driver.CUstream_flags.CU_STREAM_NON_BLOCKING)
    stream = cuda.external_stream(int(handle))
    blocks = -(-len(values) // 64)

    add_one[blocks, 64, stream](values)
    library_square(values, out)
    add_one[blocks, 64, stream](out)

    cuda.synchronize()
    return {"out": out.copy_to_host()}


if __name__ == "__main__":
    print(main(np.arange(4.0))["out"])
"""

_SOLUTION = """\
@@
-def library_square(values, out):
-    square[-(-len(values) // 64), 64](values, out)
+def library_square(values, out, stream):
+    square[-(-len(values) // 64), 64, stream](values, out)
@@
-    library_square(values, out)
+    library_square(values, out, stream)
"""

_NEAR_MISS = """\
@@
     add_one[blocks, 64, stream](values)
+    stream.synchronize()
     library_square(values, out)
"""


def _sized_trials(random: np.random.Generator, count: int) -> Iterator[Trial]:
    values = random_values(random, count)
    yield Trial(f"{count:,} values", {"values": values}, (values + 1) ** 2 + 1)


def _trials(random: np.random.Generator) -> Iterator[Trial]:
    for count in (4, 64, 65, 300):
        yield from _sized_trials(random, count)


def _off_the_callers_stream(seen: demands.Launches, _: demands.Arguments) -> str | None:
    if len(seen) != 3:
        return f"the program made {plural(len(seen), 'launch', 'launches')}"
    first, last = seen[0].stream, seen[-1].stream
    for which, stream in (("first", first), ("last", last)):
        if stream.blocking:
            return f"the {which} launch was on {stream.name}, which is blocking"
    return None if first is last else "the first launch and the last were on different streams"


_CALLERS_STREAM = demands.Demand(
    (
        "There must still be three launches. The first and the last are the caller's, and must "
        "stay on its one non-blocking stream."
    ),
    _off_the_callers_stream,
)

LAB = Description(
    Reproduce(
        text=(
            "A *stream* is a queue of launches that run in order. Here a library always launches "
            "on the *default* stream, whichever stream its caller uses. Try the caller on other "
            "kinds of stream. The checker runs launches one after another, so its answer is right "
            "even when it finds a race."
        ),
        parameters={"stream": "non-blocking", "layers": 3},
        notes={"stream": 'or "default" or "blocking"'},
    ),
    Predict(
        question=(
            "The caller may work on the default stream, on a blocking stream or on a non-blocking "
            "stream. With how many of those three does the shipped code race?"
        ),
        hint=(
            "A *blocking* stream waits for earlier work on the default stream, and the default "
            "stream waits for it. A *non-blocking* stream does neither."
        ),
        answer=1,
        explanation=(
            "Only on a non-blocking stream are the caller's launches in no order with the "
            "library's."
        ),
        measure=lambda bench: sum(
            bool(bench.check(trace=False, stream=stream).found("stream-race"))
            for stream in ("default", "blocking", "non-blocking")
        ),
    ),
    Fix(
        task=(
            "This program adds 1 to each value, squares it, and adds 1 again. `main` is the "
            "caller, and works on a non-blocking stream of its own. The squaring stands for a "
            "library's function, which you may change. Make the three launches run in order."
        ),
        starter=_STARTER,
        hint=(
            "The host need not wait for anything. Launches on one stream run in order, so tell the "
            "library which stream the caller uses."
        ),
        solution=_SOLUTION,
        near_miss=_NEAR_MISS,
        why_it_misses=(
            "Waiting for the caller's stream makes the library's input ready in time, but nothing "
            "waits for the library's output:"
        ),
        data="values",
        trials=_trials,
        further=past_the_launch(_sized_trials),
        demands=(_CALLERS_STREAM, demands.share(64)),
        cpp=CPP,
    ),
    Expose(
        task=(
            "Go back to the reproducer. In each layer, the library's `unpack` writes some weights, "
            "and the caller's `multiply` reads them. `multiply` may read too early, but the race "
            "also runs the other way. Find the fewest layers with which `unpack` can overwrite "
            "weights that `multiply` has yet to read."
        ),
        hint="Every layer unpacks its weights into the same buffer.",
        explanation=("The second layer's `unpack` does not wait for the first layer's `multiply`."),
        answer={"layers": 2},
        allowed={"layers": range(1, 9)},
        sought="a write by unpack while multiply may still be reading",
        shows=lambda run: [found for found in run.errors if "still be reading" in found.message],
        extreme="smallest",
    ),
)
