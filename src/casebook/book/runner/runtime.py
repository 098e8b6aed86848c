"""Pyodide, its numpy and the editor: fetched once from npm and PyPI, and then kept in a cache.

After changing a version in pinned/package.json, run this there:

    npm install --package-lock-only --omit-lockfile-registry-resolved

Then run `npm update casebook-runtime` at the top of the repository, where the linters use them.
"""

import hashlib
import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

from casebook.hardware import process

PINNED = Path(__file__).with_name("pinned")
PYODIDE = ("pyodide.mjs", "pyodide.asm.mjs", "pyodide.asm.wasm", "python_stdlib.zip")
LOCK = "pyodide-lock.json"
EDITOR = "editor.js"
PUBLIC_NUMPY = "numpy-2.4.6-cp314-cp314-pyemscripten_2026_0_wasm32.whl"  # as LOCK names it
TIMEOUT = 300.0  # seconds for each tool

_NPM = "ci --ignore-scripts --no-audit --no-fund --fetch-retries=0 --fetch-timeout=60000"
_ESBUILD = f"exec --no -- esbuild {EDITOR} --bundle --minify --format=esm"
_PIP = (
    "-m pip download --quiet --no-deps --retries 1 --require-hashes --requirement wheels.txt "
    "--only-binary=:all: --python-version 3.14 --platform pyemscripten_2026_0_wasm32"
)


class NotFetched(Exception):
    """The message says why, in one line."""


def public_address() -> str:
    """Where Pyodide's makers serve the pinned version."""
    version = json.loads((PINNED / "package.json").read_bytes())["dependencies"]["pyodide"]
    return f"https://cdn.jsdelivr.net/pyodide/v{version}/full/"


def fetch() -> Path:
    """A folder that holds the runtime's files, and nothing else."""
    recipe = b"".join(file.read_bytes() for file in [Path(__file__), *_pinned_files()])
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "gpu-casebook")
    folder = cache / f"runtime-{hashlib.sha256(recipe).hexdigest()[:16]}"
    try:
        if not folder.is_dir():
            cache.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=cache) as work:
                _make(Path(work)).rename(folder)
    except OSError as error:
        if not folder.is_dir():  # or another build got there first
            raise NotFetched(str(error)) from error
    return folder


def _pinned_files() -> list[Path]:
    return sorted(file for file in PINNED.iterdir() if file.is_file())


def download(work: Path) -> Path:
    """Fill `work` with the packages as their makers publish them, and return numpy's wheel."""
    for file in _pinned_files():
        shutil.copy(file, work)
    _run("npm", ["npm", *_NPM.split()], work)
    _run("pip", [sys.executable, *_PIP.split()], work)
    return next(work.glob("numpy-*.whl"))


def _make(work: Path) -> Path:
    made, modules = work / "runtime", work / "node_modules"
    wheel = download(work)
    _run("esbuild", ["npm", *_ESBUILD.split(), f"--outdir={made}"], work)
    for name in (*PYODIDE, LOCK):
        shutil.copyfile(modules / "pyodide" / name, made / name)
    _run("node", ["node", "precompile.mjs", str(wheel), str(made)], work)
    licences = [
        f"{file.parent.relative_to(modules).as_posix()}\n\n{file.read_text(encoding='utf-8')}"
        for file in sorted(modules.rglob("LICENSE"))
    ]
    pyodide = "pyodide\n\nMPL-2.0. Its source is at https://github.com/pyodide/pyodide\n"
    (made / "LICENSES.txt").write_text("\n\n".join([pyodide, *licences]), encoding="utf-8")
    return made


def _run(tool: str, command: list[str], folder: Path) -> None:
    if not (program := shutil.which(command[0])):
        raise NotFetched(f"{command[0]} is not installed")
    ended = process.run([program, *command[1:]], TIMEOUT, cwd=folder)
    if ended.status is None:
        raise NotFetched(f"{tool} did not finish in {TIMEOUT:g} s")
    if ended.status != 0:
        said = process.without_colour(ended.stderr).strip().splitlines() or ["it said nothing"]
        errors = [line for line in said if "error" in line.lower()]
        raise NotFetched(f"{tool} failed: {(errors or said)[0][:200]}")
