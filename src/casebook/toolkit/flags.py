"""The user's flags for nvcc, less those that would make a program that cannot be checked."""

from collections.abc import Sequence
from dataclasses import dataclass

ARCHITECTURE = ("-arch=compute_80", "-code=compute_80")

# Each of these takes a value. The checker chooses the target, the runtime and the files written.
_REPLACED = {
    *("-arch", "--gpu-architecture", "-code", "--gpu-code", "-gencode", "--generate-code"),
    *("-cudart", "--cudart", "-o", "--output-file", "-odir", "--output-directory"),
    *("-compress-mode", "--compress-mode", "-MF", "--dependency-output"),
}
_DROPPED = {
    *("-lcudart", "-lcudart_static", "-lineinfo", "--generate-line-info", "-run", "--run"),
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


def for_checker(words: Sequence[str]) -> Flags:
    common: list[str] = []
    compiling: list[str] = []
    objects: list[str] = []
    separable = None
    rest = iter(words)
    for word in rest:
        name, has_value, value = word.partition("=")
        if word in _NO_PROGRAM:
            raise ValueError(f"with {word}, nvcc makes no program to check: leave that flag out")
        if word in _FORWARDED:
            common += [word, next(rest, "")]
        elif name in {*_REPLACED, "-rdc", "--relocatable-device-code", "-x", "--x"}:
            value = value if has_value else next(rest, "")
            if name in ("-x", "--x"):
                compiling += ["-x", value]
            elif name not in _REPLACED:
                separable = value == "true"
        elif word.endswith((".o", ".a", ".so")) and not word.startswith("-"):
            objects.append(word)
        elif word not in _DROPPED:
            common.append(word)
    debug = {"-G", "--device-debug"} & {*common}  # has lines too, and nvcc warns of both
    ours = (*ARCHITECTURE, "-g", "--no-compress", *(() if debug else ("-lineinfo",)))
    return Flags((*ours, *common), tuple(compiling), tuple(objects), separable)
