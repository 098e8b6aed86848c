"""Nothing outside `frontends/` knows a language."""

import re
from pathlib import Path

import pytest

import casebook.checker
from casebook.checker.frontends.numba.language import NUMBA
from casebook.checker.language import Language

CHECKER = Path(casebook.checker.__file__).parent
SPELLING = re.compile(r"numba|\bcuda\.[a-z]|debug=True|syncthreads\(|syncwarp\(|threadfence\(")


@pytest.mark.parametrize("folder", ["checks", "machine", "runtime"])
def test_the_core_names_no_call_of_numbas(folder):
    files = sorted((CHECKER / folder).rglob("*.py"))
    lines = [(file.name, line) for file in files for line in file.read_text().splitlines()]
    assert lines
    assert [each for each in lines if SPELLING.search(each[1])] == []


def test_numba_spells_everything_in_its_own_way():
    plain = {name for name, word in NUMBA._asdict().items() if word == getattr(Language(), name)}
    # For these the default suits it, or it has no such thing.
    assert plain == {"float_types", "copy_wait", "warp_prefix", "tell_thread", "is_library"}
