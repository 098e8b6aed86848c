"""The checker runs no kernel that numba-cuda refuses, and refuses none that it compiles."""

import json

import pytest

from casebook.checker import cpu

from . import oddities, programs

_, *RECORDED = map(json.loads, oddities.RECORDING.read_text().splitlines())
SOURCES = oddities.everything()


def test_the_recording_is_of_these_kernels():
    assert [entry["name"] for entry in RECORDED] == list(SOURCES)


@pytest.mark.parametrize("real", RECORDED, ids=lambda entry: entry["name"])
def test_the_checker_refuses_what_numba_cuda_does(real):
    run = cpu.run(programs.HERE / "program.py", {}, source=SOURCES[real["name"]], trace=False)
    refused = [found.message for found in run.findings if found.kind == "does-not-compile"]
    if run.ending != "unsupported":
        assert run.ending == "finished", run.error
        assert bool(refused) == bool(real["refused"]), (real["refused"], refused)
