from collections import Counter
from collections.abc import Hashable, Iterator

import numpy as np

from casebook.book.bench import Bench
from casebook.cases.stale_graph_pointers.lab_cpp import CPP
from casebook.cases.stale_graph_pointers.slots import right_slots
from casebook.checker.listener import Listener
from casebook.checker.machine import events
from casebook.checker.machine.memory import Allocation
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

_STARTER = """\
import numpy as np
from numba import cuda


@cuda.jit
def store(fresh, cache, step):
    i = cuda.threadIdx.x
    cache[step, i] = fresh[i]


@cuda.jit
def average(cache, out, step):
    i, total = cuda.threadIdx.x, 0.0
    for earlier in range(step + 1):
        total += cache[earlier, i]
    out[step, i] = total / (step + 1)


def main(tokens):
    steps, width = tokens.shape
    fresh = cuda.device_array(width)
    cache = cuda.to_device(np.zeros((steps, width)))
    out = cuda.to_device(np.zeros((steps, width)))
    for step in range(steps):
        fresh.copy_to_device(tokens[step])
        if step == 0:
            graph = [(store, fresh, cache, step), (average, cache, out, step)]
        for kernel, source, target, when in graph:
            kernel[1, width](source, target, when)
    return {"out": out.copy_to_host()}


if __name__ == "__main__":
    print(main(np.array([[2.0], [4.0], [9.0]]))["out"].ravel())
"""

_STORE = """\
@@
-def store(fresh, cache, step):
-    i = cuda.threadIdx.x
+def store(fresh, cache, position):
+    i, step = cuda.threadIdx.x, position[0]
"""

_AVERAGE = """\
@@
-def average(cache, out, step):
-    i, total = cuda.threadIdx.x, 0.0
+def average(cache, out, position):
+    i, total, step = cuda.threadIdx.x, 0.0, position[0]
"""

_HOST = """\
@@
+    position = cuda.device_array(1, np.int32)
     for step in range(steps):
+        position.copy_to_device(np.array([step], np.int32))
         fresh.copy_to_device(tokens[step])
         if step == 0:
-            graph = [(store, fresh, cache, step), (average, cache, out, step)]
+            graph = [(store, fresh, cache, position), (average, cache, out, {})]
"""

_MOST_ROWS = 3


def _trials(random: np.random.Generator) -> Iterator[Trial]:
    for steps, width in ((2, 1), (3, 4), (8, 40)):
        tokens = random_values(random, steps, width)
        means = tokens.cumsum(axis=0) / np.arange(1, steps + 1)[:, None]
        yield Trial(f"{steps} tokens of width {width}", {"tokens": tokens}, means)


class _Captures(Listener):
    """Counts the launches that are alike in all that a graph would record."""

    def __init__(self) -> None:
        self.counts: Counter[tuple[str, Hashable]] = Counter()

    def on_launch_began(self, event: events.LaunchBegan) -> None:
        launch = event.grid.launch
        given = tuple(
            value.identity if isinstance(value, Allocation) else np.asarray(value).tobytes()
            for value in event.values
        )
        self.counts[launch.kernel, (event.program, launch.grid, launch.block, given)] += 1


def _unlike_launches(rerun: demands.Rerun, arguments: demands.Arguments) -> str | None:
    rerun(captures := _Captures())
    steps = len(arguments["tokens"])
    for (kernel, _), count in captures.counts.items():
        if count % steps:
            return f"“{kernel}” was not launched in the same way for each of the {steps} tokens"
    return None


def _many_rows(seen: demands.Launches, arguments: demands.Arguments) -> str | None:
    width = arguments["tokens"].shape[1]
    for launch in seen:
        for each in launch.touches.values():
            items = len(np.unique(each.pairs()[1]))
            if each.writes and each.is_global and items > _MOST_ROWS * width + 1:
                return f"one launch of “{launch.kernel}” wrote {items:,} items of “{each.array}”"
    return None


_REPLAYED = demands.Demand(
    "Every token must get the very same launches, with the same arguments, as it would from a "
    "graph that is recorded once and never patched.",
    lambda *_: None,
    probe=_unlike_launches,
)
_ONE_TOKEN = demands.Demand(
    f"A replay must do one token's work: no launch may write more than {_MOST_ROWS} rows of any "
    "one array.",
    _many_rows,
)


def _right_slots(bench: Bench) -> int:
    return int(right_slots(bench.check(trace=False, layers=3, tokens=5)).sum())


LAB = Description(
    Reproduce(
        text=(
            "It fills a cache that has a *slot* for each token's key and value in each layer. It "
            "records the first token's launches in a list, which stands for a CUDA graph, and "
            "patches their destinations for each later token. Try other numbers of bits. Every "
            "access is legal, so the checker finds no fault even when the cache is wrong."
        ),
        parameters={"layers": 2, "tokens": 4, "key_bits": 8, "value_bits": 16},
        notes={"key_bits": "or 16", "value_bits": "or 8"},
    ),
    Predict(
        question=(
            "Keys have 8 bits and values have 16. With 3 layers and 5 tokens, the cache has 30 "
            "slots. How many of them are right when the shipped code has finished?"
        ),
        hint=(
            "Token 0 writes all six of its slots rightly, but do they stay right? After that, "
            "only one of the six copies is given its own destination."
        ),
        answer=7,
        explanation=(
            "All 5 of layer 0's keys are right, and so are token 0's keys in the 2 other layers. "
            "Token 0's values are overwritten by every later token."
        ),
        measure=_right_slots,
    ),
    Fix(
        task=(
            "This program is given one token at a time, as a row of numbers. It stores the row in "
            "a cache, and then averages all the rows so far. The list `graph` stands for a CUDA "
            "graph: it is recorded once, and replayed for every token. Only the first row of the "
            "result is ever written. Make every row right, without patching the graph. There are "
            "at most 32 tokens."
        ),
        starter=_STARTER,
        hint=(
            "A graph keeps the arguments that it was recorded with, but not the contents of the "
            "arrays that they name. `fresh` changes with every token. Could the step do so too?"
        ),
        solution=_STORE + _AVERAGE + _HOST.format("position"),
        near_miss=_STORE + _HOST.format("step"),
        why_it_misses=(
            "As in llama.cpp, two kernels have an argument that goes stale. If only the first is "
            "mended, the cache is right, and the second still averages row 0 alone:"
        ),
        data="tokens",
        trials=_trials,
        demands=(_REPLAYED, _ONE_TOKEN, demands.share(32)),
        cpp=CPP,
    ),
    Expose(
        task=(
            "Go back to the reproducer, with 8-bit keys and 16-bit values. Its value "
            "copies are never patched, and some of its keys are sent to a value's slot. With only "
            "2 tokens, find the fewest layers with which a key lands among the values of layer 1."
        ),
        hint=(
            "The list of destinations alternates between keys and values, and the key of layer "
            "`n` is given item `n`. Count from 0."
        ),
        explanation=(
            "The list begins with layer 0's key and value, and then has layer 1's. So the value "
            "of layer 1 is item 3, which goes to the key of layer 3, the fourth layer."
        ),
        answer={"layers": 4},
        allowed={"layers": range(1, 33)},
        given={"tokens": 2},
        sought="something in token 1's slot among the values of layer 1",
        shows=lambda run: run.outputs["got"][3:4, 1].any(),
        extreme="smallest",
    ),
)
