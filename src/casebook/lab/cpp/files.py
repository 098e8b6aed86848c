"""A lab as a plain .cu file, and which lab a text answers. None of this judges an answer."""

import re
import textwrap

from casebook.book.cpp_cells import is_cpp
from casebook.lab.cpp.signature import FUNCTION, of
from casebook.lab.description import Fix

_WIDTH = 100


def lab_named_in(source: str) -> str | None:
    found = re.search(r"(?mi)^\ufeff?[ \t]*//[ \t]*Lab:[ \t]*(\S+)", source)
    return found and found[1]


def is_attempt(fix: Fix, source: str) -> bool:
    """It goes by the text, since an attempt may not compile."""
    return bool(fix.cpp and is_cpp(source) and re.search(rf"\b{FUNCTION}\s*\(", source))


def requirements(fix: Fix) -> list[str]:
    """In Markdown. `fix` is in C++."""
    names = ", ".join(one.name for one in of(fix.starter).parameters)
    return [
        f"`{FUNCTION}({names})` must keep its name and its parameters.",
        fix.by_kernels,
        *(demand.sentence for demand in fix.demands),
    ]


def starter_file(name: str, fix: Fix) -> str:
    """The text of NAME.cu: the task in a comment, and then the starter."""
    fix = fix.in_cpp()
    paragraphs = [
        f"// Lab: {name}",
        _comment(fix.task),
        _comment(
            f"The grader calls {FUNCTION} with many inputs, in several orders of the threads, and "
            "never calls main. Every result must be right, the checker must find no fault, and:"
        ),
        "\n".join(_comment(sentence, "- ") for sentence in requirements(fix)),
        f"// To grade it, with no GPU:  casebook grade {name}.cu\n"
        f"// To run it, with no GPU:    casebook check {name}.cu\n"
        f"// To run it on a GPU:        nvcc -arch=native -run {name}.cu",
    ]
    return "\n//\n".join(paragraphs) + "\n\n" + fix.starter


def _comment(markdown: str, bullet: str = "") -> str:
    plain = re.sub(r"`([^`]*)`|\*(\w[\w -]*)\*", lambda found: found[1] or found[2], markdown)
    indents = f"// {bullet}", f"// {' ' * len(bullet)}"
    return textwrap.fill(plain, _WIDTH, initial_indent=indents[0], subsequent_indent=indents[1])
