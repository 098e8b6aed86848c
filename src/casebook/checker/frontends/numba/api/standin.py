"""Puts the checker in the place of `numba.cuda`, and afterwards puts back what was there.

with standing_in(Options()) as session:
    import my_kernels
"""

import contextlib
import functools
import importlib
import importlib.util
import sys
from collections.abc import Callable, Iterator, Mapping
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

import numpy as np

from casebook.checker.frontends.numba.api import (
    arguments,
    arrays,
    bindings,
    errors,
    foreign,
    host,
    kernels,
    light_numba,
    locked,
    random,
    reductions,
    streams,
    successor,
    ufuncs,
)
from casebook.checker.frontends.numba.api.environments import environment
from casebook.checker.frontends.numba.compiler import surface
from casebook.checker.frontends.numba.compiler.kernel import DEVICE_NAMES
from casebook.checker.frontends.numba.compiler.names import DeviceName
from casebook.checker.frontends.numba.language import NUMBA
from casebook.checker.frontends.python import (
    ambient,
    host_code,
    host_threads,
    importing,
    kept_addresses,
)
from casebook.checker.frontends.python.unmodelled import Unmodelled, declaration
from casebook.checker.runtime.session import Options, Session

NAME = "numba.cuda"

_SUBMODULES = ("cg", "fp16", "libdevice")
_PLACES = ("threadIdx", "blockIdx", "blockDim", "gridDim", "laneid")


class _StandIn(ModuleType):
    """It has the real module's names. Those that are not modelled stop the check only when used."""

    def __getattr__(self, name: str) -> Any:
        path = f"{self.__name__}.{name}"
        home = surface.LINKS.get(path, path)
        if surface.is_module(home):
            found: Any = importlib.import_module(home)
        elif not surface.has(self.__name__, name):
            raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}")
        elif home != path:
            found = getattr(sys.modules[NAME], name)
        else:
            found = errors.named(name) if name in surface.ERRORS else Unmodelled(path)
        return vars(self).setdefault(name, found)

    def __reduce__(self) -> tuple[Any, ...]:
        return importlib.import_module, (self.__name__,)  # for joblib's workers


class _Importer:
    """Supplies the real package's other modules."""

    def find_spec(self, name: str, *_: Any) -> ModuleSpec | None:
        parent, _dot, child = name.rpartition(".")
        exists = surface.is_module(name) if parent.startswith(NAME) else surface.has(parent, child)
        ours = exists and isinstance(sys.modules.get(parent), _StandIn)
        return _spec(name) if ours else None

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return _StandIn(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        if module.__name__ == f"{NAME}.testing":
            from casebook.checker.frontends.numba.api import testing  # unittest is slow to import

            vars(module).update(testing.CALLS)


_IMPORTER: Any = _Importer()


def _spec(name: str) -> ModuleSpec:
    return ModuleSpec(name, _IMPORTER, is_package=True)


def _overload(function: Any, **_: Any) -> Callable[[Any], Any]:
    def register(selector: Any) -> Any:
        environment().overloads.setdefault(function, []).append(selector)
        return selector

    return register


def _register_jitable(function: Any = None, **_: Any) -> Any:
    if function is None:
        return _register_jitable
    _overload(function)(lambda *_, **__: function)
    return function


_EXTENDING = {
    "overload": _overload,
    "register_jitable": _register_jitable,
    "intrinsic": declaration("an @intrinsic"),
    "is_jitted": lambda function: hasattr(function, "py_func"),
}


def _cuda_contents(numba: ModuleType) -> dict[str, Mapping[str, Any]]:
    inside: dict[str, dict[str, DeviceName]] = {prefix: {} for prefix in ("", *_SUBMODULES)}
    for name in (*DEVICE_NAMES, *_PLACES):
        first, _, rest = name.partition(".")
        if first in _SUBMODULES:
            inside[first][rest] = DeviceName(name)
        else:
            inside[""][first] = DeviceName(first)
    types = {name: kind for name, kind in vars(numba.types).items() if name[0] != "_"}
    failures = {name: kind for name, kind in vars(numba.core.errors).items() if name[0] != "_"}
    for name, default in surface.SETTINGS.items():
        vars(numba.config).setdefault(name, default)
    driver = {name: getattr(host, name) for name in ("Context", "Device")}
    contents: dict[str, Mapping[str, Any]] = {
        NAME: {
            **{name: kind for name, kind in types.items() if not isinstance(kind, ModuleType)},
            **host.CALLS,
            **foreign.CALLS,
            **inside[""],
            **locked.CALLS,
            "device_array": arrays.device_array,
            "device_array_like": arrays.device_array_like,
            **dict.fromkeys(("reduce", "Reduce"), reductions.Reduce),
            **{hint.__name__: hint for hint in (arguments.In, arguments.Out, arguments.InOut)},
            "jit": kernels.jit,
            **ufuncs.decorators(default_target="cuda"),
            "declare_device": declaration("a function from declare_device"),
            "warpsize": np.int32(32),
            "config": numba.config,
            "implementation": "NVIDIA",
            "HAS_NUMBA": True,
        },
        **{f"{NAME}.{name}": inside[name] for name in _SUBMODULES},
        f"{NAME}.random": random.CALLS,
        f"{NAME}.types": types,
        f"{NAME}.extending": _EXTENDING,
        f"{NAME}.dispatcher": {"CUDADispatcher": kernels.Kernel},
        f"{NAME}.core": {"config": numba.config},
        f"{NAME}.core.errors": failures,
        f"{NAME}.cudadrv": {},
        f"{NAME}.cudadrv.runtime": {**vars(host.CALLS["runtime"]), **host.CALLS},
        f"{NAME}.cudadrv.devices": {**host.CALLS, "get_context": host.CALLS["current_context"]}
        | {"reset": host.close},
        f"{NAME}.cudadrv.driver": driver
        | {"Stream": streams.Stream, "Event": streams.Event, "driver": bindings.NumbaDriver()},
        f"{NAME}.cudadrv.devicearray": {
            **dict.fromkeys(("DeviceNDArray", "DeviceNDArrayBase"), arrays.DeviceNDArray),
            "DeviceRecord": arrays.DeviceRecord,
            "is_cuda_ndarray": lambda obj: getattr(obj, "__cuda_ndarray__", False),
        },
    }
    return {module: surface.among(module, members) for module, members in contents.items()}


def _install(contents: Mapping[str, Mapping[str, Any]]) -> None:
    for name, members in contents.items():
        module = sys.modules[name] = _StandIn(name)
        vars(module).update(members, __path__=[], __spec__=_spec(name))
        parent, _, child = name.rpartition(".")
        if parent:
            setattr(sys.modules[parent], child, module)


@functools.cache
def _listen_for_generated_code() -> None:
    """A kernel that `exec` made has no file. Python cannot take this hook out again."""

    def hook(event: str, details: tuple[Any, ...]) -> None:
        if event == "compile" and ambient.sessions and isinstance(details[0], str | bytes):
            text = (
                details[0]
                if isinstance(details[0], str)
                else importlib.util.decode_source(details[0])
            )
            generated = str(details[1]).startswith("<") and details[1] != "<unknown>"
            if generated and ("def " in text or "lambda" in text):
                environment().executed.append(text)

    sys.addaudithook(hook)


@contextlib.contextmanager
def standing_in(options: Options) -> Iterator[Session]:
    _listen_for_generated_code()
    light = isinstance(sys.modules.get("numba"), _StandIn) or not importlib.util.find_spec("numba")
    replaced = "numba" if light else NAME

    def is_replaced(name: str) -> bool:
        return f"{name}.".startswith((f"{replaced}.", f"{successor.NAME}."))

    numba = None if light else importlib.import_module("numba")
    attribute = vars(numba).get("cuda") if numba else None
    real = importing.taken_out(replaced, successor.NAME)
    before = set(sys.modules)
    if light:
        _install(light_numba.contents(_EXTENDING, ufuncs.decorators(default_target="cpu")))
    _install(_cuda_contents(sys.modules["numba"]))
    sys.meta_path[:0] = _IMPORTER, successor.IMPORTER
    ambient.sessions.append(Session(options, NUMBA))
    kept_addresses.of_session()  # before the program can start a thread
    try:
        with (
            bindings.standing_in(),
            ufuncs.registered(numba),
            host_threads.following(ambient.session()),
            ambient.session().cleanup,
        ):
            yield ambient.session()
    finally:
        host_code.stop()
        ambient.sessions.pop()
        sys.meta_path.remove(_IMPORTER)
        sys.meta_path.remove(successor.IMPORTER)
        for name in sys.modules.keys() - before:
            if is_replaced(name) or _holds_stand_in(sys.modules[name]):
                del sys.modules[name]
        sys.modules.update(real)
        if attribute:
            vars(numba)["cuda"] = attribute
        elif numba:
            del numba.cuda


def _holds_stand_in(module: Any) -> bool:
    """Such a module must be imported afresh by whoever wants the real thing."""
    members = getattr(module, "__dict__", {})
    kinds: tuple[type, ...]
    kinds = (_StandIn, Unmodelled, kernels.Kernel, ufuncs.Vectorized, ufuncs.Generalized)
    kinds += successor.StandIn, successor.Kernel
    ours = str(members.get("__name__")).startswith("casebook.checker")
    return not ours and any(type(value) in kinds for value in members.values())
