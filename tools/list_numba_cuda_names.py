"""Writes the checker's list of numba-cuda's names. It needs numba-cuda, pytest, filecheck and cffi,
and no GPU.

python tools/list_numba_cuda_names.py
"""

import contextlib
import importlib
import inspect
import json
import re
from importlib.metadata import version
from pathlib import Path
from types import ModuleType

import numba
from cuda.bindings.driver import CUdevice_attribute
from numba import cuda
from numba.cuda.cudadrv import devicearray, driver
from numba.cuda.dispatcher import CUDADispatcher

LIST = Path(__file__).parent.parent / "src/casebook/checker/frontends/numba/compiler/surface.json"
CLASSES = (driver.Context, driver.Device, driver.Event, driver.Stream, devicearray.DeviceNDArray)


def spelled(names):
    return " ".join(sorted({name for name in names if not name.startswith("__")}))


def members(kind):
    """Those of the class, and those that its instances are given."""
    written = [base for base in kind.__mro__ if "__init__" in vars(base)]
    sources = [inspect.getsource(base) for base in written if inspect.isfunction(base.__init__)]
    return [*dir(kind), *re.findall(r"self\.(\w+) =", "".join(sources))]


def is_error(value):
    ours = isinstance(value, type) and value.__module__.startswith("numba.cuda.cudadrv")
    return ours and issubclass(value, Exception)


def main():
    root, titles = Path(cuda.__file__).parent, {"numba.cuda.tests", "numba.cuda.tests.support"}
    for file in root.rglob("*.py"):
        parts = ("numba", "cuda", *file.relative_to(root).with_suffix("").parts)
        if parts[2] != "tests":
            titles |= {
                ".".join(parts[:n]) for n in range(2, len(parts) + (parts[-1] != "__init__"))
            }
    # Importing the simulator's modules would put them in the place of the real ones.
    wanted = sorted(title for title in titles if "simulator" not in title)
    modules = {}
    for title in (*wanted, "numba.cuda.simulator"):
        with contextlib.suppress(ImportError):  # as it would be for a program
            modules[title] = importlib.import_module(title)
    files = [file.stem for file in Path(numba.__file__).parent.iterdir()]
    names, links, errors = {"numba": spelled([*vars(numba), *files])}, {}, {}
    for title, module in modules.items():
        names[title] = spelled(vars(module))
        for name, value in vars(module).items():
            path = f"{title}.{name}"
            if isinstance(value, ModuleType) and modules.get(value.__name__) is value:
                if value.__name__ != path:
                    links[path] = value.__name__
            elif is_error(value):
                errors[value.__name__] = value.__base__.__name__
            elif module is not cuda and callable(value) and vars(cuda).get(name) is value:
                links[path] = f"numba.cuda.{name}"
    objects = {kind.__name__: members(kind) for kind in CLASSES}
    objects["Kernel"] = members(CUDADispatcher)
    objects["Device"] += [
        name.removeprefix("CU_DEVICE_ATTRIBUTE_") for name in CUdevice_attribute.__members__
    ]
    objects |= {name: dir(getattr(cuda, name)) for name in ("atomic", "const", "local", "shared")}
    settings = {
        name: value
        for name, value in vars(cuda.config).items()
        if re.match(r"CUDA_|DISABLE_|ENABLE_CUDASIM", name) and isinstance(value, int)
    }
    surface = {
        "versions": {name: version(name) for name in ("numba", "numba-cuda")},
        "modules": names,
        "objects": {name: spelled(found) for name, found in objects.items()},
        "links": links,
        "errors": errors,
        "settings": settings,
    }
    LIST.write_text(json.dumps(surface, indent=1, sort_keys=True) + "\n")


if __name__ == "__main__":
    main()
