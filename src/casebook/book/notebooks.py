"""Run a notebook through papermill, and say which cell failed if one did."""

import json
import os
import tempfile
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from casebook.book import environment, forks
from casebook.book.cache import reads
from casebook.hardware import process

TIMEOUT = 900.0  # seconds for one notebook

_CHILD = "casebook.book.papermill_child"
_PAPERMILLS_CELLS = {"injected-parameters", "papermill-error-cell-tag"}


@dataclass(frozen=True)
class Failure:
    notebook: str
    error: str  # such as "AssertionError: no race"
    cell: int | None = None  # counting every cell from 1
    details: str = ""

    def __str__(self) -> str:
        place = f"{self.notebook} failed" + (f" in cell {self.cell}" if self.cell else "")
        return f"{place}: {self.error}\n{textwrap.indent(self.details, '    ')}".rstrip()


def execute(
    source: Path,
    target: Path,
    backend: str,
    timeout: float = TIMEOUT,
    *,
    python: Sequence[str] = forks.PLAIN,
    log: Path | None = None,
) -> Failure | None:
    """Write `source` with its outputs to `target`, as a page of the book.

    What the run reads is noted in `log`, which needs a folder of its own.
    """
    name = f"{source.parent.name}/{source.name}"
    target.parent.mkdir(parents=True, exist_ok=True)
    command = [*python, _CHILD, *map(os.path.abspath, (source, target)), backend, *python]
    # The kernel is killed at the end, and so cannot remove its temporary files.
    with tempfile.TemporaryDirectory(dir=log and log.parent, ignore_cleanup_errors=True) as scratch:
        variables = {**reads.logged(environment.for_notebooks(), log), "TMPDIR": scratch}
        ended = process.run(command, timeout, env=variables, cwd=Path(scratch))
    if ended.status is None:
        return Failure(name, f"it did not finish in {timeout:g} s")
    if ended.status != 0:
        last_words = ended.stderr.strip().splitlines() or [f"status {ended.status}"]
        return Failure(name, last_words[-1])
    notebook = _as_page(json.loads(target.read_bytes()))
    target.write_text(json.dumps(notebook, indent=1), encoding="utf-8")
    return _failure(name, notebook)


def _as_page(notebook: dict[str, Any]) -> dict[str, Any]:
    """Without what papermill added, which holds this machine's paths."""
    notebook["cells"] = [
        cell
        for cell in notebook["cells"]
        if _PAPERMILLS_CELLS.isdisjoint(cell["metadata"].get("tags", ()))
    ]
    for part in (notebook, *notebook["cells"]):
        for key in ("papermill", "execution"):
            part["metadata"].pop(key, None)
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    notebook["metadata"]["kernelspec"] = kernel
    return notebook


def _failure(name: str, notebook: dict[str, Any]) -> Failure | None:
    for number, cell in enumerate(notebook["cells"], 1):
        if "raises-exception" in cell["metadata"].get("tags", ()):
            continue
        for output in cell.get("outputs", ()):
            if output["output_type"] == "error":
                error = f"{output['ename']}: {output['evalue']}".removesuffix(": ")
                details = process.without_colour("\n".join(output["traceback"][1:]))
                return Failure(name, error, number, details or "".join(cell["source"]))
    return None
