"""invalid-launch: a configuration that a current card refuses."""

from math import prod

from casebook.checker.events import Launching
from casebook.checker.findings import Check
from casebook.checker.language import Language
from casebook.model.run import Launch

MOST_THREADS = 1024
LARGEST_BLOCK = (1024, 1024, 64)
LARGEST_GRID = (2**31 - 1, 65535, 65535)
MOST_SHARED_BYTES = 48 * 1024

_SPREAD = "Launch a fixed size, and let each thread loop over the data."


class Launches(Check):
    def on_launching(self, event: Launching) -> None:
        declared = event.program.declarations.values() if event.program else ()
        static = [each for each in declared if each.space == "shared" and not each.is_dynamic]
        problem, others = _shape_problem(event.launch) or _bound_problem(event), []
        if problem is None:
            size = sum(prod(each.shape) * each.dtype.itemsize for each in static)
            problem = _shared_problem(size, event.launch.shared_bytes, self.language)
            others = [each.site for each in static]
        if problem:
            kernel, (event.refusal, advice) = event.launch.kernel, problem
            message = f"{kernel} is launched with {event.refusal}"
            self.report(
                "invalid-launch", "error", event.site, message, advice, others=others, kernel=kernel
            )


def _shape_problem(launch: Launch) -> tuple[str, str] | None:
    grid, block = launch.grid, launch.block
    for name, extent in (("grid", grid), ("block", block)):
        if min(extent) < 1:
            return (
                f"an empty {name}, {extent}",
                "A size came to less than 1. If there is work, look for a division that rounds "
                "down. If there is none, skip the launch, but still give the caller its result.",
            )
    if prod(block) > MOST_THREADS:
        return f"{prod(block):,} threads a block; the most is {MOST_THREADS:,}", _SPREAD
    for name, extent, largest in (("block", block, LARGEST_BLOCK), ("grid", grid, LARGEST_GRID)):
        for axis, size, most in zip("xyz", extent, largest, strict=True):
            if size > most:
                return (
                    f"a {name} of {size:,} along {axis}; the most is {most:,}",
                    _SPREAD if axis == "x" else "Put the long axis along x, or loop over it.",
                )
    return None


def _bound_problem(event: Launching) -> tuple[str, str] | None:
    threads = prod(event.launch.block)
    if event.bound is not None and threads > event.bound:
        return (
            f"{threads:,} threads a block; its launch_bounds allow {event.bound:,}",
            "Launch more blocks of fewer threads, or raise the bound.",
        )
    return None


def _shared_problem(static: int, dynamic: int, language: Language) -> tuple[str, str] | None:
    if dynamic < 0:
        return f"{dynamic} bytes of shared memory", "A size cannot be negative."
    if static + dynamic > MOST_SHARED_BYTES:
        return (
            f"{static + dynamic:,} bytes of shared memory a block; the most is "
            f"{MOST_SHARED_BYTES:,}",
            f"Use smaller tiles. {language.more_shared_memory}",
        )
    return None
