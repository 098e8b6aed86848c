"""invalid-launch: a configuration that the modelled card refuses, or that older ones would."""

from math import prod

from casebook.checker import card
from casebook.checker.events import Launching, Terms
from casebook.checker.findings import Check, Findings
from casebook.checker.ir import operations as ops
from casebook.checker.ir.program import Declaration, Program
from casebook.checker.language import Language
from casebook.model.run import Launch

_SPREAD = "Launch a fixed size, and let each thread loop over the data."


class Launches(Check):
    def __init__(self, findings: Findings) -> None:
        super().__init__(findings)
        self._passed: set[tuple[Launch, Program | None, Terms]] = set()

    def on_launching(self, event: Launching) -> None:
        if (key := (event.launch, event.program, event.terms)) in self._passed:
            return
        launch, arrays = event.launch, _static_shared(event.program) if event.program else []
        static = static_shared_bytes(event.program) if event.program else 0
        problem = event.terms.malformed or _shape_problem(launch) or _bound_problem(event)
        others = []
        if problem is None:
            problem = _shared_problem(static, launch.shared_bytes, event.terms, self.language)
            others = [each.site for each in arrays]
        if problem is None and (problem := _cooperative_problem(event, static, self.language)):
            others = []
        if problem:
            event.refusal, advice = problem
            message = f"{launch.kernel} is launched with {event.refusal}"
        elif static > card.USUAL_SHARED_BYTES:
            message = (
                f"{launch.kernel} declares {static:,} bytes of shared memory a block. That runs on "
                f"an {card.NAME}, but older cards allow only {card.USUAL_SHARED_BYTES:,}"
            )
            advice = f"{self.language.large_static_shared} For other cards, use smaller tiles."
        else:
            self._passed.add(key)
            return
        self.report(
            "invalid-launch",
            "error" if problem else "warning",
            event.site,
            message,
            advice,
            others=others,
            kernel=launch.kernel,
        )


def _static_shared(program: Program) -> list[Declaration]:
    declared = (each for each in program.declarations.values() if not each.is_reserved)
    return [each for each in declared if each.space == "shared" and not each.is_dynamic]


def static_shared_bytes(program: Program) -> int:
    return sum(prod(each.shape) * each.dtype.itemsize for each in _static_shared(program))


def _shape_problem(launch: Launch) -> tuple[str, str] | None:
    grid, block = launch.grid, launch.block
    for name, extent in (("grid", grid), ("block", block)):
        if min(extent) < 1:
            return (
                f"an empty {name}, {extent}",
                "A size came to less than 1. If there is work, look for a division that rounds "
                "down. If there is none, skip the launch, but still give the caller its result.",
            )
    if prod(block) > card.MOST_THREADS:
        advice = _SPREAD
        if prod(grid) % 32 == 0 and prod(grid) <= card.MOST_THREADS:  # a usual size for a block
            advice = f"Are the grid and the block swapped? If not, {_SPREAD.lower()}"
        return f"{prod(block):,} threads a block; the most is {card.MOST_THREADS:,}", advice
    for name, extent, largest in (
        ("block", block, card.LARGEST_BLOCK),
        ("grid", grid, card.LARGEST_GRID),
    ):
        for axis, size, most in zip("xyz", extent, largest, strict=True):
            if size > most:
                return (
                    f"a {name} of {size:,} along {axis}; the most is {most:,}",
                    _SPREAD if axis == "x" else "Put the long axis along x, or loop over it.",
                )
    return None


def _bound_problem(event: Launching) -> tuple[str, str] | None:
    threads, bound = prod(event.launch.block), event.terms.bound
    if bound is not None and threads > bound:
        return (
            f"{threads:,} threads a block; its launch_bounds allow {bound:,}",
            "Launch more blocks of fewer threads, or raise the bound.",
        )
    return None


def _shared_problem(
    static: int, dynamic: int, terms: Terms, language: Language
) -> tuple[str, str] | None:
    if dynamic < 0:
        return f"{dynamic} bytes of shared memory", "A size cannot be negative."
    if terms.shared_opt_in is not None:
        if dynamic <= terms.shared_opt_in:
            return None
        return (
            f"{dynamic:,} bytes of dynamic shared memory a block; it has opted in to only "
            f"{terms.shared_opt_in:,}",
            "Opt in to the size that the launch asks for.",
        )
    most = card.USUAL_SHARED_BYTES if static <= card.USUAL_SHARED_BYTES else card.MOST_SHARED_BYTES
    if static + dynamic <= most:
        return None
    size = f"{static + dynamic:,} bytes of shared memory a block"
    if most == card.MOST_SHARED_BYTES:
        return f"{size}; the most on an {card.NAME} is {most:,}", "Use smaller tiles."
    return f"{size}; the most is {most:,}", f"Use smaller tiles. {language.more_shared_memory}"


def _cooperative_problem(
    event: Launching, static: int, language: Language
) -> tuple[str, str] | None:
    blocks, threads = prod(event.launch.grid), prod(event.launch.block)
    if event.program is None or blocks <= card.MULTIPROCESSORS:
        return None
    most = card.resident_blocks(threads, static + event.launch.shared_bytes)
    meet = (isinstance(block.end, ops.GridBarrier) for block in event.program.blocks)
    if blocks <= most or not (event.terms.is_cooperative or any(meet)):
        return None
    return (
        f"{blocks:,} blocks that meet at a grid barrier; an {card.NAME} holds at most {most:,} "
        "such blocks at once",
        f"Every block must be on the card at once, and a smaller card holds fewer. Ask "
        f"{language.cooperative_limit} how many fit, and let each thread loop over the data.",
    )
