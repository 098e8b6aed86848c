"""Python runs this as it starts in a build, and then logs each file that it reads or lists.

CASEBOOK_READS names the log, whose folder also holds the run's temporary files. `../reads.py`
reads it. An entry is a kind, a path and the path's stamp.
"""

import importlib.machinery
import importlib.util
import os
import sys

_NAME = "CASEBOOK_READS"
_HERE = os.path.dirname(os.path.abspath(__file__))
_PACKAGE = os.path.normpath(os.path.join(_HERE, *[os.pardir] * 3))
# These start compilers and what they built. The toolkit itself reads each source and header.
_COMPILING = tuple(
    os.path.join(_PACKAGE, *folder.split("/"), "")
    for folder in ("toolkit", "checker/frontends/cudart", "checker/frontends/cupy/raw")
)
_NO_FILES = ("/proc/", "/sys/", "/dev/")
_READS = ("open", "os.listdir", "os.scandir", "import", "ctypes.dlopen")
_STARTS = ("subprocess.Popen", "os.system", "os.exec", "os.spawn", "os.posix_spawn")
_EVENTS = frozenset((*_READS, *_STARTS))

_log = os.environ.get(_NAME, "")
_seen: set[str] = set()


def _hook(event: str, arguments: tuple) -> None:
    if event not in _EVENTS:
        return
    global _log
    _log = os.environ.get(_NAME, _log)  # a fork of the server has a log of its own
    if event == "open":
        if not arguments[2] & os.O_WRONLY:
            _read(arguments[0])
    elif event == "import":
        if arguments[1]:  # only a compiled module has its file here
            _read(arguments[1])
    elif event == "ctypes.dlopen":
        if arguments[0] and os.path.isabs(arguments[0]):
            _read(arguments[0])
    elif event in _READS:
        _read(arguments[0] or os.curdir)
    elif not _is_followed(event, arguments):
        _write("unfollowed", repr(arguments[0]), "-")


def _read(named: str | bytes | int) -> None:
    if isinstance(named, int):
        return
    try:
        path = os.path.abspath(os.fsdecode(named))
        if path.endswith(".pyc"):
            path = importlib.util.source_from_cache(path)
    except (OSError, ValueError):  # no working folder, or no source
        path = os.fsdecode(named)
    if path in _seen or "\0" in path or path.endswith("__pycache__"):
        return
    _seen.add(path)
    if os.path.join(path, "").startswith((os.path.join(os.path.dirname(_log), ""), *_NO_FILES)):
        return
    try:
        status = os.stat(path)
        stamp = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
    except OSError:
        stamp = "absent"
    _write("read", path, stamp)


def _is_followed(event: str, arguments: tuple) -> bool:
    """Whether what this child reads is logged too."""
    caller = sys._getframe(2)
    while caller.f_back and caller.f_globals.get("__name__") == "subprocess":
        caller = caller.f_back
    if caller.f_code.co_filename.startswith(_COMPILING):
        return True
    if caller.f_globals.get("__name__") == "platform":  # it asks `uname` about the machine
        return True
    if event not in ("subprocess.Popen", "os.posix_spawn") or arguments[0] != sys.executable:
        return False
    variables = os.environ if arguments[-1] is None else arguments[-1]
    options = ""
    for word in map(os.fsdecode, arguments[1][1:]):
        if word in ("-c", "-m") or not word.startswith("-"):
            break
        options += word
    is_deaf = not set(options).isdisjoint("EISWX")  # after -W or -X, we cannot tell
    paths = variables.get("PYTHONPATH", "").split(os.pathsep)
    return variables.get(_NAME) == _log and _HERE in paths and not is_deaf


def _write(*fields: str) -> None:
    # Opened each time, since a program may close or replace any descriptor.
    with open(_log, "ab", buffering=0) as log:
        entry = os.fsencode("\0".join(fields) + "\0\0")
        if log.write(entry) != len(entry):
            raise OSError(f"there is no room for {_log}")


sys.path[:] = [folder for folder in sys.path if os.path.abspath(folder) != _HERE]

if _log:
    sys.addaudithook(_hook)

if importlib.machinery.PathFinder.find_spec("sitecustomize"):  # the one that this file hides
    del sys.modules["sitecustomize"]
    importlib.import_module("sitecustomize")
