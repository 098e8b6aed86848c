"""Everything that has recordings, found without being listed anywhere."""

import importlib
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import TypeVar

from casebook.case import Experiment, case_names, load_case
from casebook.runs.gpu import Script
from casebook.runs.recordings import Recordings
from casebook.runs.sanitizer import TOOLS
from casebook.upstream.study import Study

T = TypeVar("T")

PROGRAMS = Path(__file__).parent / "programs"


def recordings(names: Collection[str] = ()) -> dict[str, Recordings]:
    cases = map(load_case, case_names())
    found = {case.name: Recordings.of_program(case.program, case.experiments) for case in cases}
    found["corpus"] = Recordings.of_folder(PROGRAMS / "corpus", Experiment({}))  # correct programs
    found["gallery"] = Recordings.of_folder(PROGRAMS / "gallery", Script(TOOLS))  # faulty ones
    return _chosen(found, names)


def studies(names: Collection[str] = (), lenient: bool = False) -> dict[str, Study]:
    """The cases that run their real library. `lenient` passes over names that do not."""
    found = {
        name: importlib.import_module(f"casebook.cases.{name}.upstream").STUDY
        for name in case_names()
        if (load_case(name).folder / "upstream.py").is_file()
    }
    if lenient and names:
        return {name: study for name, study in found.items() if name in names}
    return _chosen(found, names)


def _chosen(found: Mapping[str, T], names: Collection[str]) -> dict[str, T]:
    if unknown := set(names) - found.keys():
        raise LookupError(f"there is no {min(unknown)!r} to record; there are: {', '.join(found)}")
    return {name: item for name, item in found.items() if not names or name in names}
