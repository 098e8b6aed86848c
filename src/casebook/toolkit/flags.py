"""The user's flags for nvcc, less those that would make a program that cannot be checked."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

USUAL_TARGET = "80"  # the PTX that the checker knows best
_OLDEST_TARGET = 75  # that nvcc 13 has

# Each of these takes a value. We choose the target, the runtime and the files that are written.
_TARGETS = {"-arch", "--gpu-architecture", "-code", "--gpu-code", "-gencode", "--generate-code"}
_SEPARABLE = {"-rdc", "--relocatable-device-code"}
_LANGUAGE = {"-x", "--x"}
_REPLACED = {
    *("-cudart", "--cudart", "-o", "--output-file", "-odir", "--output-directory"),
    *("-compress-mode", "--compress-mode", "-MF", "--dependency-output"),
}
_DROPPED = {
    *("-lcudart_static", "-lineinfo", "--generate-line-info", "-run", "--run"),
    *("-dlto", "--dlink-time-opt", "-lto", "--lto", "-MD", "-MMD", "-MP", "-static"),
}
_NO_PROGRAM = {
    *("-c", "--compile", "-dc", "--device-c", "-dw", "--device-w", "-dlink", "--device-link"),
    *("-E", "--preprocess", "-M", "-MM", "-cuda", "--cuda", "-lib", "--lib", "-shared"),
    *("--shared", "-ptx", "--ptx", "-cubin", "--cubin", "-fatbin", "--fatbin", "-dryrun"),
    "--dryrun",
}
_FORWARDED = ("-Xcompiler", "--compiler-options", "-Xlinker", "--linker-options", "-Xptxas")


@dataclass(frozen=True)
class Flags:
    common: tuple[str, ...]
    compiling: tuple[str, ...]  # which the link must not be given
    objects: tuple[str, ...]  # and archives, which only the link may be given
    separable: bool | None  # None if the user did not say
    target: str | None  # that the user asked for, such as "90a"


def sorted_out(words: Sequence[str]) -> Flags:
    common: list[str] = []
    compiling: list[str] = []
    objects: list[str] = []
    targets: list[tuple[str, str]] = []
    separable = None
    rest = iter(words)
    for word in rest:
        name, has_value, value = word.partition("=")
        if word in _NO_PROGRAM:
            raise ValueError(f"with {word}, nvcc makes no program to check: leave that flag out")
        if word in _FORWARDED:
            common += [word, next(rest, "")]
        elif name in _TARGETS | _SEPARABLE | _LANGUAGE | _REPLACED:
            value = value if has_value else next(rest, "")
            if name in _TARGETS:
                targets += re.findall(r"(?:sm|compute)_(\d+)([af]?)", value)
            elif name in _SEPARABLE:
                separable = value == "true"
            elif name in _LANGUAGE:
                compiling += ["-x", value]
        elif word.endswith((".o", ".a", ".so")) and not word.startswith("-"):
            objects.append(word)
        elif word not in _DROPPED:
            common.append(word)
    debug = {"-G", "--device-debug"} & {*common}  # has lines too, and nvcc warns of both
    ours = ("-g", "--no-compress", *(() if debug else ("-lineinfo",)))
    return Flags((*ours, *common), tuple(compiling), tuple(objects), separable, _nearest(targets))


def _nearest(targets: list[tuple[str, str]]) -> str | None:
    if not targets:
        return None
    number, suffix = min(targets, key=lambda target: abs(int(target[0]) - int(USUAL_TARGET)))
    return f"{max(int(number), _OLDEST_TARGET)}{suffix}"
