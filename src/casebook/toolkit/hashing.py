"""The digest of a file that a cache depends on. A process asks for the same ones many times."""

import functools
import hashlib
import os
import time
from pathlib import Path

SETTLED_SECONDS = 60  # before which a second save may leave a file's times as they were


def of_file(file: str | Path) -> str:
    status = os.stat(file)
    if max(status.st_mtime, status.st_ctime) > time.time() - SETTLED_SECONDS:
        return _hashed.__wrapped__(file, None)
    return _hashed(file, (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))


@functools.lru_cache(8192)
def _hashed(file: str | Path, _version: object) -> str:
    with open(file, "rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
