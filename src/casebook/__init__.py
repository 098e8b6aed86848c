"""GPU Casebook: real CUDA bugs, and a checker that finds them without a GPU.

    run = casebook.check("my_kernel.cu")  # or "my_kernel.py"
    assert run.clean, run.findings

`check`, `Run` and `Finding` are the public API, with the `casebook` command and what the labs use.
"""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from casebook.model.run import Finding, Run

__all__ = ["Finding", "Run", "check"]


def check(
    program: Path | str | Sequence[Path | str],
    args: Sequence[str] = (),
    *,
    backend: str = "cpu",
    trace: bool = False,
    nvcc: str | Sequence[str] = (),
    **options: Any,
) -> "Run":
    """Run a program, and return what was found.

    `program` is a Python script, a notebook, or with `module=True` a name as for `python -m`. Or
    it is a CUDA C++ file, a list of them, or an executable. `nvcc` has flags for the compiler.
    The cpu backend takes `blocks`, `steps`, `warp_order`, `interleave` and `queries`, as the
    command does. With `trace`, the Run shows itself in a notebook as the trace viewer.
    """
    from casebook.model import ignores, programs

    if backend not in ("cpu", "gpu"):
        raise ValueError(f"the backend is cpu or gpu, not {backend!r}")
    if backend == "gpu" and (unknown := options.keys() - {"timeout"}):
        raise ValueError(f"{min(unknown)} is an option of the cpu backend")
    given = [program] if isinstance(program, str | os.PathLike) else program
    files, flags = [os.fspath(one) for one in given], programs.flags(nvcc)
    in_a_file = not options.get("module") and options.get("source") is None
    form = programs.form(files, flags, in_a_file)
    if form == "python":
        return ignores.honoured(_python(files[0], args, backend, trace, options))
    if backend == "gpu":
        from casebook.hardware import cpp_check

        if form == "executable":
            raise ValueError(f"give the gpu backend the sources of {files[0]}, for it to build")
        return ignores.honoured(cpp_check.run(files, flags, args, **options))
    from casebook.checker.frontends import cpp

    options.pop("leave", None)  # it has a process of its own, and cannot end ours
    if form == "executable":
        return ignores.honoured(cpp.run_built(files[0], args, trace=trace, **options))
    return ignores.honoured(cpp.run(files, flags, args, trace=trace, **options))


def _python(
    program: str, args: Sequence[str], backend: str, trace: bool, options: dict[str, Any]
) -> "Run":
    if backend == "cpu":
        from casebook.checker import cpu

        if "timeout" in options:
            raise ValueError(
                "--timeout is for the gpu backend and for C++; the checker has --steps"
            )
        return cpu.run(program, args=args, trace=trace, **options)
    if Path(program).suffix.lower() == ".ipynb":
        raise ValueError("a notebook is checked on the cpu backend only")
    from casebook.hardware import gpu, sanitizer
    from casebook.model import foreign

    return foreign.explained(gpu.run(program, args=args, tools=sanitizer.TOOLS, **options))


def __getattr__(name: str) -> Any:
    # Late, because pytest imports this package for its plugin in every project.
    if name not in __all__:
        raise AttributeError(f"module 'casebook' has no attribute {name!r}")
    from casebook.model import run

    return getattr(run, name)
