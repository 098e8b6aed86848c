"""Everything that has recordings, found without being listed anywhere."""

import importlib
from collections.abc import Collection
from pathlib import Path

from casebook.book import hunt, mystery_programs
from casebook.book.case import CASES, case_names, load_case
from casebook.hardware.gpu import Script
from casebook.hardware.recordings import Recordings
from casebook.hardware.sanitizer import TOOLS
from casebook.hardware.transcripts import Transcripts
from casebook.hardware.upstream.study import Study

EXAMPLES = Path(__file__).parent.parent / "examples"
FOLDERS = {"corpus": Script(parameters={}), "gallery": Script(TOOLS)}  # correct, and faulty
HUNT, MYSTERIES = "hunt", "mysteries"


def recordings(names: Collection[str] = ()) -> dict[str, Recordings]:
    """A case's C++ recordings are under "<name>/cpp"."""
    found = {}
    for name in _chosen([*case_names(), *FOLDERS, HUNT, MYSTERIES], names):
        if name == HUNT:
            continue
        if name == MYSTERIES:
            found[name] = mystery_programs.recordings()
            continue
        if name in FOLDERS:
            found[name] = Recordings.of_folder(EXAMPLES / name, FOLDERS[name])
            continue
        case = load_case(name)
        found[name] = case.recordings
        if case.cpp:
            found[f"{name}/cpp"] = case.cpp.recordings
    return found


def transcripts(names: Collection[str] = ()) -> dict[str, Transcripts]:
    return {HUNT: hunt.TRANSCRIPTS} if not names or HUNT in names else {}


def studies(
    names: Collection[str] = (), lenient: bool = False, backend: str = "gpu"
) -> dict[str, Study]:
    """The cases that run their real library there. `lenient` passes over names that do not.

    A case's second study on a GPU is under "<name>/further".
    """
    module, study = ("upstream", "STUDY") if backend == "gpu" else ("on_checker", "CHECKED")
    known = [name for name in case_names() if (CASES / name / f"{module}.py").is_file()]
    found = {}
    for name in [n for n in known if n in names] if lenient and names else _chosen(known, names):
        found[name] = getattr(importlib.import_module(f"casebook.cases.{name}.{module}"), study)
        if backend == "gpu" and (CASES / name / "further.py").is_file():
            further = importlib.import_module(f"casebook.cases.{name}.further")
            found[f"{name}/further"] = further.STUDY
    return found


def _chosen(known: list[str], names: Collection[str]) -> list[str]:
    if unknown := set(names).difference(known):
        raise LookupError(f"there is no {min(unknown)!r} to record; there are: {', '.join(known)}")
    return [name for name in known if not names or name in names]
