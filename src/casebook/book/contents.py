"""The cases in the order that the book reads."""

from itertools import chain

import yaml

from casebook.book import sources
from casebook.book.case import Case, case_names, load_chapters


def parts() -> dict[str, list[Case]]:
    """By the caption of their part. A case that _toc.yml does not list yet comes last."""
    unlisted = {
        f"chapters/{case.chapter}": case for name in case_names() for case in load_chapters(name)
    }
    found = {
        part["caption"]: [
            unlisted.pop(page["file"]) for page in part["chapters"] if page["file"] in unlisted
        ]
        for part in yaml.safe_load((sources.root() / "_toc.yml").read_bytes())["parts"]
    }
    found["Other cases"] = list(unlisted.values())
    return {caption: cases for caption, cases in found.items() if cases}


def cases() -> list[Case]:
    return list(chain(*parts().values()))
