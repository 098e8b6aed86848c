"""Follows the programs that a program starts, by `subprocess`, `os.system` and the like.

Each child's environment names the check's folder, and has `startup/` on its PYTHONPATH. A Python
child can lose that, as under `python -I`. So whoever starts one first leaves a ticket in the
folder, which the child claims as it starts. A ticket that is left over was not followed.

Every Python child imports this module, so it uses the standard library alone.
"""

from __future__ import annotations  # the child's Python may be an older one

import contextlib
import functools
import inspect
import os
import shlex
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from casebook.checker.frontends.numba.hosting import commands
from casebook.checker.frontends.numba.hosting.patching import wrapped

CHECK, TICKET = "CASEBOOK_CHECK", "CASEBOOK_TICKET"

_STARTUP = str(Path(__file__).with_name("startup"))
_POPEN = inspect.signature(subprocess.Popen.__init__)
_GRACE = 1.0  # seconds for a child that was told to end, and was not waited for
_following: list[Children] = []  # a check may run inside another, and the innermost follows


class Children:
    def __init__(self, folder: str) -> None:
        self.folder = folder

    @contextlib.contextmanager
    def following(self) -> Iterator[None]:
        wrappers: list[tuple[Any, str, Callable[..., Any]]] = [
            (subprocess.Popen, "__init__", self._popen),
            (os, "system", self._system),
            (os, "execv", self._execv),
            *((os, name, self._spawn) for name in ("execve", "posix_spawn", "posix_spawnp")),
            (sys.modules.get("_posixsubprocess"), "fork_exec", self._fork_exec),
        ]
        with contextlib.ExitStack() as stack:
            for owner, name, wrapper in wrappers:
                if hasattr(owner, name):
                    stack.enter_context(wrapped(owner, name, functools.partial(self._if, wrapper)))
            # For a child that compiled code starts, which no wrapper sees.
            for name, value in self._invitation(os.environ, "").items():
                stack.callback(_put, name, os.environ.get(name))
                os.environ[name] = value
            _following.append(self)
            stack.callback(_following.pop)
            yield

    def claim_ticket(self) -> None:
        """In a child. It keeps the ticket locked, which shows that it is still running."""
        for ticket in Path(self.folder).glob(f"{os.environ.get(TICKET)}-*.ticket"):
            with contextlib.suppress(FileNotFoundError):  # another command of its line took it
                if _lock(ticket, for_life=True):
                    ticket.rename(ticket.with_suffix(".claimed"))
                    return

    def note(self, sentence: str) -> None:
        self._leave(f"{os.urandom(8).hex()}.note", sentence)

    def unseen(self) -> list[str]:
        """Once the program has ended: a sentence for each child that was not followed."""
        deadline = time.monotonic() + _GRACE
        while (said := [*self._running(), *self._lost()]) and time.monotonic() < deadline:
            time.sleep(0.05)
        return said + list(self._texts("*.note").values())

    def _lost(self) -> Iterator[str]:
        for command in self._texts("*.ticket").values():
            yield (
                f"the child process `{command}` could not be followed. The checker reaches it "
                "through PYTHONPATH, so it must keep that, and take none of -I, -E and -S"
            )

    def _running(self) -> Iterator[str]:
        for ticket, command in self._texts("*.claimed").items():
            if not _lock(ticket, for_life=False):
                yield f"the child process `{command}` was still running when the program ended"

    def _texts(self, pattern: str) -> dict[Path, str]:
        texts = {}
        for file in sorted(Path(self.folder).glob(pattern)):
            with contextlib.suppress(FileNotFoundError):  # it has just been claimed
                texts[file] = os.fsdecode(file.read_bytes())
        return texts

    def _leave(self, name: str, text: str) -> Path:
        file = Path(self.folder, name)
        with contextlib.suppress(FileNotFoundError):  # the check is over
            file.write_bytes(os.fsencode(text))
        return file

    def _invitation(self, environment: Mapping[str, str], ticket: str) -> dict[str, str]:
        theirs = environment.get("PYTHONPATH", "")
        ours = theirs.split(os.pathsep)[0] == _STARTUP
        path = theirs if ours else os.pathsep.join(filter(None, [_STARTUP, theirs]))
        return {CHECK: self.folder, TICKET: ticket, "PYTHONPATH": path}

    @contextlib.contextmanager
    def _starting(
        self, words: Sequence[Any], env: Any, cwd: Any = None
    ) -> Iterator[dict[str, str]]:
        """Gives the child's environment. If it does not start, nothing is expected of it."""
        given = os.environ if env is None else env
        environment = {os.fsdecode(name): os.fsdecode(value) for name, value in given.items()}
        number = f"{time.time_ns()}{os.urandom(4).hex()}"
        left: list[Path] = []
        texts, folder = list(map(os.fsdecode, words)), os.fsdecode(cwd or os.curdir)
        for start in (
            commands.starts(texts, folder, environment.get("PATH"), set()) if texts else ()
        ):
            command = " ".join(os.path.basename(word) or word for word in start.command.split())
            command = command if len(command) <= 80 else f"{command[:77]}..."
            if start.is_python:
                left.append(self._leave(f"{number}-{len(left)}.ticket", command))
            else:
                said = f"the child process `{command}` has compiled kernels, which are not checked"
                left.append(self._leave(f"{number}-{len(left)}.note", said))
        # The gpu backend empties it, since its children need the real numba.cuda.
        if environment.get(CHECK) != "":
            environment.update(self._invitation(environment, number))
        try:
            yield environment
        except Exception:
            for file in left:
                file.unlink(missing_ok=True)
            raise

    def _if(self, wrapper: Any, real: Any, /, *args: Any, **keywords: Any) -> Any:
        # subprocess may go on to call os.posix_spawn, for a child that has been seen to.
        again = sys._getframe(2).f_code.co_name == "_posix_spawn"
        if again or _following[-1:] != [self] or _is_our_tool():
            return real(*args, **keywords)
        return wrapper(real, *args, **keywords)

    def _popen(self, real: Any, /, *args: Any, **keywords: Any) -> None:
        call = _POPEN.bind(*args, **keywords)
        given = call.arguments
        command = given["args"]
        words = [command] if isinstance(command, (str, bytes, os.PathLike)) else list(command)
        given["args"] = command if words[:1] == [command] else words  # it may be an iterator
        if given.get("shell"):
            words = ["sh", "-c", *words[:1]]
        elif given.get("executable"):
            words = [given["executable"], *words[1:]]
        with self._starting(words, given.get("env"), given.get("cwd")) as given["env"]:
            real(*call.args, **call.kwargs)

    def _system(self, real: Any, command: Any) -> Any:
        with self._starting(["sh", "-c", command], None) as environment:
            if os.name != "posix":
                os.environ.update(environment)
                return real(command)
            ours = (name for name in (CHECK, TICKET, "PYTHONPATH") if name in environment)
            settings = " ".join(f"{name}={shlex.quote(environment[name])}" for name in ours)
            return real(f"export {settings}; {os.fsdecode(command)}")

    def _execv(self, real: Any, path: Any, argv: Any) -> Any:
        with self._starting([path, *argv[1:]], None) as environment:
            os.environ.update(environment)  # this process is about to be replaced
            return real(path, argv)

    def _spawn(self, real: Any, path: Any, argv: Any, env: Any, **keywords: Any) -> Any:
        program = argv[0] if isinstance(path, int) else path
        with self._starting([program, *argv[1:]], env) as environment:
            return real(path, argv, environment, **keywords)

    def _fork_exec(self, real: Any, *args: Any) -> Any:
        """For the workers of joblib, which outlive their work, and so are given no ticket."""
        if sys._getframe(3).f_globals.get("__name__") == "subprocess":
            return real(*args)
        given = args[5] and dict(os.fsdecode(pair).partition("=")[::2] for pair in args[5])
        environment = dict(os.environ if args[5] is None else given)
        environment.update(self._invitation(environment, ""))
        pairs = [os.fsencode(f"{name}={value}") for name, value in environment.items()]
        return real(*args[:5], pairs, *args[6:])


def _is_our_tool() -> bool:
    """From within a wrapper. The checker itself runs a compiler and the like, for C++."""
    frame = sys._getframe(3)
    while frame.f_back and frame.f_globals.get("__name__") == "subprocess":
        frame = frame.f_back
    ours = ("casebook.toolkit.", "casebook.checker.frontends.cudart.")
    return str(frame.f_globals.get("__name__")).startswith(ours)


def _put(name: str, value: str | None) -> None:
    os.environ.pop(name, None)
    os.environ.update({} if value is None else {name: value})


def _lock(file: Path, for_life: bool) -> bool:
    """False if another process has the lock."""
    if sys.platform == "win32":
        return True
    import fcntl

    with file.open() as stream:
        try:
            fcntl.flock(stream, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        if for_life:
            os.dup(stream.fileno())  # a lock lasts until every copy is closed
    return True
