"""A C++ program as the checker needs it: PTX with line numbers, and the shared runtime."""

import contextlib
import hashlib
import json
import os
import re
import shutil
import subprocess
import tempfile
import time
import uuid
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from casebook.toolkit import cache, tools
from casebook.toolkit.flags import Flags, for_checker
from casebook.toolkit.tools import Toolkit

# nvcc hands its paths to a shell between double quotes, where these are not plain text.
_UNQUOTABLE = re.compile(r'[$`"\\\n]')
_SETTINGS = ("NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "NVCC_CCBIN", "LIBRARY_PATH")
_SEARCHED = ("CPATH", "CPLUS_INCLUDE_PATH", "C_INCLUDE_PATH")
_HEADERS = (".h", ".hh", ".hpp", ".hxx", ".cuh", ".inl", ".inc")
_INPUTS = "inputs.json"


class CompileError(Exception):
    """nvcc or the linker refused the program. The message is all that it said."""


def build(
    sources: Sequence[Path | str], flags: Sequence[str] = (), toolkit: Toolkit | None = None
) -> Path:
    """The executable, in the cache. It is built again only if something that it read changed."""
    toolkit = toolkit or tools.require()
    files = [Path(os.path.abspath(source)) for source in sources]
    for file in files:
        file.open("rb").close()
        for path in (file, file.resolve()):
            if odd := _UNQUOTABLE.search(str(path)):
                raise ValueError(f"nvcc cannot build a file whose path holds {odd[0]!r}: {path}")
    chosen = for_checker(flags)
    with cache.entry(_key(files, flags, chosen, toolkit)) as entry:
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
            inputs = _make(files, chosen, toolkit, work, result / files[0].stem)
            digests = _digests(inputs)
            # A file that was saved meanwhile may not be the one that was compiled.
            if not any(began <= os.stat(name).st_mtime <= time.time() for name in digests):
                (result / _INPUTS).write_text(json.dumps(digests))
            result.rename(kept)
    cache.trim()
    return kept / files[0].stem


def staged(name: str, text: str) -> Path:
    """A file of this name and text, always at the same path, so that its build is found again."""
    with cache.entry(_digest([name, text])) as entry:
        file = entry / "source" / name
        file.parent.mkdir(exist_ok=True)
        if not file.exists() or file.read_bytes() != text.encode():
            file.write_bytes(text.encode())
        os.utime(file.parent)
    return file


def _make(
    files: list[Path], flags: Flags, toolkit: Toolkit, work: Path, executable: Path
) -> set[str]:
    """Compiles and links, and returns the files that were read."""
    nvcc = [str(toolkit.nvcc), *flags.common, *(["-rdc=true"] if flags.separable else [])]
    objects = [str(work / f"{number}.o") for number in range(len(files))]

    def compile_one(file: Path, target: str) -> list[str]:
        rule = Path(target).with_suffix(".d")
        _run(
            [*nvcc, *flags.compiling, "-c", str(file), "-MD", "-MF", str(rule), "-o", target], work
        )
        names = re.findall(r"(?:\\ |[^\s\\])+", os.fsdecode(rule.read_bytes()).partition(" : ")[2])
        return [name.replace("\\ ", " ") for name in names]

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        read = {name for names in pool.map(compile_one, files, objects) for name in names}
    # NVIDIA's wheels have no libcudart.so, which `-cudart shared` would look for.
    folder = toolkit.libcudart.parent
    runtime = ["-cudart=none", f"-L{folder}", f"-l:{toolkit.libcudart.name}"]
    runtime += ["-Xlinker", f'-rpath="{folder}"', "-Xlinker", "--trace"]
    linked = _run([*nvcc, *objects, *flags.objects, *runtime, "-o", str(work / "program")], work)
    (work / "program").rename(executable)
    read |= {*linked.splitlines(), *map(str, files)}
    return {name for name in read if not name.startswith(str(work)) and os.path.isfile(name)}


def _run(command: list[str], work: Path) -> str:
    # nvcc leaves its temporary files behind when it is interrupted.
    env = {**os.environ, "TMPDIR": str(work), "LC_ALL": "C"}
    ended = subprocess.run(
        command, capture_output=True, stdin=subprocess.DEVNULL, env=env, check=False
    )
    if ended.returncode:
        said = ended.stderr.decode(errors="replace").strip()
        raise CompileError(said or f"nvcc ended with status {ended.returncode}")
    return os.fsdecode(ended.stdout)


def _key(files: list[Path], words: Sequence[str], flags: Flags, toolkit: Toolkit) -> str:
    compilers = [os.path.realpath(shutil.which(name) or name) for name in (toolkit.nvcc, "g++")]
    # A new header may hide one that the last build found further along the search path.
    named = [part for word in words for part in re.sub(r"^-I|^-[\w-]+=", "", word).split(",")]
    named += [part for name in _SEARCHED for part in os.environ.get(name, "").split(":")]
    folders = {*(str(file.parent) for file in files), *filter(os.path.isdir, named)}
    headers = {
        folder: sorted(name for name in os.listdir(folder) if name.endswith(_HEADERS))
        for folder in folders
    }
    return _digest(
        [
            [str(file) for file in files],
            repr(flags),
            os.getcwd() if words else "",  # a flag may hold a relative path
            toolkit.version,
            [(name, os.stat(name).st_mtime_ns) for name in compilers],
            [os.environ.get(name) for name in (*_SETTINGS, *_SEARCHED)],
            sorted(headers.items()),
        ]
    )


def _is_current(kept: Path) -> bool:
    with contextlib.suppress(OSError, ValueError):
        digests = json.loads((kept / _INPUTS).read_text())
        whole = len(os.listdir(kept)) == 2
        return whole and all(_digests([name])[name] == old for name, old in digests.items())
    return False


def _digests(names: Iterable[str]) -> dict[str, str]:
    # The user's files first, since those are the ones that change.
    ordered = sorted(names, key=lambda name: -os.stat(name).st_mtime)
    return {name: hashlib.sha256(Path(name).read_bytes()).hexdigest() for name in ordered}


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:24]
