"""The environment variables that a notebook runs with.

It gets only those that Python, the compilers and CUDA act on. The cache compares each of them, so
no page depends on a variable that it does not know, and a new terminal is no change.
"""

import os
import re

_PASSED = re.compile(
    r"PATH|HOME|USER|LOGNAME|TZ|LANG|LC_\w+|TMPDIR|TEMP|TMP|XDG_CACHE_HOME|SOURCE_DATE_EPOCH"
    r"|(?:CASEBOOK|PYTHON|CUDA|NVCC|NV_|NVIDIA|CUPY|NUMBA|NUMPY|NPY|OMP|OPENBLAS|MKL|LD_)\w*"
    r"|CC|CXX|CPATH|\w+_INCLUDE_PATH|LIBRARY_PATH|COMPILER_PATH|GCC_\w+|NIX_\w+|CONDA_PREFIX"
    r"|DYLD_\w+"
    r"|SYSTEMROOT|SYSTEMDRIVE|WINDIR|COMSPEC|PATHEXT|USERNAME|USERPROFILE|(?:LOCAL)?APPDATA"
)


def for_notebooks() -> dict[str, str]:
    passed = {name: value for name, value in os.environ.items() if _PASSED.fullmatch(name)}
    if path := passed.get("PYTHONPATH"):  # a notebook runs in a folder of its own
        passed["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, path.split(os.pathsep)))
    # There is a notebook on every core already, and OpenMP's threads spin while they wait.
    return {"OMP_NUM_THREADS": "1", **passed}
