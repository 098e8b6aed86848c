"""A CUDA C++ program on the checker: built by nvcc, and run against the stand-in for libcudart."""

import os
from collections.abc import Sequence
from typing import Any

from casebook import toolkit
from casebook.checker.runtime.session import Options
from casebook.model import programs
from casebook.model.run import Run, Where
from casebook.toolkit import builds, naming, refusals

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
    result = run_executable(sources[0], [str(executable), *args], settings, tools, **hosting)
    return naming.as_typed(result, sources, headers)


def run_built(executable: str, args: Sequence[str] = (), **options: Any) -> Run:
    settings, hosting = _divided(options)
    tools = toolkit.require()
    if not os.access(executable, os.X_OK):
        raise PermissionError(f"{executable} is not marked as executable")
    command = [os.path.abspath(executable), *args]
    return naming.as_typed(run_executable(executable, command, settings, tools, **hosting), [])


def run_executable(*words: Any, **hosting: Any) -> Run:
    from casebook.checker.frontends.cudart import hosting as host

    return host.run_executable(*words, **hosting)


def _divided(options: dict[str, Any]) -> tuple[Options, dict[str, Any]]:
    hosting = {name: options.pop(name) for name in _HOSTING if name in options}
    return Options(**options), hosting
