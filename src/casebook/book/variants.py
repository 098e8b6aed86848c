"""A program in one language, as shipped and with each of the patches beside it."""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from casebook.book import patches

if TYPE_CHECKING:
    from casebook.hardware.gpu import Job
    from casebook.hardware.recordings import Recordings

SHIPPED = "shipped"  # the variant that no patch has changed

_MARK = re.compile(r"(?m) *(?:#|//) FAULT\b.*$")


def unmarked(source: str) -> str:
    """Without the FAULT comments, which give the answer away. Every line keeps its number."""
    return _MARK.sub("", source)


def marked_lines(source: str, mark: str = "FAULT") -> list[int]:
    """The lines whose comment starts with `mark`. "FAULT" finds "FAULT A" too."""
    pattern = re.compile(rf"(#|//) {re.escape(mark)}\b")
    return [number for number, text in enumerate(source.splitlines(), 1) if pattern.search(text)]


class Variants(ABC):
    @property
    @abstractmethod
    def name(self) -> str: ...

    @property
    @abstractmethod
    def shipped_file(self) -> Path: ...

    @property
    def variants(self) -> tuple[str, ...]:
        return (SHIPPED, *sorted(patch.stem for patch in self.shipped_file.parent.glob("*.patch")))

    def base(self, variant: str) -> str:
        """The variant that this one's patch applies to."""
        named = patches.base(self._patch(variant))
        return SHIPPED if named in (None, self.shipped_file.stem) else str(named)

    def source(self, variant: str = SHIPPED) -> str:
        """A plain program: what runs, what a page lists and what a reader downloads."""
        chain: list[str] = []
        while variant != SHIPPED:
            if variant in chain:
                raise ValueError(f"{self._patch_file(variant)} is based on itself")
            chain.append(variant)
            variant = self.base(variant)
        text = self.shipped_file.read_text(encoding="utf-8-sig")
        for step in reversed(chain):
            try:
                text = patches.patched(text, self._patch(step))
            except ValueError as error:
                raise ValueError(f"{self._patch_file(step)} does not apply: {error}") from None
        return text

    def file_name(self, variant: str = SHIPPED) -> str:
        stem = self.name if variant == SHIPPED else f"{self.name}_{variant}"
        return stem + self.shipped_file.suffix

    def line(self, mark: str, variant: str = SHIPPED) -> int:
        """The variant's line whose comment starts with `mark`, such as "FAULT A"."""
        pattern = re.compile(rf"(#|//) {re.escape(mark)}(:|$)")
        lines = self.source(variant).splitlines()
        marked = [number for number, text in enumerate(lines, 1) if pattern.search(text)]
        if len(marked) != 1:
            file = self.file_name(variant)
            raise LookupError(f"{file} has {len(marked)} lines marked {mark!r}, not one")
        return marked[0]

    def _recordings_of(self, jobs: Mapping[str, tuple[str, "Job"]]) -> "Recordings":
        """`jobs` has a variant and a job for each name."""
        from casebook.hardware.recordings import FILE_NAME, Recordings, Subject

        subjects = {
            name: Subject(Path(self.file_name(variant)), job, self.source(variant))
            for name, (variant, job) in jobs.items()
        }
        return Recordings(self.shipped_file.with_name(FILE_NAME), subjects)

    def _patch_file(self, variant: str) -> Path:
        return self.shipped_file.with_name(f"{variant}.patch")

    def _patch(self, variant: str) -> str:
        if variant not in self.variants:
            known = ", ".join(self.variants)
            raise ValueError(f"{self.file_name()} has no variant {variant!r}; it has: {known}")
        return self._patch_file(variant).read_text(encoding="utf-8-sig")
