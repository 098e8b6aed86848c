"""What nvcc said of a program that it refused, as a Run."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from casebook.model import programs
from casebook.model.run import Finding, Run, Where
from casebook.toolkit.compiling import CompileError, own_files
from casebook.toolkit.tools import Toolkit

_PLACE = r"(?P<file>/[^\n]*?|[^\s:(][^\n:(]*?)(?:\((?P<edg>\d+)\)|:(?P<gcc>\d+)(?::\d+)?)"
_ERROR = re.compile(rf"{_PLACE}: (?:catastrophic |fatal )?error(?: #[\w-]+)?: (?P<said>.*)")
_HOST_LINK = re.compile(
    rf"(?:\S*ld: )?(?:{_PLACE}|.*?)(?::\(.*?\))?: "
    r"(?P<said>(?:undefined reference to|multiple definition of) `(?P<name>.*?)')"
)
_UNPLACED = re.compile(r"(?:nvlink|ptxas) (?:error|fatal) *: (?P<said>.*?'(?P<name>\w+)'.*)")
# It has no place of its own, but a note points at the brace that was left open.
_AT_THE_END = re.compile(r"At end of source: error: (.*)\n(.*): note[^:]*: (to match this .*)")
_CONTEXT = re.compile(r"at line (\d+)(?: of (.+))?$")
_MISSING_HEADER = re.compile(r"(\S+): No such file or directory")
_NOT_CUDA = re.compile(r".__(?:global|device|host|constant)__. does not name a type")
_LIBRARIES = re.compile(
    r"cu(?:blas|fft|rand|sparse|solver|dnn|tensor|file|pti)|nccl|npp|nv(?:rtc|tx|ml|jpeg)|nvTools"
)
_OUR_LIMITS = {  # of this machine or of the way that we build, and so no fault of the program's
    r"undefined reference to `main'": (
        "it has no main(): add one that makes a small input and launches the kernel"
    ),
    r"cannot find (-l\S+?):?\s": "the linker has no library for {0} here",
    r"(?m)^nvcc fatal *: (.*)": "nvcc says: {0}",
    r"(unsupported (?:GNU|clang) version[^!]*)": (
        'this nvcc refuses the host compiler ({0}): name an older one, as in --nvcc "-ccbin g++-14"'
    ),
    r"error *: (.*(?:requires|not supported on) \.target.*)": (
        "it is for another card ({0}): name that with --nvcc -arch=sm_XX"
    ),
    r"(No space left on device|Killed|out of memory)\b": "nvcc could not finish: {0}",
}


def refused(error: CompileError, files: Sequence[str], toolkit: Toolkit, where: Where) -> Run:
    """Its files have absolute names, as nvcc gave them."""
    first, said = os.path.abspath(files[0]), str(error)
    blank = Run(files[0], where, ending="unsupported")
    # Lines of source are indented, and are the user's words and not the compiler's.
    messages = "\n".join(line for line in said.splitlines() if not line.startswith(" ")) + "\n"
    for pattern, sentence in _OUR_LIMITS.items():
        if found := re.search(pattern, messages):
            return replace(blank, error=sentence.format(*found.groups()))
    for file in files:
        if "\0" in text_of(file):
            return replace(blank, error=f"{file} has zero bytes, as UTF-16 has: save it as UTF-8")
    if (header := _MISSING_HEADER.search(messages)) and is_nvidias(header[1]):
        return replace(blank, error=f"it includes {header[1]}, of a library that this nvcc lacks")
    by_line: dict[tuple[str, int], Finding] = {}
    for finding in _findings(said, list(map(os.path.abspath, files)), toolkit):
        known = by_line.get(place := (finding.file, finding.line))
        by_line[place] = replace(known, count=known.count + 1) if known else finding
    # One slip before an #include makes many errors in the system's headers.
    own = own_files((file for file, _ in by_line), toolkit)
    theirs = [one for one in by_line.values() if one.file in own]
    findings = tuple(theirs or by_line.values()) or (_finding(said, (first, 0)),)
    named = {file for one in findings for file in (one.file, *dict(one.elsewhere))}
    sources = {file: text_of(file) for file in sorted(named)}
    return replace(
        blank, findings=findings, sources=sources, ending="exception", error=programs.NOT_BUILT
    )


def is_nvidias(name: str) -> bool:
    """Whether this is a header or a shared object of one of CUDA's libraries, such as cuBLAS."""
    return bool(_LIBRARIES.match(name.removeprefix("lib")))


def text_of(file: str) -> str:
    return Path(file).read_text("utf-8-sig", "replace") if os.path.isfile(file) else ""


def _findings(said: str, files: list[str], toolkit: Toolkit) -> Iterator[Finding]:
    said = _AT_THE_END.sub(r"\2: error: \1 \3", said)
    for title, *details in map(str.splitlines, re.split(r"\n+(?=\S)", said)):
        if found := _ERROR.match(title):
            places = [(os.path.abspath(found["file"]), int(found["edg"] or found["gcc"]))]
            for context in filter(None, map(_CONTEXT.search, details)):
                places.append((os.path.abspath(context[2] or places[0][0]), int(context[1])))
            # An error inside a template of the toolkit's stands on the line that asked for it.
            theirs = [place for place in places if own_files([place[0]], toolkit)]
            yield _finding(found["said"], *(theirs or places[:1]))
        elif found := _HOST_LINK.match(title):
            file = os.path.abspath(found["file"] or "")
            place = (file, int(found["gcc"])) if found["gcc"] and os.path.isfile(file) else None
            yield _finding(found["said"], place or _mention(found["name"], files))
        elif found := _UNPLACED.match(title):
            message = re.sub(r",? (?:first defined )?in '.*?unit\.o'", "", found["said"])
            yield _finding(message, _mention(found["name"], files))


def _finding(message: str, place: tuple[str, int], *others: tuple[str, int]) -> Finding:
    file, line = place
    advice = None
    if _MISSING_HEADER.match(message):
        advice = 'Name the header\'s folder, as in --nvcc "-I include".'
    elif re.match(r"(?i)undefined reference|unresolved extern", message):
        advice = "Name every file of the program, and give --nvcc any library that it needs."
    elif "multibyte character" in message:
        advice = "Save the file as UTF-8."
    elif _NOT_CUDA.match(message) and not file.lower().endswith((".cu", ".cuh")):
        advice = 'Only a .cu file is compiled as CUDA. Rename it, or give --nvcc "-x cu".'
    return Finding(
        "does-not-compile",
        "error",
        file,
        line,
        tuple(sorted({at for name, at in (place, *others) if name == file and at})),
        message,
        found_by="nvcc",
        cause=advice,
        elsewhere=tuple(sorted({other for other in others if other[0] != file})),
    )


def _mention(symbol: str, files: list[str]) -> tuple[str, int]:
    """The first line with this name, for an error that comes with no line."""
    parts: list[str] = []
    rest = re.sub(r"^_ZN?K?L?", "", symbol)
    while symbol.startswith("_Z") and (length := re.match(r"\d+", rest)):
        end = length.end() + int(length[0])
        parts, rest = [*parts, rest[length.end() : end]], rest[end:]
    name = parts[-1] if parts else re.split(r"[<(]", symbol)[0].split("::")[-1].split(" ")[-1]
    for file in files:
        for number, text in enumerate(text_of(file).split("\n"), 1):
            if re.search(rf"\b{re.escape(name)}\b", text.partition("//")[0]):
                return file, number
    return files[0], 0
