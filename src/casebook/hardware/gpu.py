"""The gpu backend: a program under real numba-cuda, in a child process with a time limit.

    run = gpu.run("reproducer.py", {"n": 256}, tools=("memcheck",))

A plain run gives the outputs, the launches and the ending. Each compute-sanitizer tool is a
further run, and gives findings. A fault kills the child, never the caller.
"""

import contextlib
import datetime
import functools
import importlib.util
import os
import pickle
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Protocol

from casebook.hardware import process, sanitizer
from casebook.model.relocation import relocated
from casebook.model.run import Finding, Launch, Run, SanitizerPass, Where

TIMEOUT = 120.0  # seconds for one run, the child's start included

Parameters = Mapping[str, Any] | None

_CHILD = Path(__file__).with_name("gpu_child.py")
_ENVIRONMENT = {
    "NUMBA_ENABLE_CUDASIM": "0",  # the simulator must never pass for hardware
    "CASEBOOK_CHECK": "",  # nor must the checker, which follows a checked program's children
    "NUMBA_CUDA_LOW_OCCUPANCY_WARNINGS": "0",
    "NUMBA_DISABLE_ERROR_MESSAGE_HIGHLIGHTING": "1",
    "PYTHONUNBUFFERED": "1",
    "PYTHONIOENCODING": "utf-8",
}


class Unavailable(RuntimeError):
    """No GPU could be used. The message says why."""

    def __init__(self, reason: str) -> None:
        super().__init__(f"the gpu backend cannot run here: {reason}")
        self.reason = reason


@dataclass(frozen=True)
class Availability:
    """True if a kernel ran. Then `where` says on what; otherwise `reason` says why not."""

    where: Where | None = None
    reason: str = ""

    def __bool__(self) -> bool:
        return self.where is not None


class Job(Protocol):
    """What to run: a case's `Experiment`, or a `Script`."""

    @property
    def parameters(self) -> Parameters: ...
    @property
    def tools(self) -> tuple[str, ...]: ...


@dataclass(frozen=True)
class Script:
    """The job that runs a program as a script."""

    tools: tuple[str, ...] = ()
    parameters: Parameters = None


@functools.cache
def available() -> Availability:
    try:
        return Availability(_launch_child(_Request("", (), TIMEOUT), []).started())
    except Unavailable as error:
        return Availability(reason=error.reason)


def require() -> Where:
    """The GPU that runs will use. Raises Unavailable if there is none."""
    found = available()
    if found.where is None:
        raise Unavailable(found.reason)
    return found.where


def run(
    program: Path | str,
    parameters: Parameters = None,
    *,
    args: Sequence[str] = (),
    source: str | None = None,
    tools: Sequence[str] = (),
    timeout: float = TIMEOUT,
) -> Run:
    """Call the program's `main(**parameters)`, or with None run it as a script, output shown.

    `source` is run in place of the file.
    The program's faults are in the Run. Raises Unavailable if there is no GPU to run it on.
    """
    request = _Request(str(program), tuple(args), timeout, echo=parameters is None)
    return _run_source(request, [Script(tuple(tools), parameters)], source)[0]


def run_many(
    program: Path | str,
    experiments: Mapping[str, Job],
    *,
    source: str | None = None,
    timeout: float = TIMEOUT,
) -> dict[str, Run]:
    """Like `run`, for a sweep. The plain runs share a child, so they compile only once."""
    runs = _run_source(_Request(str(program), (), timeout), list(experiments.values()), source)
    return dict(zip(experiments, runs, strict=True))


@dataclass(frozen=True)
class _Request:
    program: str
    args: tuple[str, ...]
    timeout: float
    echo: bool = False


@dataclass
class _Child:
    """What one child process did. If it died, its last run is the one that it died in."""

    exit: process.Exit
    where: Where | None = None
    problem: str = ""  # why it has no `where`
    runs: list[Run] = field(default_factory=list)

    def started(self) -> Where:
        if self.where is None:
            raise Unavailable(self.problem)
        return self.where


def _run_source(request: _Request, jobs: Sequence[Job], source: str | None) -> list[Run]:
    if source is None:
        return _run_jobs(request, jobs)
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, Path(request.program).name).with_suffix(".py")
        copy.write_text(source, encoding="utf-8")
        runs = _run_jobs(replace(request, program=str(copy)), jobs)
    names = {str(copy): request.program}
    return [relocated(one, lambda file: names.get(file, file)) for one in runs]


def _run_jobs(request: _Request, jobs: Sequence[Job]) -> list[Run]:
    if not Path(request.program).is_file():
        raise FileNotFoundError(f"there is no program {request.program}")
    passes = [(number, tool) for number, job in enumerate(jobs) for tool in job.tools]
    for _, tool in passes:
        if tool not in sanitizer.TOOLS:
            raise ValueError(f"there is no tool {tool!r}; they are: {', '.join(sanitizer.TOOLS)}")
    calls = [job.parameters for job in jobs]
    tasks: list[Callable[[], Any]] = [functools.partial(_plain, request, calls)]
    tasks += [
        functools.partial(_sanitized, request, jobs[number].parameters, tool)
        for number, tool in passes
    ]
    runs: list[Run]
    runs, *logs = process.in_parallel(tasks)
    for (number, tool), log in zip(passes, logs, strict=True):
        runs[number] = _with_pass(runs[number], tool, log)
    return runs


def _plain(request: _Request, calls: Sequence[Parameters]) -> list[Run]:
    runs: list[Run] = []
    while len(runs) < len(calls):
        child = _launch_child(request, calls[len(runs) :])
        child.started()
        if len(child.runs) > 1 and child.runs[-1].ending == "limit":
            child.runs.pop()  # the runs before it used its time, so it starts again
        runs += child.runs
    return runs


def _sanitized(request: _Request, parameters: Parameters, tool: str) -> tuple[_Child, str] | None:
    if sanitizer.find() is None:
        return None
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "log")
        log.touch()
        quiet = replace(request, echo=False)
        child = _launch_child(quiet, [parameters], sanitizer.command(tool, log))
        return child, log.read_text(encoding="utf-8", errors="replace")


def _with_pass(plain: Run, tool: str, sanitized: tuple[_Child, str] | None) -> Run:
    if sanitized is None:
        verdict = SanitizerPass(tool, "could not run", sanitizer.MISSING)
        return replace(plain, sanitizer=(*plain.sanitizer, verdict))
    child, log = sanitized
    checked = child.runs[0] if child.runs else plain
    files = {Path(file).name: file for file in (*plain.sources, plain.program)}
    # A program that raises the same error without the sanitizer was checked to its end.
    same_end = checked.ending == "exception" and checked.error == plain.error
    findings, verdict = sanitizer.parse(
        tool,
        log,
        launched=any(launch.error is None for launch in checked.launches),
        timed_out=child.exit.status is None,
        stopped=None if same_end else checked.error,
        files=files,
    )
    if child.where is None and not verdict.broken:
        verdict = SanitizerPass(tool, "could not run", child.problem)
    located = [
        replace(
            finding,
            file=files.get(finding.file, finding.file or plain.program),
            elsewhere=tuple((files.get(file, file), line) for file, line in finding.elsewhere),
        )
        for finding in findings
        # The plain run has a refused launch already, and with its line.
        if not (finding.kind == "invalid-launch" and plain.found("invalid-launch"))
    ]
    return replace(
        plain, findings=(*plain.findings, *located), sanitizer=(*plain.sanitizer, verdict)
    )


def _launch_child(
    request: _Request, calls: Sequence[Parameters], prefix: Sequence[str] = ()
) -> _Child:
    if importlib.util.find_spec("numba_cuda") is None:
        raise Unavailable(
            "numba-cuda is not installed; install the extra gpu-casebook[cu13], or [cu12]"
        )
    message = {
        "program": os.path.abspath(request.program),
        "args": request.args,
        "timeout": request.timeout,
        "calls": [None if call is None else dict(call) for call in calls],
    }
    with tempfile.TemporaryDirectory() as folder:
        request_file, events_file = Path(folder, "request"), Path(folder, "events")
        request_file.write_bytes(pickle.dumps(message))
        events_file.touch()
        # -P, or the modules beside the child would hide the program's imports.
        command = [*prefix, sys.executable, "-P", str(_CHILD), str(request_file), str(events_file)]
        environment = {**os.environ, **_ENVIRONMENT}
        ended = process.run(command, request.timeout, env=environment, echo=request.echo)
        return _read_child(request, calls, ended, _events(events_file))


def _events(file: Path) -> Iterator[tuple[str, Any]]:
    # A child that was killed may have left half an event.
    with file.open("rb") as stream, contextlib.suppress(EOFError, pickle.UnpicklingError):
        while True:
            yield pickle.load(stream)


def _read_child(
    request: _Request,
    calls: Sequence[Parameters],
    ended: process.Exit,
    events: Iterator[tuple[str, Any]],
) -> _Child:
    if ended.status is None:
        death = {"ending": "limit", "error": f"it did not finish in {request.timeout:g} s"}
    else:
        death = {"ending": "crashed", "error": f"the process died with status {ended.status}"}
    last_words = ended.stderr.strip().splitlines()[-1:]
    child = _Child(ended, problem=": ".join([death["error"], *last_words]))
    names = {os.path.abspath(request.program): request.program}
    files = set(names)
    launches: list[Launch] = []
    refusals: dict[tuple[str, int], Finding] = {}

    def finish(result: Mapping[str, Any]) -> None:
        child.runs.append(
            Run(
                request.program,
                child.started(),
                parameters=dict(calls[len(child.runs)] or {}),
                launches=tuple(launches),
                findings=tuple(refusals.values()),
                sources={
                    names.get(file, file): Path(file).read_text("utf-8", errors="replace")
                    for file in sorted(files)
                    if os.path.isfile(file)
                },
                **result,
            )
        )
        launches.clear()
        refusals.clear()

    for event, value in events:
        if event == "unavailable":
            child.problem = value
        elif event == "ready":
            today = datetime.date.today().isoformat()
            child.where = Where("gpu", driver=_driver(), date=today, **value)
        elif event == "source":
            files.add(value)
        elif event == "launch":
            launches.append(Launch(*value))
        elif event == "refused":
            file, error = value
            files.add(file)
            launches[-1] = launch = replace(launches[-1], error=error)
            first = refusals.get((file, launch.line))
            refusals[file, launch.line] = (
                replace(first, count=first.count + 1)
                if first
                else _refusal(names.get(file, file), launch)
            )
        elif event == "result":
            if error := value.get("error"):  # numba-cuda colours its errors, whatever it is told
                value["error"] = process.without_colour(error)
            finish(value)
    left_after_fault = child.runs and child.runs[-1].ending == "crashed"
    if child.where and len(child.runs) < len(calls) and not left_after_fault:
        finish(death)
    return child


def _refusal(file: str, launch: Launch) -> Finding:
    message = f"{launch.kernel}[{launch.grid}, {launch.block}] was refused: {launch.error}"
    line = launch.line
    return Finding("invalid-launch", "error", file, line, (line,), message, "driver", launch.kernel)


@functools.cache
def _driver() -> str:
    query = ["nvidia-smi", "--query-gpu=driver_version", "--format=csv,noheader"]
    with contextlib.suppress(OSError):
        ended = process.run(query, timeout=20)
        if ended.status == 0 and ended.stdout.split():
            return ended.stdout.split()[0]
    return "unknown"
