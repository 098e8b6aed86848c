"""A script, a module or a notebook, run with the process arranged as Python or Jupyter would."""

import ast
import contextlib
import importlib.util
import linecache
import os
import sys
import tokenize
from collections.abc import Iterator, Sequence
from types import ModuleType

from casebook.checker.frontends.numba.hosting import ipython, loops, notebooks
from casebook.checker.runtime.session import Session


class Script:
    def __init__(self, name: str, source: str | None = None) -> None:
        if source is None and not os.path.isfile(name):
            raise FileNotFoundError(f"there is no program {name}")
        self.name, self._source = name, source
        self.folder = os.path.dirname(os.path.realpath(name))

    def execute(self, main: ModuleType, session: Session) -> None:
        main.__file__ = os.path.abspath(self.name)
        session.files.add(self.name)
        source = self._source
        if source is None:
            with tokenize.open(self.name) as stream:  # any newline, BOM or encoding
                source = stream.read()
        _remember(self.name, source)
        if listener := session.options.on_host_loop:
            loops.execute(source, self.name, vars(main), listener)
        else:
            exec(compile(source, self.name, "exec", dont_inherit=True), vars(main))


class Module:
    """As under `python -m`."""

    def __init__(self, name: str) -> None:
        self.name, self.folder = name, os.getcwd()

    def execute(self, main: ModuleType, session: Session) -> None:
        spec = importlib.util.find_spec(name := self.name)
        if spec and spec.submodule_search_locations is not None:
            spec = importlib.util.find_spec(name := f"{name}.__main__")
        if not (spec and spec.has_location and spec.origin):
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)
        vars(main).update(__spec__=spec, __package__=spec.parent, __loader__=spec.loader)
        sys.argv[0] = spec.origin
        Script(spec.origin).execute(main, session)


class Notebook(Script):
    """Its cells in order, in its own folder."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._cells = notebooks.cells(name)

    def execute(self, main: ModuleType, session: Session) -> None:
        os.chdir(self.folder)
        os.environ.setdefault("MPLBACKEND", "agg")  # or plt.show() would wait for a window
        vars(main).update(ipython.names(session, vars(main)))
        for cell in self._cells:
            session.files.add(cell.name)
            _remember(cell.name, cell.source)
        for name, source, may_raise, skipped in self._cells:
            session.unseen |= dict.fromkeys(skipped)
            with contextlib.suppress(*[Exception] * may_raise):
                code = compile(source, name, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, True)
                if awaiting := eval(code, vars(main)):
                    importlib.import_module("asyncio").run(awaiting)


Program = Script | Module


def named(name: str, source: str | None, module: bool) -> Program:
    if module:
        return Module(name)
    is_notebook = source is None and name.lower().endswith(".ipynb")
    return Notebook(name) if is_notebook else Script(name, source)


def _remember(name: str, source: str) -> None:
    """Kernels are translated from this text, even if the file changes or the folder does."""
    linecache.cache[name] = (len(source), None, [f"{line}\n" for line in source.split("\n")], name)


@contextlib.contextmanager
def as_python_would(program: Program, args: Sequence[str], main: ModuleType) -> Iterator[None]:
    argv, path, directory, modules = sys.argv, sys.path[:], os.getcwd(), sys.modules.copy()
    sys.argv = [program.name, *args]
    sys.path.insert(0, program.folder)
    names = (main.__name__, "__mp_main__")  # a spawned worker knows it by the second
    sys.modules.update(dict.fromkeys(names, main))
    linecache.checkcache()
    try:
        yield
    finally:
        sys.argv, sys.path[:] = argv, path
        os.chdir(directory)
        # The next program may have siblings of the same names.
        for added in sys.modules.keys() - modules.keys():
            top = os.path.join(program.folder, added.partition(".")[0])
            file = str(getattr(sys.modules[added], "__dict__", {}).get("__file__"))
            if added in names or file.startswith((top + ".py", top + os.sep)):
                del sys.modules[added]
        sys.modules.update({name: modules[name] for name in names if name in modules})
