import os
from pathlib import Path

import pytest

from casebook.hardware import gpu, sanitizer

HERE = Path(__file__).parent

# Named and laid out as the program that captured/memcheck-global-write.log blames, on line 11.
PROGRAM = '''"""For the synthetic numba.cuda alone."""

import os, sys, time
import numpy as np
from numba import cuda


@cuda.jit
def copy(out, at):
    assert copy.targetoptions["lineinfo"]
    out[at] = os.getpid()


def main(at=0, block=32, launches=1, then="pass"):
    out = cuda.to_device(np.zeros(4, np.int64))
    for _ in range(launches):
        copy[2, block](out, at)
    exec(then)
    return {"out": out}


if __name__ == "__main__":
    main()
    print("given", sys.argv[1:])
'''


@pytest.fixture
def synthetic(tmp_path, monkeypatch):
    """Gives the gpu backend the stand-ins in synthetic/, and returns a program for them."""
    installed = tmp_path / "installed"
    (installed / "numba_cuda-0.dist-info").mkdir(parents=True)
    (installed / "numba_cuda-0.dist-info/METADATA").write_text("Name: numba-cuda\nVersion: 0\n")
    (installed / "numba_cuda.py").touch()
    monkeypatch.syspath_prepend(installed)
    for folder in (installed, HERE / "synthetic"):
        monkeypatch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)
    monkeypatch.setenv("PATH", str(HERE / "synthetic"), prepend=os.pathsep)
    monkeypatch.setenv("SYNTHETIC_LOG", str(HERE / "captured/memcheck-clean.log"))
    program = tmp_path / "half_precision_overrun.py"
    program.write_text(PROGRAM)
    gpu.available.cache_clear()
    yield program
    gpu.available.cache_clear()
    sanitizer._help.cache_clear()


@pytest.fixture
def replay(monkeypatch):
    """Chooses the log in captured/ that the synthetic compute-sanitizer gives."""
    return lambda name: monkeypatch.setenv("SYNTHETIC_LOG", str(HERE / f"captured/{name}.log"))
