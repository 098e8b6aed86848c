"""Holds the checker to what a GPU made of each program: its refusal, or its types and values."""

import json

import numpy as np
import pytest

from casebook.checker import cpu

from . import programs

WHERE, *RECORDED = map(json.loads, programs.RECORDING.read_text().splitlines())
SOURCES = programs.everything()
ULPS = 4  # for what a kernel shows with `about`, and for the arrays that np.sin and its like fill

# The checker must say "not checked" of these, and of no others.
NOT_CHECKED = {
    "x = a[None]",
    "x = a[a]",
    "x = a[:, None]",
    "a[flags[:4]] = 1",
    "match one: |     case 1: a[0] = 1",
    "show(out, keyword_only(n))",
    "show(out, keyword_only(n, y=1))",
    "show(out, (n, n + 1).index(4))",
    "about(out, f.std())",
    "about(out, cmath.tanh(complex(f[0])).real); about(out, cmath.rect(f[1], f[0]).real)",
    "print(cuda.blockDim)",
}
# numba-cuda 0.30.4 crashes on a call to itself with other types. The checker runs these, to give:
RECURSIVE = {
    "show(out, gcd(n, 12))": ["int64 3"],
    "show(out, fib(one))": ["int64 1"],
    "show(out, signed_fib(n + 7))": ["int32 55"],
}
# Turning a NaN into an integer is undefined, and here the optimizer saw it. Only the types count.
UNDEFINED = {
    "x = m[0, 0] * math.nan | show(out, int32(x)); show(out, int64(x)); show(out, uint32(x))"
}


def close(got, recorded):
    (kind, *ours), (recorded_kind, *theirs) = got.split(), recorded.split()
    if kind != recorded_kind or "float" not in kind:
        return False
    ours, theirs = (np.array(values, kind.lstrip("~")) for values in (ours, theirs))
    with np.errstate(all="ignore"):
        near = np.abs(ours - theirs) <= ULPS * np.spacing(np.abs(theirs))
    return (near | (ours == theirs) | np.isnan(ours) & np.isnan(theirs)).all()


def test_the_recording_is_of_these_programs():
    assert WHERE["format"] == programs.FORMAT
    current = {name: programs.fingerprint(source) for name, source in SOURCES.items()}
    recorded = {entry["name"]: entry["program"] for entry in RECORDED}
    assert recorded == current, "Run `python -m tests.checker.exact.record` on a GPU."
    assert recorded.keys() >= {*NOT_CHECKED, *RECURSIVE, *UNDEFINED}


@pytest.mark.parametrize("gpu", RECORDED, ids=lambda entry: entry["name"])
@pytest.mark.slow
def test_the_checker_agrees_with_the_gpu(gpu, capsys):
    name, source = gpu["name"], SOURCES[gpu["name"]]
    run = cpu.run(programs.HERE / "program.py", {}, source=source, trace=False)
    errors = [finding.kind for finding in run.findings if finding.severity == "error"]
    if name in NOT_CHECKED:
        assert (run.ending, errors) == ("unsupported", [])
        return
    assert run.ending == "finished", run.error
    shown = programs.observed(run.outputs)
    if name in RECURSIVE:
        assert "insert_unresolved_ref" in gpu["refused"]
        assert (errors, shown) == ([], RECURSIVE[name])
    elif "refused" in gpu:
        assert errors == ["does-not-compile"], gpu["refused"]
    else:
        assert not errors, run.findings[0].message
        for got, recorded in zip(shown, gpu["shown"], strict=True):
            if name in UNDEFINED:
                assert got.split()[0] == recorded.split()[0]
            elif recorded.startswith("~") or name.startswith(("np.sin(", "np.arctan2(")):
                assert close(got, recorded), f"{got} is not {recorded}"
            else:
                assert got == recorded
        assert capsys.readouterr().out == gpu.get("printed", "")
