"""A C++ program as the checker needs it: PTX with line numbers, and the shared runtime."""

import contextlib
import hashlib
import json
import os
import re
import shutil
import tempfile
import time
import uuid
from collections.abc import Iterable, Sequence
from pathlib import Path

from casebook.model import programs
from casebook.toolkit import cache, compiling, hashing, tools, warned
from casebook.toolkit.flags import Flags, sorted_out
from casebook.toolkit.tools import Toolkit

# nvcc hands its paths to a shell between double quotes, where these are not plain text.
_UNQUOTABLE = re.compile(r'[$`"\\\n]')
_SETTINGS = ("NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "NVCC_CCBIN", "LIBRARY_PATH")
_SEARCHED = ("CPATH", "CPLUS_INCLUDE_PATH", "C_INCLUDE_PATH")
_INPUTS, _WARNINGS = ".inputs.json", ".warnings"


def build(
    sources: Sequence[Path | str],
    flags: Sequence[str] = (),
    toolkit: Toolkit | None = None,
    card: str | None = None,
) -> Path:
    """The executable, in the cache. It is built again only if something that it read changed.

    With `card`, a compute capability such as "90", it is for that GPU and not for the checker.
    """
    toolkit = toolkit or tools.require()
    files = [Path(os.path.abspath(source)) for source in sources]
    for source, file in zip(sources, files, strict=True):
        if not file.is_file():
            raise FileNotFoundError(f"there is no program {source}")
        for path in (file, file.resolve()):
            if odd := _UNQUOTABLE.search(str(path)):
                raise ValueError(f"nvcc cannot build a file whose path holds {odd[0]!r}: {path}")
        if "," in file.name and file.suffix.lower() == ".cu":  # fatbinary splits its options there
            raise ValueError(f"nvcc cannot build a file whose name holds a comma: {file}")
    chosen = sorted_out(flags)
    with cache.entry(_digest([_key(files, flags, chosen, toolkit), card])) as entry:
        for kept in entry.glob("*/"):
            if kept.name.startswith("draft"):  # of a process that was killed
                shutil.rmtree(kept)
            elif _is_current(kept):
                os.utime(kept)
                return kept / files[0].stem
        kept, began = entry / uuid.uuid4().hex[:12], time.time()
        with tempfile.TemporaryDirectory(prefix="draft", dir=entry) as draft:
            work, result = Path(draft), Path(draft, "result")
            result.mkdir()
            program, inputs, said = compiling.make(files, chosen, toolkit, work, card)
            program.rename(result / files[0].stem)
            if warned.WARNING.search(said):
                (result / _WARNINGS).write_bytes(os.fsencode(said))
            digests = _digests(inputs)
            # A file that was saved meanwhile may not be the one that was compiled.
            saved = [name for name in digests if began <= os.stat(name).st_mtime <= time.time()]
            (result / _INPUTS).write_text(json.dumps(digests | dict.fromkeys(saved, "")))
            result.rename(kept)
    cache.trim_now_and_then()
    return kept / files[0].stem


def own_files(executable: Path, toolkit: Toolkit) -> list[str]:
    """The sources and headers of one of these builds, less the toolkit's and the system's."""
    return compiling.own_files(json.loads(executable.with_name(_INPUTS).read_text()), toolkit)


def warnings(executable: Path) -> str:
    """What nvcc said of one of these builds, if a report needs any of it."""
    file = executable.with_name(_WARNINGS)
    return os.fsdecode(file.read_bytes()) if file.exists() else ""


def staged(name: str, text: str) -> Path:
    """A file of this name and text, always at the same path, so that its build is found again."""
    with cache.entry(_digest([name, text])) as entry:
        file = entry / "source" / name
        file.parent.mkdir(exist_ok=True)
        if not file.exists() or file.read_bytes() != text.encode():
            file.write_bytes(text.encode())
        os.utime(file.parent)
    return file


def _key(files: list[Path], words: Sequence[str], flags: Flags, toolkit: Toolkit) -> str:
    compilers = [os.path.realpath(shutil.which(name) or name) for name in (toolkit.nvcc, "g++")]
    # A new header may hide one that the last build found further along the search path.
    named = [part for word in words for part in re.sub(r"^-I|^-[\w-]+=", "", word).split(",")]
    named += [part for name in _SEARCHED for part in os.environ.get(name, "").split(":")]
    folders = {*(str(file.parent) for file in files), *filter(os.path.isdir, named)}
    headers = {
        folder: sorted(name for name in os.listdir(folder) if name.endswith(programs.HEADERS))
        for folder in folders
    }
    return _digest(
        [
            [str(file) for file in files],
            repr(flags),
            os.getcwd() if words else "",  # a flag may hold a relative path
            [toolkit.version, compiling.RECIPE],
            [(name, os.stat(name).st_mtime_ns) for name in compilers],
            [os.environ.get(name) for name in (*_SETTINGS, *_SEARCHED)],
            sorted(headers.items()),
        ]
    )


def _is_current(kept: Path) -> bool:
    with contextlib.suppress(OSError, ValueError):
        digests = json.loads((kept / _INPUTS).read_text())
        whole = len({*os.listdir(kept)} - {_WARNINGS}) == 2
        return whole and all(hashing.of_file(name) == old for name, old in digests.items())
    return False


def _digests(names: Iterable[str]) -> dict[str, str]:
    # The user's files first, since those are the ones that change.
    ordered = sorted(names, key=lambda name: -os.stat(name).st_mtime)
    return {name: hashing.of_file(name) for name in ordered}


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:24]
