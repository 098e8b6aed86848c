"""Reads a shell's text well enough to say which programs it starts."""

import re

_QUOTED = r"""'[^']*'|"(?:\\.|[^"\\])*"|\\."""
_TOKEN = re.compile(
    rf"""(?P<skipped>\#.*|\\\n|(?:\d*[<>]+&?|&>+)[ \t]*(?:{_QUOTED}|[^\s;|&()])*)
    |(?P<end>[;|&()\n])
    |(?:{_QUOTED}|\$\([^()]*\)|`[^`]*`|[^\s;|&()<>])+""",
    re.VERBOSE,
)
_SUBSTITUTED = re.compile(r"\$\(([^()]*)\)|`([^`]*)`")
_ASSIGNMENT = re.compile(r"\w+=")
_KEYWORDS = ("if", "then", "elif", "else", "fi", "while", "until", "do", "done", "!", "{", "}")


def commands(text: str) -> list[list[str]]:
    """The words of each command, without its quotes, redirections and leading assignments."""
    found: list[list[str]] = [[]]
    for token in _TOKEN.finditer(text):
        if token["end"]:
            found.append([])
        elif not token["skipped"]:
            for inner in _SUBSTITUTED.finditer(token[0]) if token[0][0] != "'" else ():
                found[:0] = commands(inner[1] or inner[2] or "")
            if found[-1] or not (token[0] in _KEYWORDS or _ASSIGNMENT.match(token[0])):
                found[-1].append(re.sub(_QUOTED, _unquoted, token[0]))
    return list(filter(None, found))


def _unquoted(part: re.Match[str]) -> str:
    return part[0][1] if part[0][0] == "\\" else part[0][1:-1]
