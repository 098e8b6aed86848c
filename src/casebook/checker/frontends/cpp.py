"""A CUDA C++ program on the checker: built by nvcc, and run against the stand-in for libcudart."""

import os
from collections.abc import Sequence
from typing import Any

from casebook import toolkit
from casebook.checker.frontends import shared_objects
from casebook.checker.runtime.session import Options
from casebook.model import programs
from casebook.model.run import Run, Where
from casebook.toolkit import builds, naming, refusals, warned

_BUILD_FLAGS = "`-cudart shared -arch=compute_80 -lineinfo -g`"
_HOSTING = ("env", "output", "timeout")


def run(
    files: Sequence[str], flags: Sequence[str] = (), args: Sequence[str] = (), **options: Any
) -> Run:
    """`options` are the checker's `Options`, and the keywords of `run_executable`."""
    settings, hosting = _divided(options)
    tools = toolkit.require()
    sources = [file for file in files if not file.endswith(programs.LINKED)]
    linked = [file for file in files if file not in sources]
    try:
        executable = toolkit.build(sources, [*flags, *linked], tools)
    except toolkit.CompileError as error:
        return naming.as_typed(refusals.refused(error, sources, tools, Where("cpu")), sources)
    headers = builds.own_files(executable, tools)
    result = _hosted(sources[0], [str(executable), *args], settings, tools, **hosting)
    result = warned.with_warnings(result, builds.warnings(executable), headers)
    return naming.as_typed(result, sources, headers)


def run_built(executable: str, args: Sequence[str] = (), **options: Any) -> Run:
    settings, hosting = _divided(options)
    tools = toolkit.require()
    if not os.access(executable, os.X_OK):
        raise PermissionError(f"{executable} is not marked as executable")
    if problem := _cannot_be_hosted(executable, tools):
        return Run(executable, Where("cpu"), ending="unsupported", error=problem)
    command = [os.path.abspath(executable), *args]
    return naming.as_typed(_hosted(executable, command, settings, tools, **hosting), [])


def _hosted(*words: Any, **hosting: Any) -> Run:
    # Late, since only Linux can import it, and any other system is to get its one sentence.
    from casebook.checker.frontends.cudart.hosting import run_executable

    return run_executable(*words, **hosting)


def _cannot_be_hosted(executable: str, tools: toolkit.Toolkit) -> str | None:
    """A static runtime talks to the driver itself, so the stand-in would see none of its work."""
    program = shared_objects.read(executable)
    if program is None:
        return f"it is not a dynamically linked program: build it with {_BUILD_FLAGS}"
    for part in shared_objects.with_dependencies(program):
        name = "it" if part is program else f"its library {part.name}"
        runtimes = [needed for needed in part.needed if needed.startswith("libcudart.")]
        if runtimes and tools.libcudart.name not in runtimes:
            return f"{name} needs {runtimes[0]}: set CUDACXX to the nvcc that built it"
        if part.has_kernels and not runtimes and not refusals.is_nvidias(part.name):
            return f"{name} has the static CUDA runtime: build it with {_BUILD_FLAGS}"
    return None


def _divided(options: dict[str, Any]) -> tuple[Options, dict[str, Any]]:
    hosting = {name: options.pop(name) for name in _HOSTING if name in options}
    return Options(**options), hosting
