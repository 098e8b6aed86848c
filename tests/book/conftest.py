"""One site for all of these tests, whichever worker runs them."""

import functools
import json
import os
import pickle
from pathlib import Path

import pytest
from filelock import FileLock

from casebook.book import environment, forks, notebooks, site, sources
from casebook.book.draw import renderer
from casebook.book.repository import Repository
from casebook.hardware import process
from casebook.report.markup import asset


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
    """Runs a notebook, and returns any failure. The build's cache has no part in it."""

    def run(page):
        source, target = sources.root() / page, shared / "executed" / page
        work = functools.partial(notebooks.execute, source, target, "cpu", python=python)
        return once(shared / "outcomes" / page, work)

    with forks.python(environment.for_notebooks()) as python:
        yield run


@pytest.fixture(scope="session")
def html(execute, shared):
    if built := os.environ.get("CASEBOOK_TEST_SITE"):  # saves the build, while working on one page
        return Path(built).resolve()
    book, target = sources.root(), shared / "html"
    runs = [functools.partial(execute, page) for page in sources.notebooks(book)]
    assert not list(filter(None, process.in_parallel(runs)))
    render = functools.partial(site.render, book, shared / "executed", target)
    once(shared / "outcomes/site", lambda: render(repository=Repository("owner", "book")))
    return target


@pytest.fixture(scope="session")
def _renderers_tab(browser):
    with browser.new_page() as page:
        page.add_script_tag(content=asset("book/draw/still.bundle.js"))
        yield page


@pytest.fixture
def quick_renderer(_renderers_tab, monkeypatch):
    """The build's script in Chromium, for a test that draws much: QuickJS is many times slower.

    test_layout.py holds the two to the same picture.
    """

    def call(name, *arguments):
        script = f"given => JSON.stringify({name}(...JSON.parse(given)))"
        return json.loads(_renderers_tab.evaluate(script, json.dumps(arguments)))

    monkeypatch.setattr(renderer, "_function", lambda name: functools.partial(call, name))


# A line's box is taller than its letters, so two may share a little of their height.
TEXT_FAULTS = """() => [...document.querySelectorAll("svg")].flatMap((svg, number) => {
  const frame = svg.getBoundingClientRect(), faults = [], seen = [];
  for (const text of svg.querySelectorAll("text")) {
    const a = text.getBoundingClientRect(), name = `${number}: ${text.textContent}`;
    const out = [frame.left - a.left, a.right - frame.right, frame.top - a.top];
    if (Math.max(...out, a.bottom - frame.bottom) > 1) faults.push(`${name} is clipped`);
    for (const [b, other] of seen) {
      const across = Math.min(a.right, b.right) - Math.max(a.left, b.left);
      const down = Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top);
      if (across > 0.5 && down > 1.5) faults.push(`${name} covers ${other}`);
    }
    seen.push([a, text.textContent]);
  }
  return faults;
})"""


@pytest.fixture
def misplaced(open_page, tmp_path):
    """The texts of some SVG pictures that a browser clips or overlaps, and what `scripts` find."""

    def find(pictures, *scripts):
        file = tmp_path / "pictures.html"
        file.write_text('<meta charset="utf-8">' + "<br>".join(pictures), encoding="utf-8")
        page = open_page(file)
        return [fault for script in (TEXT_FAULTS, *scripts) for fault in page.evaluate(script)]

    return find
