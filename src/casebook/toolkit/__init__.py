"""NVIDIA's compiler and headers, and the programs that it builds for the checker.

toolkit = require()  # or Missing, which says what to install
executable = build(["scan.cu"], ["-DN=4"])  # or CompileError, with nvcc's messages
"""

from casebook.toolkit.builds import build, staged
from casebook.toolkit.cache import cache_folder
from casebook.toolkit.compiling import CompileError
from casebook.toolkit.tools import Missing, Toolkit, find, missing, require

__all__ = [
    "CompileError",
    "Missing",
    "Toolkit",
    "build",
    "cache_folder",
    "find",
    "missing",
    "require",
    "staged",
]
