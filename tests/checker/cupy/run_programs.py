"""What each of programs/ prints. `programs.out` is its output on a GPU."""

import runpy
from pathlib import Path

for file in sorted(Path(__file__).parent.glob("programs/*.py")):
    print(file.name, end=": ")
    runpy.run_path(str(file), run_name="__main__")
