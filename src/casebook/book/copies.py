"""The book's notebooks, copied to a reader's own folder."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from casebook.model.storage import remove_drafts, write_text


def write_new(files: Mapping[Path, str]) -> Iterator[str]:
    """Write each file that is not there yet, and say what became of each."""
    for file, text in files.items():
        file.parent.mkdir(parents=True, exist_ok=True)
        if os.path.lexists(file):
            remove_drafts(file)
            yield f"kept   {file}"
        else:
            write_text(file, text)
            yield f"copied {file}"
