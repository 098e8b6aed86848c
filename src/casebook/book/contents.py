"""The chapters in the book's two orders, by topic and by difficulty, and how long each takes."""

import ast
import json
import math
import re
from functools import cache
from itertools import chain
from typing import Any, get_args

import yaml

from casebook.book import sources
from casebook.book.case import Case, Difficulty, case_names, load_chapters

WORDS_A_MINUTE = 200
FIGURE_MINUTES = 0.25  # for each figure, table or other result
PROGRAM_MINUTES = 1.0

_UNREAD = re.compile(r"\]\([^)]*\)|<[^>]+>")  # a link's address, and HTML tags


def parts() -> dict[str, list[Case]]:
    """By the caption of their part. A case that _toc.yml does not list yet comes last."""
    unlisted = {
        f"chapters/{case.chapter}": case for name in case_names() for case in load_chapters(name)
    }
    found = {
        part["caption"]: [
            unlisted.pop(page["file"]) for page in part["chapters"] if page["file"] in unlisted
        ]
        for part in _parsed((sources.root() / "_toc.yml").read_bytes())["parts"]
    }
    found["Other cases"] = list(unlisted.values())
    return {caption: cases for caption, cases in found.items() if cases}


def cases() -> list[Case]:
    return list(chain(*parts().values()))


def path() -> list[Case]:
    """From the easiest to the hardest. Chapters of one difficulty keep the book's order."""
    return sorted(cases(), key=lambda case: get_args(Difficulty).index(case.difficulty))


def minutes(case: Case) -> int:
    """How long its chapter takes to read."""
    notebook = json.loads((sources.root() / f"chapters/{case.chapter}.ipynb").read_bytes())
    cells = ((cell["cell_type"], "".join(cell["source"])) for cell in notebook["cells"])
    return math.ceil(sum(_minutes(kind, text) for kind, text in cells))


@cache
def _parsed(toc: bytes) -> Any:
    return yaml.safe_load(toc)


def _minutes(kind: str, text: str) -> float:
    if kind == "markdown":
        return len(_UNREAD.sub("", text).split()) / WORDS_A_MINUTE
    if text.startswith("%%casebook"):
        return PROGRAM_MINUTES
    return FIGURE_MINUTES * any(isinstance(last, ast.Expr) for last in ast.parse(text).body[-1:])
