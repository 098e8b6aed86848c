"""The files and folders that a run read, from the log that `startup/sitecustomize.py` keeps."""

import hashlib
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from casebook import toolkit
from casebook.toolkit import hashing

_STARTUP = str(Path(__file__).with_name("startup"))


class Unknown(Exception):
    """What the run depends on is not known. The message is a clause that says why."""


def logged(variables: Mapping[str, str], log: Path | None) -> dict[str, str]:
    """The environment in which Python, and each Python that it starts, writes to `log`."""
    if log is None:
        return dict(variables)
    path = os.pathsep.join(filter(None, [_STARTUP, variables.get("PYTHONPATH")]))
    log.touch()
    return {**variables, "PYTHONPATH": path, "CASEBOOK_READS": str(log)}


def fingerprints(logs: Sequence[Path], ours: Sequence[Path]) -> dict[str, str]:
    """Of each thing that was read, as it was then. The first log is the run's own."""
    found: dict[str, str] = {}
    made = os.path.join(toolkit.cache_folder().absolute(), "builds", "")  # from what was read
    if not logs[0].stat().st_size:  # even an empty notebook is read
        raise Unknown("Python did not log what it read")
    for kind, path, then in dict.fromkeys(one for log in logs for one in _entries(log)):
        if kind == "unfollowed":
            raise Unknown(f"it started {path}, which may have read anything")
        if os.path.join(path, "").startswith(made):  # the folder itself is listed to trim it
            continue
        found[path] = fingerprint(path, ours)
        if stamp(path) != then and not os.path.isdir(path):
            raise Unknown(f"{path} changed while it ran")
    return found


def fingerprint(path: str, ours: Sequence[Path]) -> str:
    """Our own files go by their content, since git rewrites them. The many others go by date."""
    if os.path.isdir(path):
        try:
            return hashlib.sha256(ascii(counted(os.listdir(path))).encode()).hexdigest()
        except OSError:
            return "unreadable"
    if f"{path}{os.sep}".startswith(tuple(f"{one}{os.sep}" for one in ours)):
        return digest(path)
    return stamp(path)


def digest(file: str | Path) -> str:
    try:
        return hashing.of_file(file)
    except OSError:
        return "unreadable"


def stamp(path: str) -> str:
    try:
        status = os.stat(path)
    except OSError:
        return "absent"
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def counted(names: Iterable[str]) -> list[str]:
    """Without what Python, Jupyter and editors leave beside the sources."""
    return sorted(n for n in names if n[0] not in ".#" and n[-1] != "~" and n != "__pycache__")


def _entries(log: Path) -> list[tuple[str, ...]]:
    entries = os.fsdecode(log.read_bytes()).split("\0\0")[:-1]
    return [tuple(entry.split("\0")) for entry in entries]
