"""With numba-cuda-mlir, the checker gives what a GPU did, or says that it has not checked."""

import collections
import json

import pytest

from casebook.checker import cpu
from casebook.checker.frontends.numba.compiler.successor import Successor

from ...sweeps import EXHAUSTIVE
from . import programs, successor
from .test_exact import UNDEFINED, close

pytestmark = pytest.mark.filterwarnings("ignore:numba-cuda-mlir")

WHERE, *RECORDED = map(json.loads, successor.RECORDING.read_text().splitlines())
SOURCES = successor.whole_programs()

# These have no defined result, nor has a division by zero, so only the types count.
UNDEFINED = {*UNDEFINED, *(name for name in SOURCES if name.startswith("x = n << 63 |"))}
# It sizes this array at run time, from memory that its own launcher adds, and ours does not.
NOT_LAUNCHED = "q = 4 | if one: q = 4 | x = cuda.shared.array(q, int32) | show(out, x.size)"


def outcome(source, gpu, shown):
    run = cpu.run(programs.HERE / "program.py", {}, source=source, trace=False)
    if run.ending == "unsupported":
        return "refused, and not checked" if "refused" in gpu else "not checked"
    assert run.ending == "finished", run.error
    assert shown is not None, (source, gpu)
    if "atomic.add(s[32:], t - 32" in source or "atomic.add(a, -1" in source:
        # It updated the item before the array, and left the last alone.
        assert [each.kind for each in run.errors] == ["out-of-bounds"]
        assert shown == ["int32" + " 1" * 8] if "s[32:]" in source else len(shown) == 1
        return "same"
    assert not run.errors, (source, run.errors[0].message)
    kinds = [each.kind for each in run.findings]
    for got, recorded in zip(successor.observed(run.outputs), shown, strict=True):
        if gpu.get("name") in UNDEFINED or "division-by-zero" in kinds:
            got, recorded = got.split()[0], recorded.split()[0]
        assert got == recorded or (recorded[0] == "~" and close(got, recorded)), source
    return "same"


def outcomes(gpu):
    if "name" in gpu:
        return [outcome(SOURCES[gpu["name"]], gpu, gpu.get("shown"))]
    lines, shown = gpu["lines"], gpu.get("shown")
    if (whole := outcome(successor.of_lines(lines), gpu, shown)) == "same" or len(lines) == 1:
        return [whole] * len(lines)
    alone = ([successor.of_lines([line]), gpu, shown[at : at + 1]] for at, line in enumerate(lines))
    return [outcome(*each) for each in alone]


def test_the_recording_is_of_these_programs():
    assert WHERE["format"] == programs.FORMAT and WHERE["numba-cuda-mlir"] == Successor.VERSION
    current = {name: programs.fingerprint(source) for name, source in SOURCES.items()}
    assert {each["name"]: each["program"] for each in RECORDED if "name" in each} == current
    recorded = {line for each in RECORDED for line in each.get("lines", ())}
    assert recorded >= {line for row in successor.sweep() for line in row}


@pytest.mark.slow
def test_each_gives_what_the_gpu_did_or_is_not_checked():
    counts = collections.Counter(
        ("program" if "name" in gpu else "line", each)
        for gpu in RECORDED[:: 1 if EXHAUSTIVE else 5]
        if gpu.get("name") != NOT_LAUNCHED
        for each in outcomes(gpu)
    )
    assert counts["line", "same"] and counts["program", "same"]
    assert not EXHAUSTIVE or counts == {  # as the manual says
        ("line", "same"): 936,
        ("line", "not checked"): 177,
        ("line", "refused, and not checked"): 60,
        ("program", "same"): 97,
        ("program", "not checked"): 164,
        ("program", "refused, and not checked"): 170,
    }
