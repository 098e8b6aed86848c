"""Bytecode for the package in a page, where compiling would be two fifths of each Python's start.

Only Pyodide's own Python can write it. That takes some seconds, so the build's cache keeps it.
"""

import hashlib
import io
import shutil
import tempfile
import zipfile
from collections.abc import Mapping
from pathlib import Path

from casebook.book.cache.store import Store
from casebook.book.runner import runtime
from casebook.hardware import process

_SCRIPT = Path(__file__).with_suffix(".mjs")
# What a page imports for a Run or a Grade. Bytecode for the rest would only slow the download.
_IMPORTED = ("checker/", "model/", "report/", "lab/", "book/runner/")
_EXCEPT = (
    *("checker/frontends/ptx/", "checker/frontends/cudart/", "checker/frontends/cupy/api/"),
    *("lab/classroom/", "lab/cpp/", "lab/own/"),
)


class NotCompiled(Exception):
    """The message says why, in one line."""


def compiled(files: Mapping[str, bytes], pyodide: Path) -> dict[str, bytes]:
    """The files to put beside `files`, by their names in casebook.zip. `pyodide` is the runtime."""
    modules = {name: text for name, text in files.items() if _is_imported(name)}
    recipe = repr([pyodide.name, _SCRIPT.read_bytes(), modules])
    key, store = f"bytecode-{hashlib.sha256(recipe.encode()).hexdigest()[:24]}", Store()
    if kept := store.read(key):
        made = kept[1]
    else:
        store.write(key, {}, made := _make(modules, pyodide))
    with zipfile.ZipFile(io.BytesIO(made)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def _is_imported(name: str) -> bool:
    inside = name.partition("/")[2]
    return name.endswith(".py") and inside.startswith(_IMPORTED) and not inside.startswith(_EXCEPT)


def _make(modules: Mapping[str, bytes], pyodide: Path) -> bytes:
    if not (node := shutil.which("node")):
        raise NotCompiled("node is not installed")
    with tempfile.TemporaryDirectory() as folder:
        sources, target = Path(folder, "sources.zip"), Path(folder, "made.zip")
        with zipfile.ZipFile(sources, "w") as archive:
            for name, text in modules.items():
                archive.writestr(name, text)
        ended = process.run([node, _SCRIPT, pyodide.absolute(), sources, target], runtime.TIMEOUT)
        if ended.status != 0:
            # Node quotes the line that raised, which in Pyodide's script is a megabyte long.
            errors = [line for line in ended.stderr.splitlines() if "Error: " in line[:80]]
            raise NotCompiled(f"node failed: {(errors or ['it named no error'])[-1][:200]}")
        return target.read_bytes()
