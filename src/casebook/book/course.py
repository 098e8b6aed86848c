"""The book as a course of four weeks. A new case joins the week that reads its part."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from casebook.book import contents, sources
from casebook.book.case import Case

# A week's theme, its pages on method, and its parts of _toc.yml. The last takes any other part.
_WEEKS = (
    (
        "Indices, and errors far from their cause",
        ("primer", "hunt_far_error"),
        ("Indices and launch sizes", "Errors that come late, or never"),
    ),
    (
        "Memory and numbers",
        ("hunt_sanitizer", "hunt_nan"),
        ("Unwritten and misaligned memory", "Overflow and rounding"),
    ),
    ("Races, streams and graphs", ("hunt_changing",), ("Races", "Work that is still to come")),
    ("Warps, layouts, and a test that would have failed", ("hunt_shrink",), ()),
)


@dataclass(frozen=True)
class Week:
    theme: str
    method: Mapping[str, str]  # titles, by page
    cases: Sequence[Case]  # from the easiest to the hardest
    mysteries: Mapping[str, str]  # titles, by name

    @property
    def labs(self) -> list[Case]:
        """Its two easiest cases'. A chapter that goes on from another has none."""
        return [case for case in self.cases if not case.sequel][:2]


def weeks(mysteries: Mapping[str, str]) -> list[Week]:
    """`mysteries` are titles by name, with the easiest first."""
    parts, names, made = contents.parts(), list(mysteries), list[Week]()
    for number, (theme, pages, captions) in enumerate(_WEEKS):
        chapters = {case.chapter for caption in captions or [*parts] for case in parts.pop(caption)}
        share = names[len(names) * number // len(_WEEKS) : len(names) * (number + 1) // len(_WEEKS)]
        cases = [case for case in contents.path() if case.chapter in chapters]
        titles = {page: _title(page) for page in pages}
        made.append(Week(theme, titles, cases, {name: mysteries[name] for name in share}))
    return made


def _title(page: str) -> str:
    notebook = json.loads((sources.root() / f"chapters/{page}.ipynb").read_bytes())
    return "".join(notebook["cells"][0]["source"]).partition("\n")[0].removeprefix("# ")
