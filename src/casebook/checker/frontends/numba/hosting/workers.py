"""Checks the launches in a program's worker processes, however they were started.

A worker may be killed at any moment, so it appends what is new to a file, before and after each
launch. A forked worker has the checker already. One that multiprocessing spawns gets it by
unpickling its first message, and any other Python child as `children` describes.
"""

import atexit
import contextlib
import functools
import multiprocessing.process
import multiprocessing.spawn
import os
import pickle
import sys
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from casebook.checker.frontends.cupy import standin as cupy
from casebook.checker.frontends.numba.api.environments import environment
from casebook.checker.frontends.numba.api.standin import standing_in
from casebook.checker.frontends.numba.hosting import compiled
from casebook.checker.frontends.numba.hosting.children import Children
from casebook.checker.frontends.numba.hosting.imports import noticing_foreign_code
from casebook.checker.frontends.numba.hosting.patching import wrapped
from casebook.checker.runtime.session import Session
from casebook.model.relocation import relocated
from casebook.model.run import Finding, Run

_CUT = "a worker process was in the middle of a launch when it, or the program, ended"
_for_life = contextlib.ExitStack()  # of a worker that was not forked
_joined: set[str] = set()  # the folders of the checks that this process is a worker of
_INVITATION = "invitation"  # the file that holds a check's options and its process id


class Workers:
    def __init__(self, session: Session, folder: str, checker: int) -> None:
        self._session, self._folder, self._checker = session, folder, checker  # a process id
        self._pid, self._file = checker, Path()
        self._read: dict[Path, int] = {}  # bytes
        self.children = Children(folder)

    @property
    def inside(self) -> bool:
        """Whether this process is a worker."""
        return os.getpid() != self._checker

    @contextlib.contextmanager
    def following(self) -> Iterator[None]:
        self._session.on_change = self.tell
        if not self.inside:
            self._invite()
        with (
            self.children.following(),
            wrapped(os, "fork", self._fork) if hasattr(os, "fork") else contextlib.nullcontext(),
            wrapped(multiprocessing.spawn, "get_preparation_data", self._prepare),
            wrapped(multiprocessing.process.BaseProcess, "_bootstrap", self._work),
        ):
            yield

    def tell(self) -> None:
        if not self.inside:
            return
        if self._pid != os.getpid():
            self._pid = os.getpid()
            self._file = Path(self._folder, f"{time.time_ns()}-{self._pid}.news")
        session = self._session
        session.tracer = None  # a trace stays in its process
        news = None if session.at_work else session.as_run("")
        if news:
            session.start_afresh()
        # The check may be over, and its folder gone.
        with contextlib.suppress(FileNotFoundError), self._file.open("ab") as stream:
            stream.write(pickle.dumps(news))

    def dying(self, sentence: str) -> None:
        self._session.unseen[f"in a worker process, {sentence}"] = None
        self.tell()

    def joined(self, run: Run) -> Run:
        """`run`, with what the workers have told since the last call."""
        for file in sorted(Path(self._folder).glob("*.news")):
            told = list(self._news(file))
            for news in filter(None, told):
                run = _merged(run, news)
            if told and told[-1] is None and _CUT not in run.unseen:
                run = replace(run, unseen=(*run.unseen, _CUT))
        return run

    def _news(self, file: Path) -> Iterator[Run | None]:
        """None says that a launch has begun."""
        # A worker that was killed may have left half a message.
        with file.open("rb") as stream, contextlib.suppress(EOFError, pickle.UnpicklingError):
            stream.seek(self._read.get(file, 0))
            while True:
                yield pickle.load(stream)
                self._read[file] = stream.tell()

    def _fork(self, real: Any) -> int:
        if not (pid := real()):
            self._session.start_afresh()
            self._session.at_work, self._session.main = 0, None
            self._session.launching = threading.RLock()  # its holder may not have come along
        return int(pid)

    def _prepare(self, real: Any, name: str) -> dict[str, Any]:
        if server := sys.modules.get("multiprocessing.forkserver"):
            server.set_forkserver_preload([])  # the server has no checker to import kernels under
        return {**real(name), "casebook": _Invitation(self._folder)}

    def _invite(self) -> None:
        options = replace(
            self._session.options,
            progress=None,
            trace=False,
            listeners=(),
            checks=(),
            on_host_loop=None,
        )
        Path(self._folder, _INVITATION).write_bytes(pickle.dumps((options, self._checker)))

    def _work(self, real: Any, process: Any, *args: Any, **keywords: Any) -> int:
        status = real(process, *args, **keywords)
        if status:
            self._session.unseen[f"the worker {process.name} ended with status {status}"] = None
        self.tell()
        return int(status)


@dataclass
class _Invitation:
    folder: str

    def __reduce__(self) -> tuple[Any, ...]:
        return join, (self.folder,)


def join(folder: str) -> None:
    """Makes this process a worker of the check that has this folder, for as long as it lives."""
    import ctypes  # here, since a page's Python has no workers and need not load it

    if folder in _joined:
        return
    _joined.add(folder)
    options, checker = pickle.loads(Path(folder, _INVITATION).read_bytes())
    session = _for_life.enter_context(standing_in(options))
    _for_life.enter_context(cupy.standing_in())
    session.main = None
    workers = Workers(session, folder, checker)
    _for_life.enter_context(compiled.following(session, lambda: None, workers.dying))
    _for_life.enter_context(noticing_foreign_code(session))
    _for_life.enter_context(workers.following())
    if sys.argv[:1] == ["-c"]:  # its kernels are in no file
        environment().executed.append(sys.orig_argv[-len(sys.argv)])

    def failed(error_of: Any, real: Any, *details: Any) -> None:
        error = error_of(*details)
        if isinstance(error, Exception):
            session.unseen[f"a child process raised {type(error).__name__}: {error}"] = None
        real(*details)

    in_main = functools.partial(failed, lambda kind, error, trace: error)
    in_thread = functools.partial(failed, lambda failure: failure.exc_value)
    _for_life.enter_context(wrapped(sys, "excepthook", in_main))
    _for_life.enter_context(wrapped(threading, "excepthook", in_thread))
    atexit.register(workers.tell)
    # Or Python would unwind it while shutting down, when what it restores is already gone.
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(_for_life))


def _merged(run: Run, worker: Run) -> Run:
    # A spawned worker knows the program by its whole path.
    names = {os.path.abspath(file): file for file in (run.program, *run.sources)}
    worker = relocated(worker, lambda file: names.get(file, file))
    findings = {_key(finding): finding for finding in run.findings}
    groups = max((finding.group for finding in run.findings), default=0)
    for finding in worker.findings:
        if first := findings.get(_key(finding)):
            findings[_key(finding)] = replace(
                first,
                count=first.count + finding.count,
                lines=tuple(sorted({*first.lines, *finding.lines})),
                elsewhere=tuple(sorted({*first.elsewhere, *finding.elsewhere})),
            )
        else:
            findings[_key(finding)] = replace(
                finding, group=finding.group and finding.group + groups
            )
    if run.trace is not None:
        run.trace.witnesses += [()] * (len(findings) - len(run.findings))
    ended = worker if worker.ending != "finished" and run.ending != "interrupted" else run
    return replace(
        run,
        launches=run.launches + worker.launches,
        findings=tuple(findings.values()),
        sources={**worker.sources, **run.sources},
        unseen=tuple(dict.fromkeys(run.unseen + worker.unseen)),
        untried_answers=tuple(dict.fromkeys(run.untried_answers + worker.untried_answers)),
        ending=ended.ending,
        error=ended.error,
    )


def _key(finding: Finding) -> tuple[Any, ...]:
    return finding.kind, finding.severity, finding.file, finding.line
