"""GPU Casebook: real CUDA bugs in numba.cuda, and a checker that finds them without a GPU.

    run = casebook.check("my_kernel.py")
    assert run.clean, run.findings

`check`, `Run` and `Finding` are the public API, with the `casebook` command and what the labs use.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from casebook.model.run import Finding, Run

__all__ = ["Finding", "Run", "check"]


def check(
    program: Path | str,
    args: Sequence[str] = (),
    *,
    backend: str = "cpu",
    trace: bool = False,
    **options: Any,
) -> "Run":
    """Run a numba.cuda program as `python` would, and return what was found.

    The cpu backend takes `blocks`, `steps`, `warp_order` and `interleave`, as the command does.
    `program` may be a notebook, or with `module=True` a name as for `python -m`.
    With `trace`, the Run shows itself in a notebook as the trace viewer.
    """
    from casebook.model import foreign, ignores

    if backend == "cpu":
        from casebook.checker import cpu

        return ignores.honoured(cpu.run(program, args=args, trace=trace, **options))
    if backend != "gpu":
        raise ValueError(f"the backend is cpu or gpu, not {backend!r}")
    if unknown := options.keys() - {"timeout"}:
        raise ValueError(f"{min(unknown)} is an option of the cpu backend")
    if Path(program).suffix.lower() == ".ipynb":
        raise ValueError("a notebook is checked on the cpu backend only")
    foreign.require_python(program)
    from casebook.hardware import gpu, sanitizer

    run = gpu.run(program, args=args, tools=sanitizer.TOOLS, **options)
    return ignores.honoured(foreign.explained(run))


def __getattr__(name: str) -> Any:
    # Late, because pytest imports this package for its plugin in every project.
    if name not in __all__:
        raise AttributeError(f"module 'casebook' has no attribute {name!r}")
    from casebook.model import run

    return getattr(run, name)
