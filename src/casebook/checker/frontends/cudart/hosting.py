"""Runs a dynamically linked program against the stand-in, and gives the Run."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

from casebook.checker.frontends.cudart.building import Standin, standin
from casebook.checker.frontends.cudart.naming import source_of
from casebook.checker.frontends.cudart.server import Server, Silence
from casebook.checker.frontends.ptx.language import CPP
from casebook.checker.runtime.session import Options, Session
from casebook.checker.stops import Site, Stop
from casebook.model.run import Run
from casebook.toolkit import Toolkit

TIMEOUT = 120.0


def run_executable(
    name: str,
    command: Sequence[str],
    options: Options,
    toolkit: Toolkit,
    *,
    timeout: float | None = TIMEOUT,
    locate: Callable[[str, int], Site] | None = None,
    env: Mapping[str, str] | None = None,
    output: IO[bytes] | None = None,
) -> Run:
    """Whatever the program does wrong is in the Run, and is not raised.

    `timeout` is how many seconds the host's code may go on without calling CUDA. `locate` may
    rename the file of every line, of host and device code alike. `env` is added to our
    environment, and `output` takes the place of our standard output and error.
    """
    session, library = Session(options, CPP), standin(toolkit)
    with _meeting_place(library) as folder, session.cleanup:
        server = Server(session, library, f"{folder}/socket", locate, timeout)
        with contextlib.closing(server):
            variables = _environment({**os.environ, **(env or {})}, folder, library)
            try:
                with _started(command, variables, output, server) as child:
                    ending = _served(server, child)
            except KeyboardInterrupt:
                ending = {"ending": "interrupted", "error": "KeyboardInterrupt"}
        files, session.files = sorted(session.files), set()
        run = session.as_run(name, **ending)
    session.let_go()
    return replace(run, sources={file: text for file in files if (text := source_of(file))})


@contextlib.contextmanager
def _meeting_place(library: Standin) -> Iterator[str]:
    """A private folder, by a path that is short enough for a socket and plain enough for ld.so."""
    with tempfile.TemporaryDirectory(prefix="casebook") as folder:
        for name in (library.toolkit.libcudart.name, "libcuda.so.1", "libcuda.so"):
            os.symlink(library.library, os.path.join(folder, name))
        opened = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
        try:
            yield f"/proc/{os.getpid()}/fd/{opened}"
        finally:
            os.close(opened)


def _environment(given: Mapping[str, str], folder: str, library: Standin) -> dict[str, str]:
    variables = {**given, "CASEBOOK_SOCKET": f"{folder}/socket"}
    ours = {"LD_PRELOAD": f"{folder}/{library.toolkit.libcudart.name}", "LD_LIBRARY_PATH": folder}
    for name, first in ours.items():
        variables[name] = ":".join(filter(None, [first, given.get(name)]))
    return variables


@contextlib.contextmanager
def _started(
    command: Sequence[str], env: Mapping[str, str], output: IO[bytes] | None, server: Server
) -> Iterator["subprocess.Popen[bytes]"]:
    """However the block ends, the program and all that it started are gone by then."""
    if not shutil.which(command[0]):
        raise FileNotFoundError(f"there is no program {command[0]} that can be run")
    at_terminal = os.isatty(0)  # which only the foreground group of processes may read
    child = subprocess.Popen(
        command,
        env=env,
        stdout=output or server.outlet(sys.stdout),
        stderr=output or server.outlet(sys.stderr),
        process_group=None if at_terminal else 0,
    )
    try:
        yield child
    finally:
        left = [*_descendants(child.pid), child.pid] if child.poll() is None else []
        for pid in [*left, *server.pids(), *[-child.pid] * (not at_terminal)]:
            with contextlib.suppress(OSError):
                os.kill(pid, signal.SIGKILL)
        child.wait()


def _descendants(pid: int) -> Iterator[int]:
    for listing in Path(f"/proc/{pid}/task").glob("*/children"):
        with contextlib.suppress(OSError):
            for child in map(int, listing.read_text().split()):
                yield from _descendants(child)
                yield child


def _served(server: Server, child: "subprocess.Popen[bytes]") -> dict[str, Any]:
    """Returns how the program ended."""
    try:
        status = server.serve(child)
    except Stop as stop:
        server.session.stopping(stop)
        return {}
    except Silence as silence:
        return {"ending": "limit", "error": str(silence)}
    death, failure = server.runtime.death, server.runtime.device.failure
    if failure:
        return {"ending": "crashed", "error": failure}
    if status == -signal.SIGINT:
        raise KeyboardInterrupt
    if status < 0:
        said = f"the program was ended by {signal.Signals(-status).name}"
        if death and death[0].pid == child.pid and death[1].line:
            said = f"{death[1].file}:{death[1].line}: {said}"
        return {"ending": "crashed", "error": f"{said} ({signal.strsignal(-status)})"}
    return {"ending": "exception", "error": f"the program exited with {status}"} if status else {}
