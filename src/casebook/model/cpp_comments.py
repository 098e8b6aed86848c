"""The comments of a C++ text, each with the lines of the statements that it stands by."""

import re
from collections.abc import Iterator

Comment = tuple[str, int, range]  # its text, its line, and those lines

_TOKEN = re.compile(
    r"""(?P<comment> //[^\n]* | /\*.*?\*/ )
    | (?P<layout> \s+ )
    | (?:u8|[uUL])?R"(?P<fence>[^\s(]*)\(.*?\)(?P=fence)"
    | "(?:\\.|[^"\\\n])*" | '(?:\\.|[^'\\\n])*' | \d[\w.']* | \w+ | \\\n | .""",
    re.VERBOSE | re.DOTALL,
)


def read(source: str, line: int = 1) -> Iterator[Comment]:
    """A statement ends at a semicolon outside its parentheses, or at a brace."""
    comments: list[tuple[str, int]] = []
    covered: dict[int, range] = {}  # by line
    first, depths, in_directive = 0, [0], False  # a lambda's body has a depth of its own
    for match in _TOKEN.finditer(source.lstrip("\ufeff")):
        token, ends = match[0], False
        if match["comment"]:
            comments.append((token, line))
        elif match["layout"]:
            ends = in_directive and "\n" in token
            in_directive &= not ends
        else:
            in_directive |= token == "#"
            first = first or line
            if not in_directive:
                depths[-1] += (token == "(") - (token == ")")
                ends = token in ("{", "}") or (token == ";" and depths[-1] <= 0)
                depths = [*depths, 0] if token == "{" else depths
                depths = depths[:-1] or [0] if token == "}" else depths
        if ends and first:
            for number in range(first, line + 1):
                covered[number] = range(covered.get(number, range(first, 0)).start, line + 1)
            first = 0
        line += token.count("\n")
    return ((text, at, covered.get(at, range(0))) for text, at in comments)
