"""A source, compiled and loaded once in a check, or else the reason that it does not compile."""

import functools
import os
import re
import weakref
from pathlib import Path
from typing import NamedTuple

from casebook import toolkit
from casebook.checker.events import Refused
from casebook.checker.frontends.cupy.raw import compiler, declarations
from casebook.checker.frontends.cupy.raw.compiler import Compiled, Source
from casebook.checker.frontends.cupy.raw.declarations import Parameter
from casebook.checker.frontends.cupy.raw.origins import Origins
from casebook.checker.frontends.ptx import names
from casebook.checker.frontends.ptx.module import Kernel, Module
from casebook.checker.frontends.ptx.translator import is_library
from casebook.checker.frontends.python import ambient
from casebook.checker.runtime.session import Session
from casebook.checker.stops import NotModelled, Site
from casebook.toolkit import warned

PTX = "ptx"  # in place of a backend, for code that is compiled already

_ERROR = re.compile(
    r"^(.*?)(?:\((\d+)\)|:(\d+):\d+): (?:catastrophic |fatal )?error.*?: (.*)", re.M
)
_ABSENT = re.compile(r'open source file "([^"]+)"|^(\S+): No such file')
_ENTRY = re.compile(r"\.entry\s+([\w$]+)")
# NVRTC has none of the C and C++ libraries' headers.
_STANDARD = re.compile(
    r"[a-z_]+|(assert|complex|ctype|float|inttypes|limits|math|std[a-z]+|string|time)\.h"
)


class Function(NamedTuple):
    kernel: Kernel
    parameters: list[Parameter] | None  # None if the compiler could not be asked


class Loaded:
    def __init__(self, source: Source, stack: list[Site]) -> None:
        self._source, self._made_at = source, stack[0]
        self._origins = Origins(source.code, stack)
        self._functions: dict[str, Function | Refused] = {}
        try:
            is_ptx = source.backend == PTX
            self.compiled = Compiled(source.code, "", {}) if is_ptx else compiler.compiled(source)
        except toolkit.Missing as error:
            stop = NotModelled(f"CuPy's raw kernels here, since {error}", ambient.caller_site())
            raise ambient.stopping(stop) from None
        self.module = None
        if self.compiled.ptx:
            self.module = Module(ambient.session(), self.compiled.ptx, self._site)
            self._report_warnings()

    def _report_warnings(self) -> None:
        session = ambient.session()
        for one in warned.findings(self.compiled.log, self._text):
            if not is_library(Site(one.file, one.line)):
                session.files.add((site := self._site(one.file, one.line)).file)
                session.findings.report(one.kind, one.severity, site, one.message, one.cause)

    def _text(self, file: str) -> str:
        return self._source.code if os.path.basename(file) == compiler.NAME else warned.text(file)

    def _site(self, file: str, line: int) -> Site:
        if os.path.basename(file) == compiler.NAME:
            return self._origins.site(line)
        return Site(os.path.normpath(file), line)

    def function(self, name: str) -> Function | None:
        """None, with a finding, if CuPy would raise."""
        if name not in self._functions:
            self._functions[name] = self._function(name)
        if isinstance(found := self._functions[name], Refused):
            refuse(found)
            return None
        return found

    def _function(self, name: str) -> Function | Refused:
        if self.module is None:
            return self.refusal(name)
        symbol = self.compiled.lowered.get(name, name)
        if (kernel := self.module.kernel(symbol)) is None:
            return self._absence(name)
        if self._source.backend == PTX:
            return Function(kernel, None)
        expression = self._expressions[symbol]
        declared = self._declared
        if expression not in declared:
            declared = declarations.declared(self._source, [expression])
        parameters = declared.get(expression)
        is_known = parameters is not None and len(parameters) == len(kernel.parameter_sizes)
        return Function(kernel, parameters if is_known else None)

    @functools.cached_property
    def _expressions(self) -> dict[str, str]:
        """How C++ names each kernel, by its symbol."""
        found = {each: names.of_function(each) for each in _ENTRY.findall(self.compiled.ptx)}
        return found | {each: name.lstrip("& ") for name, each in self.compiled.lowered.items()}

    @functools.cached_property
    def _declared(self) -> dict[str, list[Parameter]]:
        """Of all its kernels at once, since a source with large headers takes seconds."""
        entries = _ENTRY.findall(self.compiled.ptx)
        asked = [self._expressions[each] for each in entries]
        return declarations.declared(self._source, [each for each in asked if "..." not in each])

    def _absence(self, name: str) -> Refused:
        held = [names.of_function(each) for each in _ENTRY.findall(self.compiled.ptx)]
        if name in held:
            advice = 'C++ has mangled its name. Declare it extern "C".'
        else:
            advice = f"Its kernels are {', '.join(held)}. " if held else ""
            advice += "A template is compiled only if it is among a RawModule's name_expressions."
        return Refused(name, f"the compiled code has no kernel {name}", advice, [self._made_at])

    def refusal(self, name: str) -> Refused:
        log, backend = self.compiled.log, "NVRTC" if self._source.backend == "nvrtc" else "nvcc"
        error, site, advice = _ERROR.search(log), self._made_at, ""
        said = error[4] if error else next((s for s in log.splitlines() if "error" in s), log)
        if (error and os.path.basename(error[1]) == compiler.NAME) or (
            error and os.path.isfile(error[1])
        ):
            site = self._site(error[1], int(error[2] or error[3]))
        if absent := _ABSENT.search(said):
            header = absent[1] or absent[2]
            if backend == "nvcc" or not _STANDARD.fullmatch(header):
                raise ambient.stopping(NotModelled(f"the header {header}, not found here", site))
            advice = "NVRTC has no standard headers. printf, assert and the maths need none."
        elif "cupy/complex.cuh" in self._source.code and compiler.lacks_cupys_headers():
            feature = f"all of cupy/complex.cuh unless CuPy is installed, and here it says: {said}"
            raise ambient.stopping(NotModelled(feature, site))
        return Refused(name, f"{backend} refuses this: {said.strip()}", advice, [site])


def refuse(refusal: Refused) -> None:
    ambient.session().files.update(site.file for site in refusal.sites)
    ambient.session().events.emit(refusal)


_loaded: weakref.WeakKeyDictionary[Session, dict[Source, Loaded]] = weakref.WeakKeyDictionary()


def load(source: Source, stack: list[Site]) -> Loaded:
    """As in CuPy, equal sources share one module, and so its variables."""
    session = ambient.session()
    if session not in _loaded:
        _loaded[session] = {}
        session.cleanup.callback(functools.partial(_loaded.pop, session))  # a module holds it
    if source not in _loaded[session]:
        _loaded[session][source] = Loaded(source, stack)
    return _loaded[session][source]


def from_file(path: str) -> Source:
    text = Path(path).read_bytes().decode(errors="replace")
    if "\0" in text or ".version" not in text:
        raise ambient.not_modelled("a RawModule from a file that is not PTX")
    return Source(text, backend=PTX)
