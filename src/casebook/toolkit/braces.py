"""The blocks of C++ that a line stands in, by their braces alone."""

import re
from typing import NamedTuple

_NOT_CODE = re.compile(r"""//.*|/\*[\s\S]*?\*/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])'""")


class Block(NamedTuple):
    head: str  # since the statement or the brace before it
    body: str


def around(source: str, line: int) -> list[Block]:
    """They have no comments and no strings."""
    code = _NOT_CODE.sub(lambda found: " " + "\n" * found[0].count("\n"), source)
    blocks, last, at = [], 0, 1
    opened: list[tuple[str, int, int]] = []
    for mark in re.finditer(r"[{};]", code):
        at += code.count("\n", last, mark.start())
        if mark[0] == "{":
            opened.append((code[last : mark.start()], mark.end(), at))
        elif mark[0] == "}" and opened:
            head, start, first = opened.pop()
            if first <= line <= at:
                blocks.append(Block(head, code[start : mark.start()]))
        last = mark.end()
    return blocks
