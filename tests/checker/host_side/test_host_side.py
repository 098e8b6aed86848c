"""Whole programs whose fault is on the host's side. Each has a correct twin, named `_ok`."""

import re
from pathlib import Path

import pytest

from casebook.checker import cpu

TWINS = sorted(Path(__file__).parent.glob("*_ok.py"))


@pytest.mark.parametrize("twin", TWINS, ids=lambda twin: twin.stem.removesuffix("_ok"))
def test_the_marked_line_is_found_and_the_twin_is_clean(twin):
    faulty = twin.with_stem(twin.stem.removesuffix("_ok"))
    lines = enumerate(faulty.read_text().splitlines(), 1)
    marked = [(kind, n) for n, line in lines for kind in re.findall(r"# FAULT: ([\w-]+)", line)]
    found = cpu.run(faulty, trace=False).findings
    assert marked and [(each.kind, each.line) for each in found] == marked
    run = cpu.run(twin, trace=False)
    assert run.clean and not run.findings
