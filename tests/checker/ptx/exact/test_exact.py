"""The checker gives what a GPU gave: for each form of each instruction, for the maths library, and
for seeded C++ kernels. `make test` takes a share of the last two, and `make test-exact` them all.
"""

import pytest

from casebook import toolkit

from ....sweeps import EXHAUSTIVE
from . import claims, model, record

_ONE_IN = {"library.cu": 3, "seeded_debug.cu": 20}
_ONE_IN |= dict.fromkeys(("seeded_1.cu", "seeded_2.cu", "seeded_ftz.cu"), 8)


@pytest.mark.slow
@pytest.mark.parametrize("name", record.UNITS)
def test_the_checker_agrees_with_the_card(compiled, needs, name):
    unit, recorded = record.UNITS[name], record.load().get(name, {}).get("kernels", {})
    stride = 1 if EXHAUSTIVE else _ONE_IN.get(name, 1)
    unit = unit._replace(kernels=unit.kernels[::stride])
    expected = [recorded.get(unit.fingerprint(kernel)) for kernel in unit.kernels]
    needs(all(expected), f"{name} has changed. Run {record.__name__} on a GPU.")
    ptx = unit.text
    if not name.endswith(".ptx"):
        ptx = compiled(toolkit.staged(name, unit.text), "-w", *unit.flags)
    results, run = model.results(ptx, unit.kernels)
    assert run.unchecked is None and not run.errors
    every = zip(unit.kernels, results, expected, strict=True)
    assert [k.name for k, ours, theirs in every if not claims.agrees(unit, k, ours, theirs)] == []


@pytest.mark.parametrize("start", ["mul.rn.f32", "ex2.approx.f32", "sin.approx.f32"])
def test_a_wrong_result_is_noticed(start):
    unit = record.UNITS["sm_80.ptx"]
    [kernel] = (each for each in unit.kernels if each.name.startswith(start))
    [results], _ = model.results(unit._replace(kernels=[kernel]).text, [kernel])
    kept = claims.kept(unit, kernel, results)
    assert claims.agrees(unit, kernel, results, kept)
    results[0, 16::16] ^= 32 if "approx" in start else 1
    assert not claims.agrees(unit, kernel, results, kept)
