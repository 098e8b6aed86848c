"""What every page is taken to depend on, whether or not it was seen to read it."""

import hashlib
import json
import os
import platform
import shutil
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from casebook import toolkit
from casebook.book import sources
from casebook.book.cache import reads

PACKAGE = Path(__file__).absolute().parents[2]

_NO_EFFECT = ("PYTHONDONTWRITEBYTECODE", "PYTHONUNBUFFERED")


def book_files(book: Path) -> list[Path]:
    return [book / name for name in (*sources.SETTINGS, *sources.FOLDERS)]


def now(book: Path, variables: Mapping[str, str]) -> dict[str, str]:
    """A digest of each part, under the words that name it in a message."""
    files = list(_files(PACKAGE))
    pages = [file for folder in sources.FOLDERS for file in _files(book / folder)]
    # A page depends only on the cases and the pages that it reads.
    apart = (os.path.join(PACKAGE, "cases", ""), os.path.join(PACKAGE, "book", "content", ""))
    parts = {
        "Python": [sys.executable, sys.version, reads.stamp(sys.executable)],
        "the installed packages": _installed(variables),
        "the compiler": _compiler(),
        # numpy's results can differ in the last place with the processor's instructions.
        "the machine": [platform.platform(), np.show_config("dicts").get("SIMD Extensions")],
        **{f"${name}": value for name, value in variables.items() if name not in _NO_EFFECT},
        # Asking whether a file exists is not among the reads that Python reports.
        "the list of files": files + pages,
        "the package": [reads.digest(file) for file in files if not file.startswith(apart)],
    }
    return {name: digest(value) for name, value in parts.items()}


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:32]


def _files(folder: Path) -> Iterator[str]:
    for parent, folders, names in os.walk(folder, followlinks=True):
        folders[:] = reads.counted(folders)
        yield from (os.path.join(parent, name) for name in reads.counted(names))


def _installed(variables: Mapping[str, str]) -> list[tuple[str, str]]:
    """Each installation writes a package's RECORD anew, even that of the same version."""
    folders = {*sys.path, *variables.get("PYTHONPATH", "").split(os.pathsep)}
    patterns = ("*.dist-info/RECORD", "*.egg-info", "*.pth")
    found = {str(f) for one in folders if one for name in patterns for f in Path(one).glob(name)}
    return [(file, reads.stamp(file)) for file in sorted(found)]


def _compiler() -> object:
    if not (tools := toolkit.find()):
        return toolkit.missing()
    programs = [tools.nvcc, tools.libcudart, tools.cuobjdump, *map(shutil.which, ("gcc", "g++"))]
    return [repr(tools), [reads.stamp(str(one)) for one in programs if one]]
