"""Who is given the stand-in for a package that may not be installed, and in place of what."""

import re
import sys
from importlib.machinery import PathFinder
from types import FrameType, ModuleType

from casebook.checker.frontends.python import ambient

_IMPORT_HELPERS = ("importlib", "_frozen_importlib", "casebook.checker", "_pytest", "pkgutil")


def is_wanted(package: str) -> bool:
    """A library that only looks for it gets the answer that it would get with no check."""
    return package in sys.modules or _program_asks() or PathFinder.find_spec(package) is not None


def taken_out(*packages: str) -> dict[str, ModuleType]:
    """Removes these packages and their modules from `sys.modules`, and returns them."""
    listed = "\0".join(["", *sys.modules, ""])  # every check searches these thousands of names
    names = re.findall(rf"\0((?:{'|'.join(map(re.escape, packages))})(?:\.[^\0]*)?)(?=\0)", listed)
    return {name: sys.modules.pop(name) for name in names}


def _program_asks() -> bool:
    frame: FrameType = sys._getframe()
    while frame.f_back and str(frame.f_globals.get("__name__")).startswith(_IMPORT_HELPERS):
        frame = frame.f_back
    is_main = frame.f_globals.get("__name__") in ("__main__", "__mp_main__")
    return is_main or ambient.is_the_programs(frame.f_code.co_filename)
