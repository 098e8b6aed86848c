"""The stand-in for numba-cuda-mlir 0.6.1, numba-cuda's successor.

Its host side began as a copy of numba-cuda's, so each module lends the names of its twin there.
"""

import functools
import importlib
import inspect
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

import numpy as np

from casebook.checker.frontends.numba.api import arguments, kernels
from casebook.checker.frontends.numba.compiler import host, surface
from casebook.checker.frontends.numba.compiler.successor import Successor
from casebook.checker.frontends.numba.language import SUCCESSOR
from casebook.checker.frontends.python import ambient, importing
from casebook.checker.frontends.python.unmodelled import Unmodelled

NAME = "numba_cuda_mlir"

_FORALL_THREADS = 128  # its `forall` falls back on this
_TYPE_ALIASES = (
    {"bool": "boolean"}
    | {  # by bits, where numba's count bytes
        f"{kind[0]}{bits}": f"{kind}{bits}"
        for kind in ("int", "uint", "float")
        for bits in (8, 16, 32, 64)[kind == "float" :]
    }
)


class Kernel(kernels.Kernel):
    builder = Successor
    copies_in_its_stream = False

    def __init__(self, function: Any, declared: Any, device: bool, options: Any) -> None:
        # With `debug`, it still does not look for a division by zero.
        super().__init__(function, declared, device, options | {"debug": False})

    def __getitem__(self, configuration: Any) -> Any:
        if isinstance(configuration, tuple) and len(configuration) == 5:
            return Unmodelled("a launch in clusters")
        return super().__getitem__(configuration)

    def configure(
        self, griddim: Any, blockdim: Any, stream: Any = None, sharedmem: Any = None
    ) -> Any:
        return super().configure(griddim, blockdim, stream or 0, sharedmem or 0)

    def _launch(self, *given: Any) -> None:
        with (session := ambient.session()).launching, session.speaking(SUCCESSOR):
            super()._launch(*given)

    def forall(self, ntasks: int, tpb: int = 0, stream: Any = 0, sharedmem: int = 0) -> Any:
        return super().forall(ntasks, tpb or _FORALL_THREADS, stream, sharedmem)


def _kernel(function: Any, *rest: Any) -> Any:
    parameters = inspect.signature(function).parameters.values()
    if parameters and all(_names_a_type(each.annotation) for each in parameters):
        return Unmodelled("numba-cuda-mlir's use of annotations as a signature")
    return Kernel(function, *rest)


def _names_a_type(annotation: Any) -> bool:
    is_numbas = isinstance(annotation, sys.modules["numba"].types.Type)
    is_numpys = not isinstance(annotation, np.dtype) and host.as_dtype(annotation) is not None
    return is_numbas or is_numpys or isinstance(annotation, Unmodelled)


def _own(module: str) -> dict[str, Any]:
    """What differs from the twin."""
    if module == f"{NAME}.types":
        return {alias: getattr(_twin(module), name) for alias, name in _TYPE_ALIASES.items()}
    if module == f"{NAME}.extending":
        return {"typing_registry": object()}
    if module not in (f"{NAME}.cuda", f"{NAME}.numba_cuda"):
        return {}
    cuda, uncompared = sys.modules["numba.cuda"], ("reduce", "Reduce", "vectorize", "guvectorize")
    return {
        "jit": functools.partial(kernels.decorated, _kernel),
        "Out": arguments.InOut,  # it copies such an array both ways
        "shared_array": cuda.shared.array,
        "local_array": cuda.local.array,
        "HAS_NUMBA": False,
        **{name: Unmodelled(f"{module}.{name}") for name in uncompared},
    }


def _twin(module: str) -> ModuleType | None:
    first, *rest = module.split(".")[1:] or [""]
    name = ".".join(["numba.cuda", *[first] * (first not in ("cuda", "numba_cuda")), *rest])
    return importlib.import_module(name) if surface.is_module(name) else None


class StandIn(ModuleType):
    """It has every plain name. Those that are not modelled stop the check only when used."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith(("_", "pytest")):
            raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}")
        path = f"{self.__name__}.{name}"
        if _twin(path):
            return importlib.import_module(path)
        found = getattr(_twin(self.__name__), name, None)
        return Unmodelled(path) if found is None or isinstance(found, Unmodelled) else found

    def __reduce__(self) -> tuple[Any, ...]:
        return importlib.import_module, (self.__name__,)  # for joblib's workers


class _Importer:
    def find_spec(self, name: str, *_: Any) -> ModuleSpec | None:
        is_ours = name.partition(".")[0] == NAME and importing.is_wanted(NAME)
        return ModuleSpec(name, IMPORTER, is_package=True) if is_ours else None

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return StandIn(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        vars(module).update({"__version__": Successor.VERSION} if module.__name__ == NAME else {})
        vars(module).update(_own(module.__name__))


IMPORTER: Any = _Importer()
