"""The compiler names each file by its whole path, and a report names it as the user would."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from casebook.model.relocation import renamed
from casebook.model.run import Run
from casebook.toolkit.refusals import text_of


def as_typed(run: Run, files: Sequence[str], headers: Sequence[str] = ()) -> Run:
    """It also gains the text of these files, whose comments may accept a finding."""
    names = {form(file): file for file in files for form in (os.path.realpath, os.path.abspath)}
    here = Path.cwd()
    for file in {*run.sources, *headers} - names.keys():
        path = Path(os.path.normpath(file))
        names[file] = str(path.relative_to(here) if path.is_relative_to(here) else path)
    sources = {file: text_of(file) for file in (*map(os.path.abspath, files), *headers)}
    return renamed(replace(run, sources={**sources, **run.sources}), names)
