"""A process for each submission, and within it one for each step that runs a student's code.

    for number, result in each([lambda: limited(step, limits)], at_once=2): ...

They are forked, which saves each a second of imports. This is no sandbox: a step has the rights of
whoever grades. It is only stopped in time, and cleared up after.
"""

import contextlib
import ctypes
import json
import mmap
import os
import pickle
import resource
import selectors
import signal
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")

_MOST_REPLY = 2**20  # bytes
_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36
_ENDINGS = {signal.SIGINT, signal.SIGTERM}


@dataclass(frozen=True)
class Limits:
    seconds: float
    megabytes: int  # beyond what the grader itself has. Only Linux enforces it.


class Stopped(Exception):
    """A step gave no result. The message is a sentence for the student."""


def each(
    jobs: Sequence[Callable[[], T]], at_once: int
) -> Generator[tuple[int, T | None], None, None]:
    """Each job's number and result, as it ends. The result is None if its process was killed."""
    waiting = list(enumerate(jobs))[::-1]
    with (
        tempfile.TemporaryDirectory(prefix="casebook-", ignore_cleanup_errors=True) as scratch,
        selectors.DefaultSelector() as running,
    ):
        try:
            while waiting or running.get_map():
                while waiting and len(running.get_map()) < at_once:
                    number, job = waiting.pop()
                    with _undisturbed():
                        pid, pipe = _start(job, scratch)
                        running.register(pipe, selectors.EVENT_READ, (number, pid))
                for key, _ in running.select():
                    with _undisturbed():
                        running.unregister(key.fd)
                        with open(key.fd, "rb") as stream:
                            reply = stream.read()
                        _, status = os.waitpid(key.data[1], 0)
                    yield key.data[0], None if status else pickle.loads(reply)
        finally:
            with _undisturbed():
                for key in running.get_map().values():
                    os.close(key.fd)
                    os.kill(key.data[1], signal.SIGTERM)
                    os.waitpid(key.data[1], 0)


def limited(step: Callable[[], Any], limits: Limits) -> Any:
    """What the step returns, which must be JSON's kinds of value. Only a job may call this."""
    # Memory has no descriptor for a program to write a verdict to, as a pipe or a file would.
    with (
        mmap.mmap(-1, _MOST_REPLY) as reply,
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
    ):
        pid = 0
        try:
            with _undisturbed():
                pid = _fork(lambda: _take_step(step, limits, folder, reply))
            status = _wait(pid, limits.seconds)
        finally:
            with _undisturbed():
                _end_descendants(pid)
        if status is None:
            raise Stopped(f"It was still running after {limits.seconds:g} seconds.")
        if os.WIFSIGNALED(status):
            raise Stopped(f"It crashed: {signal.strsignal(os.WTERMSIG(status))}.")
        try:
            return json.loads(reply.readline())
        except ValueError:
            raise Stopped("It ended before it had been graded.") from None


@contextlib.contextmanager
def _undisturbed() -> Iterator[None]:
    """Ctrl-C waits, so that no process is started and then forgotten."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, _ENDINGS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _fork(work: Callable[[], None]) -> int:
    sys.stdout.flush()
    sys.stderr.flush()
    if pid := os.fork():
        return pid
    leave, status = os._exit, 1
    try:
        os.setsid()
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _ENDINGS)
        work()
        status = 0
    except Exception:
        traceback.print_exc()
    finally:
        leave(status)
    raise AssertionError


def _start(job: Callable[[], object], scratch: str) -> tuple[int, int]:
    ours, theirs = os.pipe()

    def work() -> None:
        _prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)
        _prctl(_PR_SET_CHILD_SUBREAPER, 1)  # what a step leaves running becomes our child
        os.close(ours)
        tempfile.tempdir = os.environ["XDG_CACHE_HOME"] = scratch  # C++ is built in the cache
        result = job()
        with contextlib.suppress(BrokenPipeError), open(theirs, "wb") as stream:
            pickle.dump(result, stream)

    pid = _fork(work)
    os.close(theirs)
    return pid, ours


def _take_step(step: Callable[[], Any], limits: Limits, folder: str, reply: mmap.mmap) -> None:
    _prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    os.chdir(folder)
    tempfile.tempdir = os.environ["TMPDIR"] = folder
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in {0, 1, 2, *map(int, os.listdir("/dev/fd"))}:  # the job's pipe is among them
        os.dup2(nowhere, descriptor)
    sys.stdin = sys.stdout = sys.stderr = os.fdopen(nowhere, "w+", errors="replace")
    _lower(resource.RLIMIT_CORE, 0)
    if sys.platform == "linux":
        # Not RLIMIT_AS, since nvcc and the stand-in for libcudart reserve vast ranges.
        pages = int(Path("/proc/self/statm").read_text().split()[5])
        _lower(resource.RLIMIT_DATA, pages * mmap.PAGESIZE + limits.megabytes * 2**20)
    encode, pid = json.JSONEncoder().encode, os.getpid()  # before a program can replace them
    result = step()
    if os.getpid() == pid:
        reply.write(f"{encode(result)}\n".encode())


def _lower(which: int, most: int) -> None:
    _, hard = resource.getrlimit(which)
    most = most if hard == resource.RLIM_INFINITY else min(most, hard)
    resource.setrlimit(which, (most, most))


def _wait(pid: int, seconds: float) -> int | None:
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        ended, status = os.waitpid(pid, os.WNOHANG)
        if ended:
            return status
        time.sleep(0.005)
    return None


def _end_descendants(leader: int) -> None:
    """The step's group, and then on Linux whatever had left the group."""
    if leader:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(leader, signal.SIGKILL)
    while True:
        try:
            if os.waitpid(-1, os.WNOHANG)[0]:
                continue
        except ChildProcessError:
            return
        for child in _children():
            os.kill(child, signal.SIGKILL)
        time.sleep(0.002)


def _children() -> Iterator[int]:
    for file in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError, IndexError):
            if int(file.read_bytes().rpartition(b")")[2].split()[1]) == os.getpid():
                yield int(file.parent.name)


def _prctl(option: int, value: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(option, ctypes.c_ulong(value), 0, 0, 0)
