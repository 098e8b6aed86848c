"""Which of the `%%casebook` cells that a reader has run is graded."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from casebook.lab import cpp, grading
from casebook.lab.description import Fix
from casebook.lab.verdict import Verdict


def grade(fix: Fix, cells: Sequence[str], judge: Callable[[str], Verdict]) -> Verdict:
    """The last that is an attempt, in either language. Others are scratch."""
    if not cells:
        return Verdict(None, "Run the %%casebook cell first.")
    attempts = [cell for cell in cells if is_attempt(fix, cell)]
    attempt = (attempts or cells)[-1]
    in_cpp = cpp.is_cpp(attempt)
    main = "solve" if in_cpp else f"main({', '.join(grading.parameters(fix))})"
    verdict = judge(attempt)
    if not attempts and not verdict.passed and not in_cpp:
        return Verdict(False, f"No %%casebook cell that you have run defines {main}.")
    if attempt == cells[-1]:
        return verdict
    note = f"Your last cell does not define {main}, so this is for the last one that does."
    return replace(verdict, message=f"{verdict.message} {note}")


def is_attempt(fix: Fix, cell: str) -> bool:
    """This only picks the cell. It goes by the text, since an attempt may have a syntax error."""
    in_python = re.search(rf"(?m)^def main\s*\([^)]*\b{fix.data}\b", cell)
    return bool(in_python) or cpp.is_attempt(fix, cell)
