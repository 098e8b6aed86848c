"""Make recordings: run what is stale on the GPU, and save each run that is worth keeping."""

import functools
import threading
from collections.abc import Callable, Mapping
from pathlib import Path

from casebook.hardware import cpp, failures, gpu, process
from casebook.hardware.recordings import Recordings
from casebook.model.run import Run


def record(
    collections: Mapping[str, Recordings],
    *,
    everything: bool = False,
    timeout: float = gpu.TIMEOUT,
    report: Callable[[str], None] = print,
) -> list[str]:
    """Record in parallel, reporting each result. Returns the names of those that failed.

    A failed one keeps its earlier recording. Raises Unavailable if a GPU is needed and missing.
    """
    saving = threading.Lock()

    def record_program(label: str, program: Path, names: list[str]) -> list[str]:
        recordings = collections[label]
        jobs = {name: recordings.subjects[name].job for name in names}
        text = recordings.subjects[names[0]].text
        run_many = cpp.run_many if program.suffix == ".cu" else gpu.run_many
        runs = run_many(program, jobs, source=text, timeout=timeout)
        problems = {
            name: problem
            for name, run in runs.items()
            if (problem := _problem(run, recordings.subjects[name].source))
        }
        with saving:
            if good := {name: run for name, run in runs.items() if name not in problems}:
                recordings.save(good)
            for name, run in runs.items():
                result = f"NOT RECORDED: {problems[name]}" if name in problems else _summary(run)
                report(f"{label}/{name}: {result}")
        return [f"{label}/{name}" for name in problems]

    wanted: dict[tuple[str, Path], list[str]] = {}
    for label, recordings in collections.items():
        recordings.require_readable()
        names = recordings.subjects if everything else [one.name for one in recordings.stale()]
        for name in names:
            subject = recordings.subjects[name]
            _ = subject.digest  # read now, so that an edit during the run is noticed
            wanted.setdefault((label, subject.program), []).append(name)
    if wanted:
        gpu.require()
    tasks = [functools.partial(record_program, *key, names) for key, names in wanted.items()]
    return [name for failed in process.in_parallel(tasks) for name in failed]


def _problem(run: Run, source: str) -> str | None:
    """Why this run is not worth keeping."""
    if failure := failures.of_program(run):
        return failure
    if run.sources.get(run.program) != source:
        return "the program was edited while it ran"
    if any(array.dtype.hasobject for array in run.outputs.values()):
        return "an output is not an array of numbers"
    return failures.of_sanitizer(run)


def _summary(run: Run) -> str:
    ending = f"{run.ending} ({run.error.splitlines()[0]})" if run.error else run.ending
    found = [f"{one.found_by}: {one.kind}, line {one.line}" for one in run.findings]
    silent = [f"{one.tool}: {one.detail}" for one in run.sanitizer if one.status != "ran"]
    return "; ".join([ending, *found, *silent])
