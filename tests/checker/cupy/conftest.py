import textwrap
from pathlib import Path

import pytest

from casebook import toolkit
from casebook.checker import cpu
from casebook.checker.frontends.cupy.raw import compiler

IMPORTS = "import cupy as cp, cupyx, numpy as np; from numba import cuda\n"


@pytest.fixture
def nvrtc(needs):
    try:
        compiler._nvrtc_file()
    except toolkit.Missing as error:
        needs(False, str(error))


@pytest.fixture
def recorded():
    """The lines that a program beside this file printed on a GPU; see record.sh."""
    return lambda name: Path(__file__).with_name(f"{name}.out").read_text().splitlines()


@pytest.fixture
def marked():
    """Checks a program, and asserts that its findings stand on the lines that end in `!kind` (an
    error) or `?kind` (a warning), in a comment of either language."""

    def run(*parts, ending="finished", **options):
        source = IMPORTS + "\n".join(map(textwrap.dedent, parts))
        result = cpu.run("program.py", source=source, **{"trace": False, **options})
        assert result.ending == ending, result.error
        expected = {
            (words[-1], number)
            for number, words in enumerate(map(str.split, source.split("\n")), 1)
            if words[-2:-1] in (["#"], ["//"]) and words[-1][0] in "!?"
        }
        found = {("!?"[f.severity == "warning"] + f.kind, f.line) for f in result.findings}
        assert found == expected, result.findings
        assert ending != "finished" or not result.unseen
        return result

    return run
