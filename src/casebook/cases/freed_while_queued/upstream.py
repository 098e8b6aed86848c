"""The fault in the PyTorch that is installed, and in two releases of SGLang's FutureMap."""

import os
import re
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

from casebook.hardware import process, sanitizer
from casebook.hardware.upstream import UpstreamError, workshop
from casebook.hardware.upstream.packages import Package
from casebook.hardware.upstream.study import Study

RELEASES = {
    "0.5.8.post1": Package(
        "https://files.pythonhosted.org/packages/c7/66/85ac18f08cfe01141dcdc46248cee29e8a068b3f5b57cc815d9b6d2eddd2/sglang-0.5.8.post1-py3-none-any.whl",
        "3fe5ddf6d8b47b234bb192737eb52c94e76282bf910b1185e020f88ec7367e6e",
    ),
    "0.5.9": Package(
        "https://files.pythonhosted.org/packages/97/b4/37452595c88e00ac446f6fd9cc2c8ee25756d2c519cdf0e3b9c4f50882e0/sglang-0.5.9-py3-none-any.whl",
        "8a936c4d25fea605f44254e533cff2144c73ceffbc1f8738aba393461bbb64d1",
    ),
}
CUDAS_POOL = "PYTORCH_CUDA_ALLOC_CONF=backend:cudaMallocAsync"
# Each is one variable of the environment, or none.
SETTINGS = (
    "",
    "CUDA_LAUNCH_BLOCKING=1",
    "PYTORCH_NO_CUDA_MEMORY_CACHING=1",
    "TORCH_CUDA_SANITIZER=1",
    "PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True",
    CUDAS_POOL,
)
TRACKING = ("--track-stream-ordered-races", "all")
REPEATS = 20

_FOLDER = Path(__file__).parent
_PYTHON = (sys.executable, "-P")
_GATHER = _FOLDER / "upstream_gather.py"


def _run(setting: str, *command: str | Path) -> dict[str, Any]:
    name, _, value = setting.partition("=")
    environment = {**os.environ, **({name: value} if setting else {})}
    ended = process.run(command, workshop.RUN_SECONDS, env=environment)
    result = workshop.outcome(ended)
    if result.pop("ending") != "finished":
        why = result.get("error", "it timed out")
        raise UpstreamError(f"the driver stopped, with {setting or 'no setting'}: {why}")
    assertion = re.search(r"Assertion `.*?` failed", ended.stderr)
    return {**result, "assertion": assertion[0] if assertion else ""}


def _plain(setting: str) -> dict[str, Any]:
    return {"setting": setting, **_run(setting, *_PYTHON, _GATHER, str(REPEATS), "--assert")}


def _memcheck(setting: str) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "log")
        tool = [*sanitizer.command("memcheck", log), "--report-api-errors", "no", *TRACKING]
        result = _run(setting, *tool, *_PYTHON, _GATHER, "1")
        text = log.read_text(errors="replace")
    if not (summary := re.search(r"ERROR SUMMARY: (\d+)", text)):
        raise UpstreamError("memcheck's log has no summary")
    freed = text.count("Use-after-free")
    return {"setting": setting, "errors": int(summary[1]), "uses after free": freed, **result}


def _release(shop: workshop.Workshop, version: str) -> dict[str, Any]:
    driver, files = _FOLDER / "upstream_future_map.py", RELEASES[version].unpacked(shop.cache)
    return {"version": version, **_run("", *_PYTHON, driver, files, str(REPEATS))}


def _measure(shop: workshop.Workshop) -> dict[str, list[dict[str, Any]]]:
    tables = {
        "settings": [partial(_plain, setting) for setting in SETTINGS],
        "memcheck": [partial(_memcheck, setting) for setting in ("", CUDAS_POOL)],
        "releases": [partial(_release, shop, version) for version in RELEASES],
    }
    rows = iter(process.in_parallel([task for tasks in tables.values() for task in tasks]))
    return {name: [next(rows) for _ in tasks] for name, tasks in tables.items()}


STUDY = Study(
    _FOLDER, tuple(RELEASES.values()), ("a GPU", "PyTorch", "compute-sanitizer"), _measure
)
