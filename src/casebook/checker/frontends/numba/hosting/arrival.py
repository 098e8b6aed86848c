"""A Python child of a checked program. It loads the checker only when it loads GPU code.

So a child such as pip runs as it always does, and needs neither numpy nor the checker's time.
"""

import _imp
import atexit
import builtins
import contextlib
import importlib
import os
import sys
from typing import Any

from casebook.checker.frontends import shared_objects
from casebook.checker.frontends.numba.hosting import children
from casebook.checker.frontends.numba.hosting.patching import wrapped

_GPU_CODE = ("numba", "numba_cuda_mlir", "cuda", "torch", "cupy", "cupyx", "triton", "pycuda")
_for_life = contextlib.ExitStack()


def arrive() -> None:
    family = children.Children(os.environ[children.CHECK])
    family.claim_ticket()
    _for_life.enter_context(family.following())
    waiting = contextlib.ExitStack()

    def importing(real: Any, /, name: str, *args: Any, **keywords: Any) -> Any:
        relative = args[3] if len(args) > 3 else keywords.get("level")
        # A kernel that comes in a pickle imports the checker, and not numba.
        wanted = name.partition(".")[0] in _GPU_CODE or name.startswith("casebook.checker")
        if relative or not wanted:
            return real(name, *args, **keywords)
        waiting.close()
        _join(family)
        # The checker now watches imports, and must see this one as its maker's own.
        again = builtins.__import__ if real is plain else importlib.import_module
        maker = {**sys._getframe(2).f_globals, "again": again, "given": (name, *args)}
        return eval("again(*given, **named)", maker | {"named": keywords})

    plain = builtins.__import__
    waiting.enter_context(wrapped(builtins, "__import__", importing))
    waiting.enter_context(wrapped(importlib, "import_module", importing))
    if sys.platform == "linux":
        _await_libraries(family, waiting)
    _for_life.push(waiting)


def _await_libraries(family: children.Children, waiting: contextlib.ExitStack) -> None:
    """Joins the check before a library with kernels is loaded. `waiting` is closed on joining."""

    def watch(owner: Any, name: str, file_of: Any) -> None:
        def loading(real: Any, /, *args: Any, **keywords: Any) -> Any:
            file = file_of(*args, **keywords)
            found = file and shared_objects.find(os.fsdecode(file))
            if found and any(one.has_kernels for one in shared_objects.with_dependencies(found)):
                waiting.close()
                _join(family)
                real = getattr(owner, name)  # the checker's own wrapper
            return real(*args, **keywords)

        waiting.enter_context(wrapped(owner, name, loading))

    def note_others() -> None:
        for library in shared_objects.with_kernels():
            said = f"a child process loaded {library.name}, whose kernels are not checked"
            family.note(f"{said}: import numba.cuda there before it is loaded")

    with contextlib.suppress(ImportError):  # a Python may be built without it
        import ctypes

        watch(ctypes.CDLL, "__init__", lambda library, name, *_, **__: name)
    watch(_imp, "create_dynamic", lambda spec, *_: spec.origin)
    atexit.register(note_others)
    waiting.callback(atexit.unregister, note_others)


def _join(family: children.Children) -> None:
    try:
        from casebook.checker.frontends.numba.hosting import workers

        workers.join(family.folder)
    except Exception as error:
        family.note(f"the child process {sys.executable} could not load the checker ({error!r})")
