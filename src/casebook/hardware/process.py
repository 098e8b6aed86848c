"""Child processes with a time limit, about as many of them at once as there are cores."""

import contextlib
import os
import re
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")

CORES = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1

_POLL_SECONDS = 0.02
_AT_ONCE = CORES + 1  # a notebook is idle for a while as its kernel starts and stops
_places = threading.Semaphore(_AT_ONCE)
_interrupted = threading.Event()  # Ctrl-C reaches only the main thread; this tells the others


@dataclass(frozen=True)
class Exit:
    status: int | None  # None if it ran out of time; negative for a signal
    stdout: str
    stderr: str


def run(
    command: Sequence[str | Path],
    timeout: float,
    *,
    env: Mapping[str, str] | None = None,
    echo: bool = False,
    cwd: Path | None = None,
) -> Exit:
    """Run `command`, then kill whatever it started. `echo` shows its output as it comes."""
    with _places, tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as files:
        # Files, because a pipe blocks when it is full or when a grandchild holds it open.
        paths = [Path(folder, name) for name in ("stdout", "stderr")]
        stdout, stderr = (files.enter_context(path.open("wb")) for path in paths)
        readers = [files.enter_context(p.open(encoding="utf-8", errors="replace")) for p in paths]
        texts = ["", ""]

        def collect() -> None:
            for number, stream in enumerate((sys.stdout, sys.stderr)):
                text = readers[number].read()
                texts[number] += text
                if echo and text:
                    print(text, end="", file=stream, flush=True)

        child = subprocess.Popen(
            command,
            env=env,
            cwd=cwd,
            stdin=None if echo else subprocess.DEVNULL,
            stdout=stdout,
            stderr=stderr,
            start_new_session=True,
        )
        deadline = time.monotonic() + timeout
        try:
            while (status := child.poll()) is None and time.monotonic() < deadline:
                if _interrupted.wait(_POLL_SECONDS):
                    raise KeyboardInterrupt
                collect()
        finally:
            _kill_group(child)
        collect()
        return Exit(status, *texts)


def in_parallel(tasks: Sequence[Callable[[], T]], at_once: int | None = None) -> list[T]:
    """The results of tasks that wait on `run`, in order. Ctrl-C ends all of their children."""
    pool = ThreadPoolExecutor(at_once or _AT_ONCE)
    try:
        return list(pool.map(lambda task: task(), tasks))
    except KeyboardInterrupt:
        _interrupted.set()
        raise
    finally:
        pool.shutdown(cancel_futures=True)
        if threading.current_thread() is threading.main_thread():
            _interrupted.clear()


def without_colour(text: str) -> str:
    return re.sub(r"\x1b\[[0-9;]*m", "", text)


def _kill_group(child: subprocess.Popen[bytes]) -> None:
    if sys.platform == "win32":
        child.kill()
    else:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGKILL)
    child.wait()
