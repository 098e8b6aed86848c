"""`casebook check kernel.cu --backend gpu`: one plain run, and one under each sanitizer tool."""

import datetime
import os
import re
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from casebook import toolkit
from casebook.hardware import cpp, gpu, process, sanitizer
from casebook.model import programs
from casebook.model.run import Finding, Launch, Run, Where
from casebook.toolkit import builds, naming, refusals

_LOGGER = Path(__file__).with_name("launch_log.cu")
_REFUSED = re.compile(r"cudaError(InvalidConfiguration|InvalidValue|LaunchOutOf|CooperativeLaunch)")


def run(
    files: Sequence[str], flags: Sequence[str], args: Sequence[str], timeout: float = gpu.TIMEOUT
) -> Run:
    tools = toolkit.require()
    where, card = _card(tools)
    sources = [file for file in files if not file.endswith(programs.LINKED)]
    logger = str(toolkit.staged(_LOGGER.name, text := _LOGGER.read_text("utf-8")))
    wraps = [f"-Xlinker=--wrap={call}" for call in re.findall(r"(?m)^WRAP\w*\((\w+)\)", text)]
    flags = [*flags, *(file for file in files if file not in sources), *wraps]
    try:
        executable = toolkit.build([*sources, logger], flags, tools, card)
    except toolkit.CompileError as error:
        return naming.as_typed(refusals.refused(error, sources, tools, where), sources)
    own = [file for file in builds.own_files(executable, tools) if file != logger]
    command = [str(executable), *args]
    result = _plain(Run(sources[0], where), command, timeout)
    if result.ending != "limit" and result.launches:
        launched = any(launch.error is None for launch in result.launches)
        passes = process.in_parallel(
            [
                partial(cpp.with_pass, result, command, tool, timeout, own, launched)
                for tool in sanitizer.TOOLS
            ]
        )
        findings = tuple(found for one in passes for found in one.findings)
        result = replace(
            result, findings=findings, sanitizer=tuple(one.sanitizer[0] for one in passes)
        )
    return naming.as_typed(_with_refusals(result), sources, own)


def _card(tools: toolkit.Toolkit) -> tuple[Where, str]:
    """The first GPU that the program will see, and its compute capability."""
    if shutil.which("nvidia-smi") is None:
        raise gpu.Unavailable("there is no nvidia-smi, which comes with NVIDIA's driver")
    first = os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0]
    query = ["--query-gpu=name,driver_version,compute_cap", "--format=csv,noheader"]
    ended = process.run(["nvidia-smi", *query, f"--id={first if first.isdigit() else 0}"], 20)
    if ended.status != 0 or ended.stdout.count(", ") != 2:
        raise gpu.Unavailable(f"nvidia-smi says: {(ended.stdout + ended.stderr).strip()}")
    name, driver, capability = ended.stdout.strip().split(", ")
    today = datetime.date.today().isoformat()
    return Where("gpu", name, driver, {"nvcc": tools.version}, today), capability.replace(".", "")


def _plain(blank: Run, command: list[str], timeout: float) -> Run:
    with tempfile.NamedTemporaryFile("r") as log:
        env = {**os.environ, "CASEBOOK_LAUNCHES": log.name}
        ended = process.run(command, timeout, env=env, echo=True)
        launches = tuple(_launch(line) for line in log if line.endswith("\n"))
    # CUDA's own complaint, such as an old driver, which the program need not have noticed.
    others = (one.error for one in launches if one.error and not _REFUSED.match(one.error))
    unseen = tuple(f"a launch failed with {error}" for error in dict.fromkeys(others))
    return replace(cpp.ended_as(blank, ended), launches=launches, unseen=unseen)


def _launch(line: str) -> Launch:
    *numbers, error = line.split()
    x, y, z, *block, shared = map(int, numbers)
    why = None if error == "cudaSuccess" else error
    return Launch("a kernel", (x, y, z), (block[0], block[1], block[2]), shared, error=why)


def _with_refusals(run: Run) -> Run:
    """The plain run knows a refused launch's shape, and the sanitizer does not."""
    refused = [one for one in run.launches if one.error and _REFUSED.match(one.error)]
    if not refused:
        return run
    first = refused[0]
    message = f"a launch of <<<{first.grid}, {first.block}>>> was refused: {first.error}"
    ours = Finding("invalid-launch", "error", run.program, 0, (), message, "driver")
    others = (found for found in run.findings if found.kind != "invalid-launch")
    return replace(run, findings=(replace(ours, count=len(refused)), *others))
