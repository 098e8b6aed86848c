"""Run nvcc, and run it again if the program turns out to need another way of building."""

import os
import re
import subprocess
import tempfile
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from casebook.model import programs
from casebook.toolkit.flags import USUAL_TARGET, Flags
from casebook.toolkit.tools import Toolkit

RECIPE = 2  # part of each build's key: raise it when the same flags would give another program

_MODELLED_CARD = "90"
_NEEDS_LINKING = re.compile(
    r"Unresolved extern function|requires separate compilation|-rdc=true|relocatable device code"
)
_LOST_EXTERN = "is treated as a static definition"  # only a warning
_ANY_TARGET = re.compile(r"No such file|(?m:^nvcc fatal|^collect2:|^nvlink )")
_TESTS_TARGET = re.compile(rb"__CUDA_ARCH\w*__\)?\s*(?:[<>]|[=!]=)|NV_(?:PROVIDES|IS_EXACTLY)_SM")
_ASSEMBLER = re.compile(r"(?m)^ptxas (?:.*, line (?P<line>\d+); )?(?:error|fatal) *: (?P<said>.*)")


class CompileError(Exception):
    """nvcc or the linker refused the program. The message is all that it said."""


def make(
    files: list[Path], flags: Flags, toolkit: Toolkit, work: Path, card: str | None
) -> tuple[Path, set[str], str]:
    """The program, somewhere in `work`, the files that were read to make it, and any warnings."""
    if card:
        targets = [flags.target if flags.target in (f"{card}a", f"{card}f") else card]
    else:
        targets = list(dict.fromkeys([USUAL_TARGET, flags.target or _MODELLED_CARD]))
    separable = flags.separable
    while True:
        attempt = _Attempt(flags, toolkit, work, str(targets[0]), bool(separable))
        try:
            program, read = attempt.make(files)
        except CompileError as error:
            if separable is None and _NEEDS_LINKING.search(str(error)):
                separable = True
            elif targets[1:] and not _ANY_TARGET.search(str(error)):
                del targets[0]  # it may use what only a later card has
            else:
                raise
            continue
        if separable is None and files[1:] and _LOST_EXTERN in attempt.warnings:
            separable = True
        elif flags.target and targets[1:] and _depends_on_target(own_files(read, toolkit)):
            del targets[0]  # or we would check other code than the user's card runs
        else:
            return program, read, attempt.warnings


def own_files(read: Iterable[str], toolkit: Toolkit) -> list[str]:
    others = (f"{toolkit.include}/", "/usr/include/", "/usr/lib/")
    code = (os.path.abspath(name) for name in read if programs.is_cpp(name))
    return sorted({name for name in code if not os.path.realpath(name).startswith(others)})


def _depends_on_target(files: list[str]) -> bool:
    return any(_TESTS_TARGET.search(Path(file).read_bytes()) for file in files)


class _Attempt:
    def __init__(
        self, flags: Flags, toolkit: Toolkit, work: Path, target: str, separable: bool
    ) -> None:
        self.flags, self.toolkit, self.warnings = flags, toolkit, ""
        self.work = Path(tempfile.mkdtemp(dir=work))
        # The checker reads only the PTX, but only the assembler and its linker see some errors.
        code = [f"-arch=compute_{target}", f"-code=compute_{target},sm_{target}"]
        self.nvcc = [str(toolkit.nvcc), *code, *flags.common, *["-rdc=true"] * separable]

    def make(self, files: list[Path]) -> tuple[Path, set[str]]:
        folders = [self.work / str(number) for number in range(len(files))]
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            read = {name for names in pool.map(self._compile, files, folders) for name in names}
        # NVIDIA's wheels have no libcudart.so, which the linker looks for.
        (self.work / "libcudart.so").symlink_to(self.toolkit.libcudart)
        program, libraries = self.work / "program", self.toolkit.libcudart.parent
        linking = ["-cudart=shared", f"-L{self.work}", f"-L{libraries}", "-o", str(program)]
        linking += ["-Xlinker", f'-rpath="{libraries}"', "-Xlinker", "--trace"]
        objects = [*(str(folder / "unit.o") for folder in folders), *self.flags.objects]
        read |= {*self._run(*objects, *linking).splitlines(), *map(str, files)}
        return program, {n for n in read if os.path.isfile(n) and not n.startswith(str(self.work))}

    def _compile(self, file: Path, folder: Path) -> list[str]:
        folder.mkdir()
        rule, suffix = folder / "unit.rule", file.suffix.lower()
        language = self.flags.compiling or ("-x", "cu") * (suffix == ".cu")
        keeping = ["-MD", "-MF", str(rule), "--keep", "--keep-dir", str(folder)]
        try:
            self._run(*language, "-c", str(file), *keeping, "-o", str(folder / "unit.o"))
        except CompileError as error:
            ptx = "".join(os.fsdecode(kept.read_bytes()) for kept in folder.glob("*.ptx"))
            said = _ASSEMBLER.sub(lambda found: _on_its_line(found, ptx), str(error))
            raise CompileError(said) from None
        needs = os.fsdecode(rule.read_bytes()).partition(" : ")[2]
        return [name.replace("\\ ", " ") for name in re.findall(r"(?:\\ |[^\s\\])+", needs)]

    def _run(self, *words: str) -> str:
        # nvcc leaves its temporary files behind when it is interrupted.
        env = {**os.environ, "TMPDIR": str(self.work), "LC_ALL": "C.UTF-8"}
        ended = subprocess.run(
            [*self.nvcc, *words], capture_output=True, stdin=subprocess.DEVNULL, env=env
        )
        said = os.fsdecode(ended.stderr).strip()
        if ended.returncode:
            raise CompileError(said or f"nvcc fatal : it ended with status {ended.returncode}")
        self.warnings += f"{said}\n"
        return os.fsdecode(ended.stdout)


def _on_its_line(error: re.Match[str], ptx: str) -> str:
    """ptxas names a line of PTX or a kernel. Its `.loc` says where that is in the source."""
    if error["line"]:
        places = re.findall(r"\.loc\s.*", "\n".join(ptx.split("\n")[: int(error["line"])]))[-1:]
    else:
        kernel = re.search(r"function '(\w+)'", error["said"])
        body = ptx.partition(f".entry {kernel[1]}(")[2] if kernel else ""
        places = re.findall(r"\.loc\s.*", body)[:1]
    if not places:
        return error[0]
    number, line = places[0].split()[1:3]
    file = re.search(rf'\.file\s+{number}\s+"(.*?)"', ptx)
    if not file:
        return error[0]
    name = re.sub(rb"\\([0-7]{3})", lambda octal: bytes([int(octal[1], 8)]), os.fsencode(file[1]))
    return f"{os.fsdecode(name)}:{line}: error: {error['said']}"
