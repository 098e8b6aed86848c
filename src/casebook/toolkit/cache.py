"""The folder where this project keeps what it can make again."""

import contextlib
import os
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

MOST_BYTES = 1 << 30
_IN_USE_SECONDS = 3600  # a check that began this recently may still read its program
_TRIM_SECONDS = 300


def cache_folder() -> Path:
    """It may not exist yet."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "gpu-casebook")


@contextlib.contextmanager
def entry(key: str) -> Iterator[Path]:
    """The folder of this key among the builds, which is ours alone until the block ends."""
    import fcntl

    folder = cache_folder().absolute() / "builds" / key
    while True:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            lock = (folder / "lock").open("w")
        except FileNotFoundError:
            continue  # trimmed between those two steps
        except OSError as error:
            said = f"cannot keep builds in {folder.parent} ({error.strerror}): set XDG_CACHE_HOME"
            raise OSError(f"{said} to a folder that you can write to") from error
        with lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if os.fstat(lock.fileno()).st_nlink:  # or it was trimmed while we waited
                yield folder
                return


def trim_now_and_then() -> None:
    """To weigh thousands of builds takes a good part of the time that one more does."""
    stamp = cache_folder() / "builds" / "trimmed"
    with contextlib.suppress(FileNotFoundError):
        if abs(time.time() - stamp.stat().st_mtime) < _TRIM_SECONDS:
            return
    stamp.touch()
    trim()


def trim(most_bytes: int = MOST_BYTES) -> None:
    """Remove the builds that were used longest ago, until the rest fit."""
    import fcntl

    builds = []
    for folder in cache_folder().glob("builds/*/*/"):
        with contextlib.suppress(OSError):  # another process trims too
            size = sum(file.stat().st_size for file in folder.iterdir())
            builds.append((folder.stat().st_mtime, size, folder))
    total = sum(size for _, size, _ in builds)
    for _, size, folder in sorted(builds):
        if total <= most_bytes:
            return
        with contextlib.suppress(OSError), (folder.parent / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if folder.stat().st_mtime < time.time() - _IN_USE_SECONDS:
                shutil.rmtree(folder.parent if len(os.listdir(folder.parent)) == 2 else folder)
                total -= size
