"""`python server.py DESCRIPTOR` serves the clients of a socket until its standard input ends."""

import contextlib
import gc
import importlib
import marshal
import os
import runpy
import select
import signal
import socket
import sys
import tempfile
import threading
import traceback
from collections.abc import Callable

# What nearly every notebook imports. No case is here: the build's cache takes what the server has
# read to be an input of every page.
_IMPORTED = (
    "papermill",
    "ipykernel.kernelapp",
    "ipykernel.debugger",
    "IPython.core.completerlib",
    "IPython.core.debugger",
    "casebook.book.bench",
    "casebook.book.cpp_checks",
    "casebook.book.draw.cards",
    "casebook.book.draw.evidence",
    "casebook.book.draw.explorer",
    "casebook.book.draw.results",
    "casebook.lab",
    "numba",
    "numpy.ma",
)


def main(descriptor: str, *bare: str) -> None:
    for name in () if bare else _IMPORTED:
        with contextlib.suppress(Exception):  # a notebook that imports it will show why
            importlib.import_module(name)
    if threading.active_count() > 1 and not bare:  # a fork would wait for ever on a thread it lacks
        os.execv(sys.executable, [*sys.orig_argv, "bare"])
    gc.freeze()  # or each fork's collections would scan all of this, and so copy it
    gc.set_threshold(50_000)  # a trace is many small objects, of which few are garbage
    listener = socket.socket(fileno=int(descriptor))
    while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
        with listener.accept()[0] as client:
            _fork(lambda: _supervise(client), closing=listener)
    with contextlib.suppress(ChildProcessError):
        while True:
            os.wait()


def _fork(work: Callable[[], object], closing: socket.socket) -> int:
    if pid := os.fork():
        return pid
    status = 1
    try:
        closing.close()
        work()
        status = 0
    except SystemExit as ending:
        status = 1 if ending.code else 0
    except BaseException:
        traceback.print_exc()
    finally:
        with contextlib.suppress(Exception):
            sys.stdout.flush()
            sys.stderr.flush()
        os._exit(status)


def _supervise(client: socket.socket) -> None:
    streams = socket.recv_fds(client, 1, 3)[1]
    with client.makefile("rb") as message:
        words, folder, environment = marshal.load(message)
    worker = _fork(lambda: _work(streams, words, folder, environment), closing=client)

    def end_with_the_client() -> None:
        select.select([client, sys.stdin], [], [])
        for kill in (os.kill, os.killpg):  # it may not have a group yet
            with contextlib.suppress(ProcessLookupError):
                kill(worker, signal.SIGKILL)

    watcher = threading.Thread(target=end_with_the_client)
    watcher.start()
    # It is reaped last, so that no other process can have its number when it is killed.
    ended = os.waitid(os.P_PID, worker, os.WEXITED | os.WNOWAIT)
    assert ended
    with contextlib.suppress(OSError):
        client.send(bytes([ended.si_status + 128 * (ended.si_code != os.CLD_EXITED)]))
    watcher.join()
    os.waitpid(worker, 0)


def _work(streams: list[int], words: list[str], folder: str, environment: dict[str, str]) -> None:
    os.setsid()
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    tempfile.tempdir = None
    sys.argv = list(words)
    runpy.run_module(words[0], run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
