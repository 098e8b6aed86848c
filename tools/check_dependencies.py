"""Runs deptry on the package and on the notebooks' Python. Run it in the project's root.

deptry skips a whole notebook if one of its cells is C++, so it is given copies without those cells.
It also passes a file that it could not parse, which here is a failure.

python tools/check_dependencies.py
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import nbformat

from casebook.book.cpp_cells import is_cpp

FOLDERS = ("chapters", "notebooks")


def holds_cpp(source: str) -> bool:
    magic, _, program = source.partition("\n")
    return magic.startswith("%%casebook") and is_cpp(program)


def copy_without_cpp(file: Path, target: Path) -> None:
    notebook = nbformat.read(file, as_version=4)
    notebook.cells = [cell for cell in notebook.cells if not holds_cpp(cell.source)]
    target.parent.mkdir(exist_ok=True)
    nbformat.write(notebook, target)


def main() -> int:
    with tempfile.TemporaryDirectory() as copies:
        for folder in FOLDERS:
            for file in Path(folder).glob("*.ipynb"):
                copy_without_cpp(file, copies / file)
        command = [sys.executable, "-m", "deptry", "--no-ansi", "src", copies]
        ended = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    print(ended.stdout.replace(f"{copies}/", ""), end="")
    if "Skipping processing of" in ended.stdout:
        print("Failed: deptry could not read every file.")
        return 1
    return ended.returncode


if __name__ == "__main__":
    sys.exit(main())
