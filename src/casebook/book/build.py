"""The whole build, from the book's sources to a site in a folder."""

import functools
import tempfile
import time
from collections.abc import Callable, Collection
from pathlib import Path

from casebook import toolkit
from casebook.book import BuildError, notebooks, publish, site, sources
from casebook.book.repository import Repository
from casebook.hardware import backends, process


def build(
    book: Path,
    out: Path,
    backend: str = "auto",
    only: Collection[str] = (),
    report: Callable[[str], None] = print,
    repository: Repository | None = None,
) -> None:
    """Raises BuildError, or Unavailable for a missing GPU, and then leaves `out` as it was."""
    publish.earlier_files(out)  # refuse a folder before the work, not after it
    publish.require_writable(out)
    pages = sources.notebooks(book, only)
    hardware = "live" if backends.resolve(backend) == "gpu" else "from recordings"
    report(f"Running {len(pages)} notebooks; GPU results are {hardware}")
    if problem := toolkit.missing():
        report(f"The C++ tabs will have only the GPU's results, since {problem}")
    with tempfile.TemporaryDirectory() as folder:
        executed, rendered = Path(folder, "executed"), Path(folder, "site")
        if failures := _execute_all(book, pages, executed, backend, report):
            raise BuildError("\n\n".join(map(str, failures)))
        report("Running Jupyter Book")
        for warning in site.render(book, executed, rendered, only, repository, report):
            report(f"Not checked, since pages were left out: {warning}")
        publish.publish(rendered, out)


def _execute_all(
    book: Path, pages: list[Path], executed: Path, backend: str, report: Callable[[str], None]
) -> list[notebooks.Failure]:
    done: list[Path] = []

    def execute(page: Path) -> notebooks.Failure | None:
        start = time.monotonic()
        failure = notebooks.execute(book / page, executed / page, backend)
        done.append(page)
        result = "FAILED" if failure else f"{time.monotonic() - start:.0f} s"
        report(f"  [{done.index(page) + 1}/{len(pages)}] {page.as_posix()}: {result}")
        return failure

    results = process.in_parallel([functools.partial(execute, page) for page in pages])
    return [failure for failure in results if failure]
