"""Cut a file down to lines on which a command still fails: shrink.py FILE COMMAND..."""

import subprocess
import sys
from pathlib import Path


def fails(lines: list[str]) -> bool:
    Path("small.txt").write_text("".join(lines))
    done = subprocess.run([*sys.argv[2:], "small.txt"], capture_output=True, text=True)
    return "illegal memory access" in done.stderr  # this failure, and not just any


lines = Path(sys.argv[1]).read_text().splitlines(keepends=True)
while len(lines) > 1:
    halves = lines[: len(lines) // 2], lines[len(lines) // 2 :]
    if not (failing := next((half for half in halves if fails(half)), None)):
        break
    lines = failing
    print(len(lines), "left")
Path("small.txt").write_text("".join(lines))
