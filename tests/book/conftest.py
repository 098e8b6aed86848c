"""One site for all of these tests, whichever worker runs them."""

import functools
import os
import pickle
from pathlib import Path

import pytest
from filelock import FileLock

from casebook.book import notebooks, site, sources
from casebook.book.repository import Repository
from casebook.hardware import process


@pytest.fixture(scope="session")
def shared(tmp_path_factory):
    own = tmp_path_factory.getbasetemp()
    return own.parent if "PYTEST_XDIST_WORKER" in os.environ else own


def once(file, work):
    """The result of `work`, which the first worker to ask for it does."""
    file.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{file}.lock"):
        if not file.exists():
            file.write_bytes(pickle.dumps(work()))
    return pickle.loads(file.read_bytes())


@pytest.fixture(scope="session")
def execute(shared):
    """Runs a notebook, and returns any failure."""

    def run(page):
        source, target = sources.root() / page, shared / "executed" / page
        return once(shared / "outcomes" / page, lambda: notebooks.execute(source, target, "cpu"))

    return run


@pytest.fixture(scope="session")
def html(execute, shared):
    if built := os.environ.get("CASEBOOK_TEST_SITE"):  # saves the build, while working on one page
        return Path(built)
    book, target = sources.root(), shared / "html"
    runs = [functools.partial(execute, page) for page in sources.notebooks(book)]
    assert not list(filter(None, process.in_parallel(runs)))
    render = functools.partial(site.render, book, shared / "executed", target)
    once(shared / "outcomes/site", lambda: render(repository=Repository("owner", "book")))
    return target
