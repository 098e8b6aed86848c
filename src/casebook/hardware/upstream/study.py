"""A case's runs of its real library, and the file that they are kept in."""

import json
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, ClassVar

from casebook.hardware.fingerprint import Fingerprint, digest
from casebook.hardware.recordings import NoRecording, Unreadable
from casebook.hardware.upstream.packages import Package
from casebook.hardware.upstream.workshop import Workshop
from casebook.model import serialize, storage
from casebook.model.run import Where

FORMAT = 1


@dataclass(frozen=True)
class Results:
    where: Where
    tables: Mapping[str, list[dict[str, Any]]]

    def rows(self, table: str, **wanted: object) -> list[dict[str, Any]]:
        return [row for row in self.tables[table] if all(row[k] == v for k, v in wanted.items())]

    def one(self, table: str, **wanted: object) -> dict[str, Any]:
        (row,) = self.rows(table, **wanted)
        return row


@dataclass(frozen=True)
class Study:
    """It is current while the code that begins with its `stem`, and its packages, are unchanged."""

    folder: Path
    packages: tuple[Package, ...]
    needs: tuple[str, ...]
    measure: Callable[[Any], Mapping[str, list[dict[str, Any]]]]  # takes a Workshop
    stem: str = "upstream"  # of its code's files, and of the file of its results

    ABSENT: ClassVar[type[NoRecording]] = NoRecording
    CHANGED: ClassVar = "its drivers, edits or packages have changed since"

    @property
    def file(self) -> Path:
        return self.folder / f"{self.stem}.json"

    @property
    def digest(self) -> str:
        return digest([self.code(self.stem), [package.sha256 for package in self.packages]])

    def code(self, stem: str) -> dict[str, Any]:
        return {
            file.name: Fingerprint(text).digest if file.suffix == ".py" else text.split()
            for file in self.folder.glob(f"{stem}*")
            if file.suffix in (".py", ".cu") and (text := file.read_text(encoding="utf-8"))
        }

    def load(self) -> Results | NoRecording:
        try:
            recorded, results = self.stored()
            if recorded == self.digest:
                return results
            reason = self.CHANGED
        except FileNotFoundError:
            reason = "it has not been recorded"
        except Unreadable as error:
            reason = str(error)
        return self.ABSENT("the real library", reason)

    def require_readable(self) -> None:
        """A file that a merge has broken, or a later version wrote, may hold hours of work."""
        try:
            self.stored()
        except FileNotFoundError:
            pass
        except Unreadable as error:
            raise Unreadable(f"{self.folder.name}: {error}; mend it or move it away") from error

    def stored(self) -> tuple[str, Results]:
        """What the file holds, current or not: the digest of the code that ran, and the results."""
        try:
            data = json.loads(self.file.read_bytes())
            if data["format"] == FORMAT:
                where = replace(Where(**data["where"]), recorded=True)
                return data["digest"], Results(where, data["tables"])
        except (ValueError, KeyError, TypeError) as error:
            raise Unreadable(f"{self.file.name} is damaged ({error!r})") from error
        raise Unreadable(f"{self.file.name} is not in format {FORMAT}")

    def problem(self) -> str | None:
        found = self.load()
        return found.reason if isinstance(found, NoRecording) else None

    def show(self, draw: Callable[[Results], object]) -> object:
        """For a notebook: what `draw` makes of the results, or a note that there are none."""
        found = self.load()
        return found if isinstance(found, NoRecording) else draw(found)

    def record(self, shop: Workshop) -> None:
        """Nothing is written until every run is over."""
        data = {"format": FORMAT, "digest": self.digest, "where": asdict(shop.where())}
        storage.write_json(self.file, serialize.plain({**data, "tables": self.measure(shop)}))
