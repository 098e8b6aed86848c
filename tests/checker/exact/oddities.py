"""Records which of oddities.txt numba-cuda compiles. It needs numba-cuda, and no GPU:

python -m tests.checker.exact.oddities
"""

import importlib.metadata
import json
import sys
import tempfile
import types
import warnings
from pathlib import Path

from . import programs, record

RECORDING = programs.HERE / "oddities.jsonl"


def everything():
    entries = programs._entries("oddities.txt")
    return {body.replace("\n", " | "): programs.corner(body) for body in entries}


def _refusal(source, file):
    from numba import cuda

    file.write_text(source)
    sys.modules["program"] = types.ModuleType("program")
    program = vars(sys.modules["program"])
    try:
        exec(compile(source, file, "exec"), program)
        kernel = program["kernel"]
        given = tuple(map(kernel.typeof_pyval, program["arguments"]().values()))
        cuda.compile_ptx(kernel.py_func, given, cc=(9, 0))
    except Exception as error:
        return record._summary(error)
    return None


def main():
    from numba.cuda import dispatcher

    # A call of a device function asks which card it is for.
    dispatcher.get_current_device = lambda: types.SimpleNamespace(compute_capability=(9, 0))
    warnings.simplefilter("ignore")
    sys.path.append(str(programs.HERE))
    versions = {name: importlib.metadata.version(name) for name in ("numpy", "numba", "numba-cuda")}
    with tempfile.TemporaryDirectory() as folder, RECORDING.open("w", buffering=1) as file:
        print(json.dumps({"format": programs.FORMAT} | versions), file=file)
        for number, (name, source) in enumerate(everything().items()):
            refused = _refusal(source, Path(folder, f"program{number}.py"))
            print(json.dumps({"name": name, "refused": refused}), file=file)


if __name__ == "__main__":
    main()
