"""A notebook's cells as plain Python, line for line. Its shell commands are never run."""

import ast
import json
import os
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from casebook.checker.frontends.numba.hosting import shell
from casebook.model.run import cell_name

_LINE = re.compile(r"""(\s*)([\w.,()\[\]'" ]+=\s*)?(!+|%)(.*)""")
_HELP = re.compile(r"(\s*)(\?+[\w.*]+|[\w.*]+\?+)\s*")
# IPython takes a cell of one line, such as `pip install numba`, for a magic without its %.
_BARE = re.compile(r"(pip|conda|mamba|uv|ls|cat|cd|cp|mv|rm|mkdir|run|env|time|timeit) [^=(\n].*")
_TIMERS = ("time", "timeit", "prun")
_TIMERS_OPTIONS = re.compile(r"^(\s*(-[nrpls]\s*\w+|-[oqtc]+)(?=\s|$))*\s*")
_STARTS_OTHERS = re.compile(r"awk .*(system|getline|print.*\|)|sed .*[\s;/\d]g?e(\s|;|$)")
_QUOTES = " '\""
_PROSE = ("html", "HTML", "markdown", "latex", "svg", "javascript", "js")
# What can launch no kernel. Anything else that is skipped leaves the notebook unchecked.
_HARMLESS = re.compile(
    r"\s*(sudo |python3? -m |uv )?(pip3?|conda|mamba|apt|apt-get|git|wget|curl|unzip|tar|ls|lscpu"
    r"|cat|head|tail|grep|find|which|echo|pwd|mkdir|rm|cp|mv|date|uname|free|df|nvidia-smi|numba"
    r"|cd|chmod|export|nproc|du|wc|gdown|sed|awk|cut|tr|sort|uniq|tee|column|egrep|printf|true"
    r"|whoami|hostname|printenv|lsb_release|lspci|ln|touch|tree"
    r"|matplotlib|load_ext|reload_ext|autoreload|config|precision|xmode|who|whos|\S+ "
    r"(--version|-V))(\s.*)?"
)


class Cell(NamedTuple):
    name: str
    source: str
    may_raise: bool
    skipped: list[str]  # a sentence for each thing left out that might have launched a kernel


def cells(file: str) -> list[Cell]:
    """The code cells, numbered among all cells from 1."""
    try:
        notebook = json.loads(Path(file).read_bytes())
        language = notebook.get("metadata", {}).get("kernelspec", {}).get("language", "python")
        field = "input" if "worksheets" in notebook else "source"  # in format 3, and in 4
        sheets = notebook.get("worksheets", [notebook])
        found = [
            (number, "".join(cell[field]), cell.get("metadata", {}).get("tags", ()))
            for number, cell in enumerate((c for sheet in sheets for c in sheet["cells"]), 1)
            if cell["cell_type"] == "code"
        ]
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise ValueError(f"{file} is not a notebook of format 3 or 4 ({error!r})") from error
    if not str(language).lower().startswith("python"):
        raise ValueError(f"{file} is a notebook in {language}, and only Python is checked")
    return [
        translated(cell_name(file, number), text, "raises-exception" in tags)
        for number, text, tags in found
    ]


def translated(name: str, text: str, may_raise: bool = False) -> Cell:
    lines = textwrap.dedent(re.sub(r"\r\n?", "\n", text)).split("\n")
    skipped: list[tuple[int, str]] = []
    top = next((at for at, line in enumerate(lines) if line.strip()), 0)
    if lines[top].startswith("%%"):
        skipped += _cell_magic(lines, top)
    elif _BARE.fullmatch(text.strip()) and _first_error(lines) is not None:
        lines[top] = f"%{lines[top]}"
    # Python says where each magic is, so a % within a string or an expression is left alone.
    while (at := _first_error(lines)) is not None and (
        asks := _HELP.fullmatch(lines[at]) or _LINE.fullmatch(lines[at])
    ):
        if asks.re is _HELP:
            lines[at] = f"{asks[1]}pass"
        else:
            skipped += _line_magic(lines, at, *asks.groups(""))
    said = [
        f"{name}:{at + 1}: `{what}` was not run, and may launch kernels" for at, what in skipped
    ]
    return Cell(name, "\n".join(lines), may_raise, said)


def _first_error(lines: list[str]) -> int | None:
    try:
        ast.parse("\n".join(lines))
    except SyntaxError as error:
        return min(error.lineno or 1, len(lines)) - 1
    return None


def _cell_magic(lines: list[str], top: int) -> Iterator[tuple[int, str]]:
    magic, _, rest = lines[top][2:].strip().partition(" ")
    body = lines[top + 1 :]
    if magic in (*_TIMERS, "capture", "casebook"):
        lines[top] = without_options(rest) if magic in _TIMERS else ""
        return
    lines[:] = []
    if magic in ("writefile", "file"):  # a later cell may import it
        mode, file = ("a", rest[3:]) if rest.startswith("-a ") else ("w", rest)
        file, text = file.strip(_QUOTES), "\n".join(body).removesuffix("\n") + "\n"
        lines.append(f"with open({file!r}, {mode!r}, encoding='utf-8') as _: _.write({text!r})")
    elif magic not in _PROSE and not (magic in ("bash", "sh") and _is_harmless("\n".join(body))):
        yield top, f"%%{magic}"


def _line_magic(
    lines: list[str], at: int, indent: str, target: str, mark: str, command: str
) -> Iterator[tuple[int, str]]:
    for following in range(at + 1, len(lines)):
        if not command.endswith("\\"):
            break
        command, lines[following] = command[:-1] + lines[following], ""
    magic, _, rest = command.strip().partition(" ") if mark == "%" else ("", "", "")
    if magic in _TIMERS and target:  # its result is kept, and it may be given a statement
        python = f"get_ipython().run_line_magic({magic!r}, {rest!r})"
    elif magic in _TIMERS:
        python = without_options(rest) or "None"
    elif magic == "cd":
        python = f"__import__('os').chdir({os.path.expanduser(rest.strip(_QUOTES) or '~')!r})"
    elif magic in ("env", "set_env"):
        setting = re.fullmatch(r"\s*(\w+)[= ]\s*(.*)", rest)
        python = f"__import__('os').environ.update([{setting.groups()!r}])" if setting else "None"
    else:
        python = "[]"
        if not _is_harmless(command):
            yield at, mark + command.strip()
    lines[at] = indent + target + python


def without_options(timed: str) -> str:
    return _TIMERS_OPTIONS.sub("", timed)


def _is_harmless(text: str) -> bool:
    commands = (" ".join(words).replace("\n", ";") for words in shell.commands(text))
    parts = [part for command in commands for part in re.split(r"\s-exec(?:dir)?\s", command)]
    return all(_HARMLESS.fullmatch(part) and not _STARTS_OTHERS.match(part) for part in parts)
