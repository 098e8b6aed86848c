"""The cache's files. Each is replaced in one step and has a checksum, so none needs a lock."""

import contextlib
import hashlib
import json
import os
import time
import uuid
from typing import Any

from casebook import toolkit

FORMAT = 1
MOST_BYTES = 1 << 29
_DRAFT_SECONDS = 3600  # after which a draft's writer must have been killed

Facts = dict[str, Any]


class Store:
    """A build does not need it, so nothing here raises. `problem` is why a write failed."""

    def __init__(self) -> None:
        self.folder = toolkit.cache_folder().absolute() / "book"
        self.problem: OSError | None = None

    def read(self, name: str) -> tuple[Facts, bytes] | None:
        try:
            head, _, body = (self.folder / name).read_bytes().partition(b"\n")
        except OSError:
            return None
        if head != _head(body):
            return None
        with contextlib.suppress(OSError):
            os.utime(self.folder / name)
        facts, _, content = body.partition(b"\n")
        return json.loads(facts), content

    def write(self, name: str, facts: Facts, content: bytes) -> None:
        body = b"%s\n%s" % (json.dumps(facts).encode(), content)
        draft = self.folder / f"draft-{uuid.uuid4().hex}"
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            draft.write_bytes(b"%s\n%s" % (_head(body), body))
            draft.replace(self.folder / name)
        except OSError as error:
            self.problem = error
        finally:
            self.remove(draft.name)

    def remove(self, name: str) -> None:
        with contextlib.suppress(OSError):
            (self.folder / name).unlink()

    def trim(self, most_bytes: int = MOST_BYTES) -> None:
        """Remove the entries that were used longest ago, until the rest fit."""
        entries = []
        for file in self.folder.glob("*"):
            with contextlib.suppress(OSError):  # another build trims too
                status = file.stat()
                if not file.name.startswith("draft-"):
                    entries.append((status.st_mtime, status.st_size, file.name))
                elif status.st_mtime < time.time() - _DRAFT_SECONDS:
                    file.unlink()
        total = 0
        for _, size, name in sorted(entries, reverse=True):
            if (total := total + size) > most_bytes:
                self.remove(name)


def _head(body: bytes) -> bytes:
    return f"casebook-build {FORMAT} {hashlib.sha256(body).hexdigest()}".encode()
