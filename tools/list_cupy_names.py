"""Writes the checker's list of CuPy's names. It needs CuPy, and no GPU.

python tools/list_cupy_names.py
"""

import inspect
import json
from pathlib import Path

import cupy
import cupy.cuda.compiler
import cupyx
import numpy as np

LIST = Path(__file__).parent.parent / "src/casebook/checker/frontends/cupy/surface.json"
PACKAGES = ("cupy", "cupyx", "cupy_backends")
MODULES = {"cupy": cupy, "cupyx": cupyx, "cupy.cuda": cupy.cuda}
CLASSES = (cupy.ndarray, cupy.ufunc, cupy.RawKernel, cupy.RawModule)
CLASSES += tuple(getattr(cupy.cuda, n) for n in ("Device", "Event", "MemoryPointer", "MemoryPool"))


def public(owner):
    return sorted(name for name in dir(owner) if not name.startswith("_"))


def module_names():
    for package in PACKAGES:
        root = Path(cupy.__file__).parent.with_name(package)
        for file in (*root.rglob("*.py"), *root.rglob("*.so")):
            parts = (package, *file.relative_to(root).parts[:-1], file.name.partition(".")[0])
            if "include" not in parts:
                yield ".".join(parts).removesuffix(".__init__")


def parameters(function):
    """Those that have a default end in `=`. None if it takes any number."""
    try:
        found = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return None
    if any(each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD) for each in found):
        return None
    return " ".join(each.name + "=" * (each.default is not each.empty) for each in found)


def main():
    members = {name: getattr(cupy, name) for name in public(cupy)}
    numpys = [name for name, value in members.items() if value is vars(np).get(name)]
    functions = {name: each for name, each in members.items() if inspect.isfunction(each)}
    owners = MODULES | {kind.__name__: kind for kind in CLASSES}
    listed = {
        "version": cupy.__version__,
        "modules": " ".join(sorted(set(module_names()))),
        "names": {name: " ".join(public(owner)) for name, owner in owners.items()},
        "numpy's": " ".join(numpys),
        "ufuncs": " ".join(name for name, each in members.items() if isinstance(each, cupy.ufunc)),
        "parameters": {
            name: found for name, each in functions.items() if (found := parameters(each))
        },
    }
    LIST.write_text(json.dumps(listed, indent=1) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
