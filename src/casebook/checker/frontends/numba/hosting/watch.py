"""A check of everything that a program does, in any thread or worker, until it is really over.

with watching("name", Options()) as watch:
    ...
    run = watch.result(**watch.conclude(None))
"""

import contextlib
import os
import sys
import tempfile
import traceback
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

from casebook.checker.frontends.cupy import standin as cupy
from casebook.checker.frontends.numba.api import unjitted
from casebook.checker.frontends.numba.api.standin import standing_in
from casebook.checker.frontends.numba.hosting import compiled
from casebook.checker.frontends.numba.hosting.imports import noticing_foreign_code
from casebook.checker.frontends.numba.hosting.lifetime import Lifetime
from casebook.checker.frontends.numba.hosting.patching import wrapped
from casebook.checker.frontends.numba.hosting.workers import Workers
from casebook.checker.frontends.python.ambient import is_ours
from casebook.checker.runtime.session import Options, Session
from casebook.checker.stops import Stop
from casebook.model.run import Run

Leave = Callable[[Run], int]  # reports a run, and gives the exit status

_exit = os._exit


class Left(BaseException):
    """Unwinds a program that called `os._exit`, in a process that must live on."""


class Watch:
    def __init__(self, name: str, session: Session, folder: str, leave: Leave | None) -> None:
        self.name, self.session, self._leave = name, session, leave
        self.lifetime, self.workers = Lifetime(session), Workers(session, folder, os.getpid())
        self.last: Run | None = None  # as it was when the program called os._exit

    def conclude(self, error: BaseException | None) -> dict[str, Any]:
        """Once the program's last line has run, or `error` has ended it. Returns how it ended."""
        session, ending = self.session, _ending(error)
        if isinstance(error, Stop):
            session.stopped = session.stopped or error
        elif error:  # the ending says it
            session.unseen = {said: why for said, why in session.unseen.items() if why is not error}
        halted = isinstance(error, KeyboardInterrupt | Stop | Left)
        try:
            if not halted:
                self.finish()
        except (KeyboardInterrupt, Stop) as late:
            return self.conclude(late)
        if self.workers.inside:  # it came from os.fork, and must not return to our caller
            sys.stdout.flush()
            self.exit(_status(error))
        if self.lifetime.awaited():  # they would keep the process alive
            self.abandon(**ending)
        self.lifetime.end_workers()
        return ending

    def finish(self) -> None:
        """Wait for all that Python would wait for."""
        self.lifetime.finish()
        self._note_children()

    def _note_children(self) -> None:
        if not self.workers.inside:
            self.session.unseen |= dict.fromkeys(self.workers.children.unseen())

    def result(self, **ending: Any) -> Run:
        return self.last or self.workers.joined(self.session.as_run(self.name, **ending))

    def exit(self, status: int) -> NoReturn:
        if self.workers.inside:
            self.workers.tell()
            _exit(status)
        self.abandon(**_ending(SystemExit(status)))

    def abandon(self, **ending: Any) -> NoReturn:
        if self.session.at_work:
            self.session.unseen["the program ended in the middle of a launch"] = None
        self.lifetime.end_workers()
        self._note_children()
        self.last = self.result(**ending)
        if self._leave:
            _exit(self._leave(self.last))
        raise Left

    def give_up(self) -> None:
        """A Stop has come from inside a library, through whose code nothing can be raised."""
        if self._leave and not self.workers.inside:
            self.abandon()

    def dying(self, sentence: str) -> None:
        """A signal is about to end the process. Without `leave`, nobody will be given the run."""
        if self.workers.inside:
            return self.workers.dying(sentence)
        with contextlib.suppress(Left):
            self.abandon(ending="crashed", error=sentence)
        assert self.last
        found = [f"{one.file}:{one.line}: {one.kind}: {one.message}" for one in self.last.findings]
        advice = "`casebook check` would outlive this, and give a whole report"
        os.write(2, "\n".join([*found, f"casebook: {self.last.error}. {advice}\n"]).encode())
        return None

    def _exec(self, real: Any, program: Any, *args: Any) -> Any:
        if self.workers.inside or not os.access(program, os.X_OK):  # execvp tries many places
            return real(program, *args)
        self.abandon(ending="unsupported", error=f"the program replaces itself with {program}")


def _status(error: BaseException | None) -> int:
    code = error.code if isinstance(error, SystemExit) else error
    return code if isinstance(code, int) else int(code is not None)


def _ending(error: BaseException | None) -> dict[str, Any]:
    if error is None or isinstance(error, Stop | Left) or not _status(error):
        return {}
    if isinstance(error, SystemExit):
        return {"ending": "exception", "error": f"the program exited with {error.code!r}"}
    ending = "interrupted" if isinstance(error, KeyboardInterrupt) else "exception"
    return {"ending": ending, "error": _described(error)}


def _described(error: BaseException) -> str:
    """The exception, and under it the program's part of the traceback."""
    theirs = [f for f in traceback.extract_tb(error.__traceback__) if not is_ours(f.filename)]
    places = [f"  {each.filename}:{each.lineno}, in {each.name}: {each.line}" for each in theirs]
    summary = f"{type(error).__name__}: {unjitted.explanation(error) or error}".removesuffix(": ")
    said = [summary + _advice(error), *getattr(error, "__notes__", ())]
    return "\n".join([" ".join(said), *places[-8:]])


def _advice(error: BaseException) -> str:
    """For a limit that is Python's or this machine's."""
    if isinstance(error, MemoryError):
        return ". The checker keeps the GPU's arrays in this machine's memory: use a smaller input"
    if isinstance(error, RecursionError) and "during compilation" in str(error):
        return ". Python itself cannot compile so long a sum or chain of `elif`: use a loop"
    return ""


@contextlib.contextmanager
def watching(name: str, options: Options, leave: Leave | None = None) -> Iterator[Watch]:
    """With `leave`, a program that ends the process does so, once its run is reported."""
    with (
        standing_in(options) as session,
        cupy.standing_in(),
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
    ):
        watch = Watch(name, session, folder, leave)
        with (
            compiled.following(session, watch.give_up, watch.dying),
            noticing_foreign_code(session),
            watch.lifetime.following(),
            watch.workers.following(),
            wrapped(os, "_exit", lambda _, status: watch.exit(status)),
            wrapped(os, "execv", watch._exec),
            wrapped(os, "execve", watch._exec),
        ):
            yield watch
