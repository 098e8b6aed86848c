"""Python runs this as it starts, in a checked program's child, whose PYTHONPATH names this folder.

The child may be another environment's Python, so casebook is loaded by its place and not found.
"""

import importlib.machinery
import importlib.util
import os
import sys

_HERE = os.path.dirname(os.path.abspath(__file__))
_CASEBOOK = os.path.normpath(os.path.join(_HERE, *[os.pardir] * 5, "__init__.py"))

sys.path[:] = [folder for folder in sys.path if os.path.abspath(folder) != _HERE]

if os.path.isdir(os.environ.get("CASEBOOK_CHECK", "")):  # or else the check is over
    _spec = importlib.util.spec_from_file_location("casebook", _CASEBOOK)
    assert _spec and _spec.loader
    sys.modules["casebook"] = importlib.util.module_from_spec(_spec)
    _spec.loader.exec_module(sys.modules["casebook"])
    importlib.import_module("casebook.checker.frontends.numba.hosting.arrival").arrive()

if importlib.machinery.PathFinder.find_spec("sitecustomize"):  # the one that this file hides
    del sys.modules["sitecustomize"]
    importlib.import_module("sitecustomize")
