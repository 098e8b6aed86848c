"""The mysteries' programs, and what each printed on a GPU before and after its fix."""

from pathlib import Path

from casebook.book import patches
from casebook.hardware.gpu import Script
from casebook.hardware.recordings import FILE_NAME, Recordings, Subject
from casebook.hardware.sanitizer import TOOLS
from casebook.model.run import Run

FOLDER = Path(__file__).parent.parent / "mysteries" / "programs"
PREFIX = "mystery_"  # before a stem, makes a name; the page's script knows a mystery by it

_AS_A_SCRIPT = 'if __name__ == "__main__":'
# A recording keeps only what `main()` returns, so with no arguments that is the script's output.
_CAPTURE = """

import contextlib, io

as_written = main

def main(*given):
    if given:
        return as_written(*given)
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        as_a_script()
    return {"printed": np.frombuffer(printed.getvalue().encode(), np.uint8)}
"""


def source(stem: str) -> str:
    return (FOLDER / f"{stem}.py").read_text(encoding="utf-8")


def solution(stem: str) -> str:
    """A patch."""
    return (FOLDER / f"{stem}.patch").read_text(encoding="utf-8")


def recordings() -> Recordings:
    """Under a program's stem, and under "<stem>, fixed". Only the first has the sanitizer's say."""
    subjects = {}
    for file in sorted(FOLDER.glob("*.py")):
        faulty = source(file.stem)
        fixed = patches.patched(faulty, solution(file.stem))
        subjects[file.stem] = Subject(file, Script(TOOLS, {}), _capturing(faulty))
        subjects[f"{file.stem}, fixed"] = Subject(
            file.with_stem(f"{file.stem}_fixed"), Script((), {}), _capturing(fixed)
        )
    return Recordings(FOLDER / FILE_NAME, subjects)


def printed(recorded: Run) -> str:
    return recorded.outputs["printed"].tobytes().decode()


def _capturing(program: str) -> str:
    """Every line keeps its number."""
    return program.replace(_AS_A_SCRIPT, "def as_a_script():") + _CAPTURE
