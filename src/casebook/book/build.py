"""The whole build, from the book's sources to a site in a folder."""

import contextlib
import functools
import tempfile
import time
from collections.abc import Callable, Collection, Mapping
from pathlib import Path

from casebook import toolkit
from casebook.book import BuildError, environment, forks, notebooks, publish, site, sources
from casebook.book.cache import Cache, Kept, reads
from casebook.book.repository import Repository
from casebook.book.runner import runtime
from casebook.hardware import backends, process
from casebook.report.markup import plural

Report = Callable[[str], None]

# A live notebook runs a program for each core, and each takes the card's memory for its context.
# With a notebook for each of 16 cores too, an H200 ran out.
_LIVE_AT_ONCE = 2


def build(
    book: Path,
    out: Path,
    backend: str = "auto",
    only: Collection[str] = (),
    report: Report = print,
    repository: Repository | None = None,
    fresh: bool = False,
) -> None:
    """Raises BuildError, or Unavailable for a missing GPU, and then leaves `out` as it was.

    With `fresh`, nothing of an earlier build is reused.
    """
    publish.earlier_files(out)  # refuse a folder before the work, not after it
    publish.require_writable(out)
    pages = sources.notebooks(book, only)
    is_live = backends.resolve(backend) == "gpu"
    # A page says that a live result was run for it, so such a page is neither reused nor kept.
    cache = None if is_live else Cache(book, environment.for_notebooks(), fresh)
    with tempfile.TemporaryDirectory() as folder:
        executed, rendered = Path(folder, "executed"), Path(folder, "site")
        try:
            waiting = _reuse(pages, executed, cache, report)
            hardware = "live, so nothing is reused" if is_live else "from recordings"
            running = plural(len(waiting), "notebook") if waiting else "no notebook"
            report(f"Running {running}; GPU results are {hardware}")
            if problem := toolkit.missing():
                report(f"The C++ tabs will have only the GPU's results, since {problem}")
            if waiting:
                _execute_all(book, waiting, executed, backend if is_live else "cpu", cache, report)
            for warning in site.render(book, executed, rendered, only, repository, report, cache):
                report(f"Not checked, since pages were left out: {warning}")
        finally:
            if cache:
                cache.store.trim()
        if cache and cache.store.problem:
            report(f"Not everything was kept for the next build: {cache.store.problem}")
        publish.publish(rendered, out)


def _reuse(
    pages: list[Path], executed: Path, cache: Cache | None, report: Report
) -> dict[Path, Kept | None]:
    """Returns the pages that must be run, with the longest first so that no core ends up idle."""
    waiting = {}
    for page in pages:
        kept = cache.notebook(page) if cache else None
        if cache and kept and not (kept.stale or cache.fresh):
            (executed / page).parent.mkdir(parents=True, exist_ok=True)
            (executed / page).write_bytes(kept.notebook)
        else:
            waiting[page] = kept
    if reused := len(pages) - len(waiting):
        report(
            f"Reusing {reused} of {plural(len(pages), 'notebook')} from an earlier build with the "
            "same inputs; --fresh runs them again"
        )

    def seconds(page: Path) -> float:
        kept = waiting[page]
        return kept.seconds if kept else 0 if page.parent.name == sources.LABS else float("inf")

    return {page: waiting[page] for page in sorted(waiting, key=seconds, reverse=True)}


def _execute_all(
    book: Path,
    pages: Mapping[Path, Kept | None],
    executed: Path,
    backend: str,
    cache: Cache | None,
    report: Report,
) -> None:
    done: list[Path] = []

    def execute(page: Path) -> notebooks.Failure | None:
        start, notes = time.monotonic(), []
        if (kept := pages[page]) and kept.stale:
            notes.append(f"{kept.stale} had changed")
        if cache:
            cache.forget(page)  # so that a failure is never hidden by an earlier success
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            log, target = Path(scratch, "reads"), executed / page
            failure = notebooks.execute(
                book / page, target, backend, python=python, log=log if cache else None
            )
            seconds = time.monotonic() - start
            if cache and not failure:
                why = cache.keep_notebook(page, target, seconds, log, servers_log)
                notes += [f"not kept, since {why}"] if why else []
        done.append(page)
        result = "FAILED" if failure else f"{seconds:.0f} s"
        result += f" ({'; '.join(notes)})" if notes else ""
        report(f"  [{done.index(page) + 1}/{len(pages)}] {page.as_posix()}: {result}")
        return failure

    with tempfile.TemporaryDirectory() as folder:
        servers_log = Path(folder, "reads")
        variables = reads.logged(environment.for_notebooks(), servers_log if cache else None)
        with forks.python(variables) as python:
            tasks: list[Callable[[], notebooks.Failure | None]] = [_fetch_runtime]
            tasks += [functools.partial(execute, page) for page in pages]
            results = process.in_parallel(tasks, _LIVE_AT_ONCE if backend == "gpu" else None)
    if failures := sorted(map(str, filter(None, results))):
        raise BuildError("\n\n".join(failures))


def _fetch_runtime() -> None:
    """A machine's first build waits for the network here, while the notebooks run."""
    with contextlib.suppress(runtime.NotFetched):  # it is reported when the site needs it
        runtime.fetch()
