"""`cupyx.profiler.benchmark`. Its times are the checker's own, and say nothing about a GPU's."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from casebook.checker.frontends.cupy.api import pointers, streams
from casebook.checker.frontends.python import ambient

_MOST_CALLS = 250  # CuPy's default is 10,010, which would take the checker hours


@dataclass
class Timings:
    name: str
    cpu_times: np.ndarray
    gpu_times: np.ndarray  # a row for each device

    def to_str(self, show_gpu: bool = False) -> str:
        mean = self.cpu_times.mean() * 1e6
        return f"{self.name}: {mean:.0f} us on the checker, which says nothing about a GPU"

    __str__ = __repr__ = to_str


def benchmark(
    func: Callable[..., Any],
    args: tuple[Any, ...] = (),
    kwargs: dict[str, Any] | None = None,
    n_repeat: int = 10_000,
    *,
    name: str | None = None,
    n_warmup: int = 10,
    max_duration: float = math.inf,
    devices: tuple[int, ...] | None = None,
) -> Timings:
    """As CuPy does, it waits for the current stream after the warm-up and after each timed call."""
    name = func.__name__ if name is None else name
    if not (isinstance(args, tuple) and isinstance(n_repeat, int) and isinstance(n_warmup, int)):
        raise ValueError("`args` must be a tuple, and `n_repeat` and `n_warmup` integers")
    for device in devices or ():
        pointers.Device(device)
    # With a time limit, a GPU too may stop at any call.
    if (asked := n_warmup + n_repeat) > _MOST_CALLS:
        if max_duration == math.inf:
            site = ambient.caller_site()
            reason = (
                f"{site.file}:{site.line}: benchmark made only the first few of its {asked:,} "
                f"calls. To check them all, keep n_warmup and n_repeat to {_MOST_CALLS} together"
            )
            ambient.session().unseen[reason] = None
        n_warmup, n_repeat = min(n_warmup, 10), min(n_repeat, 2)
    for _ in range(n_warmup):
        func(*args, **kwargs or {})
    streams.wait_for()
    times: list[float] = []
    while len(times) < n_repeat and sum(times) <= max_duration:
        began = time.perf_counter()
        func(*args, **kwargs or {})
        times.append(time.perf_counter() - began)
        streams.wait_for()
    return Timings(name, np.array(times), np.array([times]))
