"""A CUDA C++ program on the GPU: built by nvcc, then run plainly and under compute-sanitizer.

    runs = cpp.run_many("scan.cu", {"small": Script(("memcheck",), {"n": 33})}, source=text)

A job's parameters are the program's flags. Its outputs are what it gives to `output` of
cases/support.cuh, and under PRINTED, the rest of what it prints. Its launches are not observed, so
such a Run is never `clean`: ask for its ending and its findings.
"""

import functools
import os
import re
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from casebook.hardware import gpu, process, sanitizer
from casebook.hardware.flags import as_flags
from casebook.model.run import Run, SanitizerPass, agrees

OPTIONS = ("-O2", "-lineinfo", "-arch=native")
PRINTED = "printed"
ASK_FOR_OUTPUTS = {"CASEBOOK_OUTPUTS": "1"}

_OUTPUT = re.compile(r"(?m)^output (\w+)(.*)\n")
_FAULT = re.compile(r"cudaError(Illegal|Misaligned|LaunchFailure|InvalidAddressSpace|Assert)")
_REFUSAL = re.compile(r"cudaError(InvalidConfiguration|InvalidValue|LaunchOutOfResources|Stream)")


def nvcc() -> str | None:
    return shutil.which("nvcc")


def build_command(program: Path | str) -> list[str]:
    """What a reader types, and what is run here."""
    return ["nvcc", *OPTIONS, str(program), "-o", str(Path(program).with_suffix(""))]


def run_many(
    program: Path | str,
    experiments: Mapping[str, gpu.Job],
    *,
    source: str | None = None,
    timeout: float = gpu.TIMEOUT,
) -> dict[str, Run]:
    """Builds once. A program that cannot be built gives Runs that say so."""
    text = Path(program).read_text(encoding="utf-8") if source is None else source
    where = replace(gpu.require(), versions={"nvcc": _release()})
    blank = Run(str(program), where, sources={str(program): text})
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, Path(program).name)
        copy.write_text(text, encoding="utf-8")
        if problem := _build(copy):
            return dict.fromkeys(experiments, replace(blank, ending="exception", error=problem))
        tasks = [
            functools.partial(_run, blank, copy.with_suffix(""), job, timeout)
            for job in experiments.values()
        ]
        return dict(zip(experiments, process.in_parallel(tasks), strict=True))


def outputs_in(printed: str) -> dict[str, np.ndarray]:
    outputs = {name: np.array(text.split(), float) for name, text in _OUTPUT.findall(printed)}
    return {**outputs, PRINTED: np.array(_OUTPUT.sub("", printed).rstrip())}


def stopped_by_kernel(run: Run) -> bool:
    """Whether CUDA refused or ended its work, as opposed to a bad flag or a missing driver."""
    return any(pattern.match(run.error or "") for pattern in (_FAULT, _REFUSAL))


def differences(cpp: Run, numba: Run) -> list[str]:
    """The outputs of the C++ run that are not numba's, or "ending" if only one run finished."""
    if "finished" not in (cpp.ending, numba.ending):
        return []
    if cpp.ending != numba.ending:
        return ["ending"]

    def same(name: str) -> bool:
        ours, theirs = cpp.outputs[name], np.ravel(numba.outputs.get(name, []))
        return ours.shape == theirs.shape and bool(agrees(theirs, ours).all())

    return [name for name in cpp.outputs if name != PRINTED and not same(name)]


def identical(cpp: Run, numba: Run) -> bool:
    """Of two runs with no `differences`: whether even their last digits agree."""
    pairs = ((ours, np.ravel(numba.outputs[n])) for n, ours in cpp.outputs.items() if n != PRINTED)
    return all(np.array_equal(a.astype(b.dtype), b, equal_nan=True) for a, b in pairs)


@functools.cache
def _release() -> str:
    found = nvcc() and re.search(r"V(\d\S+)", process.run(["nvcc", "--version"], 30).stdout)
    return found[1] if found else "unknown"


def _build(file: Path) -> str | None:
    """Why it could not be built."""
    if nvcc() is None:
        return "nvcc is not on the PATH; it comes with the CUDA toolkit"
    ended = process.run(build_command(file), gpu.TIMEOUT)
    said = (ended.stdout + ended.stderr).replace(f"{file.parent}{os.sep}", "").strip()
    return None if ended.status == 0 else f"nvcc failed: {said or 'it ran out of time'}"


def _run(blank: Run, executable: Path, job: gpu.Job, timeout: float) -> Run:
    command = [str(executable), *as_flags(job.parameters or {})]
    ended = process.run(command, timeout, env={**os.environ, **ASK_FOR_OUTPUTS})
    outputs = outputs_in(ended.stdout + ended.stderr)
    run = ended_as(replace(blank, parameters=dict(job.parameters or {}), outputs=outputs), ended)
    for tool in () if run.ending == "limit" else job.tools:
        run = with_pass(run, command, tool, timeout, [run.program])
    return run


def ended_as(run: Run, ended: process.Exit) -> Run:
    if ended.status is None:
        return replace(run, ending="limit", error=_why(ended))
    if not (error := _why(ended)):
        return run
    crashed = ended.status < 0 or _FAULT.match(error)
    return replace(run, ending="crashed" if crashed else "exception", error=error)


def _why(ended: process.Exit) -> str | None:
    if ended.status is None:
        return "it ran out of time"
    last_words = ended.stderr.strip().splitlines() or [f"it died with status {ended.status}"]
    return last_words[-1] if ended.status else None


def with_pass(
    run: Run,
    command: list[str],
    tool: str,
    timeout: float,
    files: Sequence[str],
    launched: bool = True,
) -> Run:
    """`files` are the program's own, which the sanitizer names without their folders."""
    if sanitizer.find() is None:
        verdict = SanitizerPass(tool, "could not run", sanitizer.MISSING)
        return replace(run, sanitizer=(*run.sanitizer, verdict))
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "log")
        log.touch()
        ended = process.run([*sanitizer.command(tool, log), *command], timeout)
        text = log.read_text(encoding="utf-8", errors="replace")
    names = {Path(file).name: file for file in files}
    timed_out = ended.status is None
    found, verdict = sanitizer.parse(
        tool, text, launched=launched, timed_out=timed_out, stopped=_why(ended), files=names
    )
    located = [
        replace(
            one,
            file=names.get(one.file, one.file or run.program),
            elsewhere=tuple((names.get(file, file), line) for file, line in one.elsewhere),
        )
        for one in found
    ]
    return replace(run, findings=(*run.findings, *located), sanitizer=(*run.sanitizer, verdict))
