"""What an earlier build made, for a build whose inputs are the same.

A notebook's inputs are the `setting` that all pages share, and the `reads` of its own run. The
input of Jupyter Book is the setting, and the folder that it is given.
"""

import io
import os
import zipfile
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from casebook.book.cache import reads, setting, store


@dataclass(frozen=True)
class Kept:
    """A notebook's last good run."""

    notebook: bytes
    seconds: float
    stale: str | None  # what has changed since


class Cache:
    """For one build of one book. With `fresh`, nothing is reused, and what is made is kept."""

    def __init__(self, book: Path, variables: Mapping[str, str], fresh: bool = False) -> None:
        self.book, self.fresh, self.store = book.absolute(), fresh, store.Store()
        self._variables = variables
        self._ours = (setting.PACKAGE, *setting.book_files(self.book))
        self._setting = setting.now(self.book, variables)
        self._fingerprint = cache(lambda path: reads.fingerprint(path, self._ours))

    def notebook(self, page: Path) -> Kept | None:
        if not (entry := self.store.read(self._name(page.as_posix()))):
            return None
        facts, notebook = entry
        return Kept(notebook, facts["seconds"], next(self._changes(facts), None))

    def keep_notebook(self, page: Path, executed: Path, seconds: float, *logs: Path) -> str | None:
        """`logs` hold what the run read. Returns why it cannot be kept, if it cannot."""
        try:
            read = reads.fingerprints(logs, self._ours)
        except reads.Unknown as reason:
            return str(reason)
        if not self._is_settled():
            return "the book's files changed while it ran"
        facts = {"setting": self._setting, "read": read, "seconds": seconds}
        self.store.write(self._name(page.as_posix()), facts, executed.read_bytes())
        return None

    def forget(self, page: Path) -> None:
        self.store.remove(self._name(page.as_posix()))

    def site(
        self, stage: Path, target: Path, make: Callable[[], list[str]], partial: bool
    ) -> tuple[list[str], bool]:
        """`make` fills `target` from `stage` alone. Returns its warnings, and if it was spared."""
        files = (file for file in stage.rglob("*") if file.is_file())
        staged = {file.relative_to(stage).as_posix(): reads.digest(file) for file in files}
        name, inputs = self._name("some pages" if partial else "site"), [self._setting, staged]
        if not self.fresh and (entry := self.store.read(name)) and entry[0]["inputs"] == inputs:
            with zipfile.ZipFile(io.BytesIO(entry[1])) as archive:
                archive.extractall(target)
            return entry[0]["warnings"], True
        self.store.remove(name)
        warnings = make()
        if self._is_settled():
            with zipfile.ZipFile(packed := io.BytesIO(), "w", strict_timestamps=False) as archive:
                for file in target.rglob("*"):
                    archive.write(file, file.relative_to(target))
            self.store.write(name, {"inputs": inputs, "warnings": warnings}, packed.getvalue())
        return warnings, False

    def _name(self, what: str) -> str:
        return setting.digest([str(self.book), what])

    def _is_settled(self) -> bool:
        return setting.now(self.book, self._variables) == self._setting

    def _changes(self, facts: store.Facts) -> Iterator[str]:
        for name in dict.fromkeys([*self._setting, *facts["setting"]]):
            if self._setting.get(name) != facts["setting"].get(name):
                yield name
        for path, earlier in facts["read"].items():
            if self._fingerprint(path) != earlier:
                yield path.removeprefix(f"{self.book}{os.sep}")
