"""A page is reused only while all that it could depend on is the same."""

import contextlib
import os
import re
import shutil
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest
from nbformat import v4, writes

from casebook import toolkit
from casebook.book import BuildError, environment, forks, notebooks, site, sources
from casebook.book.build import build
from casebook.book.cache import Cache, setting
from casebook.book.cache.store import Store
from casebook.book.runner import bytecode, runtime
from casebook.hardware import backends, process

pytestmark = pytest.mark.slow

ENTRY_1 = Path(__file__).parent / "stored/cache-entry-1"
RUN = "import os, subprocess, sys; subprocess.run"
PAGES = {
    "plain": "print(6 * 7)",
    "page": "(book / 'chapters/plain.ipynb').read_text()",
    "toc": "(book / '_toc.yml').read_text()",
    "outside": "(top / 'outside/data').read_text()",
    "absent": "try: open(top / 'missing')\nexcept OSError: pass",
    "listing": "list((top / 'outside').iterdir())",
    "module": "import sys; sys.path.append(str(top / 'modules')); import helper",
    "bytecode": "import pkgutil; list(pkgutil.iter_modules([str(top / 'modules')]))",
    "case": "(top / 'package/cases/one/recordings.json').read_text()",
    "child": f"{RUN}([sys.executable, '-c', f'open(\"{{top}}/of_child\")'], check=True)",
    "fork": "import os\nif not os.fork(): open(top / 'of_fork'); os._exit(0)\nos.wait()",
    # The server imports nothing if any of its imports starts a thread.
    "forked": "import sys; assert sys.platform != 'linux' or 'casebook.lab' in sys.modules",
    "secret": "import os; assert 'UNKNOWN_TO_THE_CACHE' not in os.environ",
    "trims": "from casebook.toolkit import cache\n"
    "(cache.cache_folder() / 'builds').mkdir(parents=True, exist_ok=True); cache.trim()",
    "scratch": "import tempfile; file = Path(tempfile.mkdtemp(), 'a'); file.touch(); open(file)",
}
NEVER_KEPT = {
    "shell": "import os; os.system('true')",
    "isolated": f"{RUN}([sys.executable, '-I', '-c', ''])",
    "no_variables": f"{RUN}([sys.executable, '-c', ''], env={{}})",
    "saved": "file = top / 'saved'; file.write_text(file.read_text() + 'more')",
}
FILES = [
    *("outside/data", "of_child", "of_fork", "saved", "modules/helper.py"),
    "modules/__pycache__/old.pyc",
    *("package/code.py", "package/cases/one/recordings.json", "package/cases/two/fixed.patch"),
    "installed/thing-1.dist-info/RECORD",
]


class Book:
    def __init__(self, top, patch, pages):
        self.top, self.folder = top, top / "book"
        for name in (*FILES, "book/chapters/words.md"):
            (top / name).parent.mkdir(parents=True, exist_ok=True)
            (top / name).write_text("# Words\n")
        shutil.copy(sources.root() / "_config.yml", self.folder)
        chapters = [{"file": f"chapters/{name}"} for name in pages]
        toc = {"format": "jb-book", "root": "chapters/words", "chapters": chapters}
        (self.folder / "_toc.yml").write_text(str(toc))
        for name, code in pages.items():
            self.write(name, code)
        with contextlib.suppress(runtime.NotFetched):
            fetched = runtime.fetch()  # into the usual cache, and not into each test's
            patch.setattr(runtime, "fetch", lambda: fetched)
        patch.setattr(bytecode, "Store", lambda usual=Store(): usual)  # noqa: B008
        patch.setenv("XDG_CACHE_HOME", str(top / "cache"))
        patch.setenv("UNKNOWN_TO_THE_CACHE", "1")
        patch.setattr(setting, "PACKAGE", top / "package")
        patch.syspath_prepend(top / "installed")

    def write(self, name, code):
        start = f"from pathlib import Path; top = Path({str(self.top)!r}); book = top / 'book'"
        cells = [v4.new_markdown_cell("# Title"), *map(v4.new_code_cell, (start, code))]
        notebook = v4.new_notebook(cells=cells, metadata={"language_info": {"name": "python"}})
        (self.folder / f"chapters/{name}.ipynb").write_text(writes(notebook))

    def build(self, out="site", backend="cpu", **options):
        said = []
        build(self.folder, self.top / out, backend, report=said.append, **options)
        return "\n".join(said)

    def stale(self):
        cache = Cache(self.folder, environment.for_notebooks())
        kept = {name: cache.notebook(Path(f"chapters/{name}.ipynb")) for name in PAGES}
        return {name for name, one in kept.items() if not one or one.stale}


def ran(said):
    return set(re.findall(r"\] chapters/(\w+)", said))


def without_jupyter_book(book, executed, target, *_):
    shutil.copytree(executed, target)
    return []


@pytest.fixture(scope="module")
def once_built(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        book = Book(tmp_path_factory.mktemp("top"), patch, PAGES | NEVER_KEPT)
        patch.setattr(site, "render", without_jupyter_book)
        book.said = book.build()
    return book


@pytest.fixture
def built(once_built, monkeypatch):
    """It must be left as it was found."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(once_built.top / "cache"))
    monkeypatch.setattr(setting, "PACKAGE", once_built.top / "package")
    monkeypatch.syspath_prepend(once_built.top / "installed")
    return once_built


@pytest.fixture
def small(tmp_path, monkeypatch):
    """Its page runs as it would where there is no fork, which for one page is quicker."""
    monkeypatch.setattr(forks, "python", lambda _: contextlib.nullcontext(forks.PLAIN))
    monkeypatch.setattr(site, "render", without_jupyter_book)
    return Book(tmp_path, monkeypatch, {"plain": "assert not (top / 'broken').exists()"})


@contextlib.contextmanager
def changed(file):
    """To a text of the same size and date."""
    before = (file.read_bytes(), file.stat()) if file.exists() else None
    file.write_bytes(before[0].swapcase() if before else b"")
    if before:
        os.utime(file, ns=(before[1].st_atime_ns, before[1].st_mtime_ns))
    try:
        yield
    finally:
        file.write_bytes(before[0]) if before else file.unlink()


shares_a_build = pytest.mark.xdist_group("cache")


@shares_a_build
@pytest.mark.parametrize(
    ("file", "pages"),
    [
        ("book/chapters/toc.ipynb", {"toc"}),
        ("book/chapters/plain.ipynb", {"plain", "page"}),
        ("book/chapters/words.md", set()),
        ("book/chapters/.plain.ipynb.swp", set()),
        ("book/chapters/new.md", PAGES),
        ("book/_toc.yml", {"toc"}),
        ("package/code.py", PAGES),
        ("package/cases/one/recordings.json", {"case"}),
        ("package/cases/two/fixed.patch", set()),
        ("package/cases/two/new.patch", PAGES),
        ("installed/new.pth", PAGES),
        ("outside/data", {"outside"}),
        ("outside/new", {"listing"}),
        ("missing", {"absent"}),
        ("modules/helper.py", {"module"}),
        ("modules/__pycache__/new.pyc", set()),
        ("of_child", {"child"}),
        ("of_fork", {"fork"}),
    ],
)
def test_a_change_makes_stale_the_pages_that_could_depend_on_it(built, file, pages):
    before = built.stale()  # files from outside go by date, and so stay changed
    assert before <= {"outside", "module", "child", "fork"}
    with changed(built.top / file):
        assert built.stale() - before == set(pages) - before
    assert len(pages) != 1 or not before & set(pages)


@shares_a_build
def test_compiling_another_program_makes_no_page_stale(built):
    with changed(built.top / "cache/gpu-casebook/builds/another"):
        assert "trims" not in built.stale()


@shares_a_build
def test_a_page_whose_inputs_are_not_known_is_not_kept(built):
    assert set(re.findall(r"chapters/(\w+).*not kept, since", built.said)) == set(NEVER_KEPT)
    cache = Cache(built.folder, environment.for_notebooks())
    assert not any(cache.notebook(Path(f"chapters/{name}.ipynb")) for name in NEVER_KEPT)


@shares_a_build
@pytest.mark.parametrize(
    ("name", "matters"),
    [
        *((one, True) for one in ("NUMBA_ENABLE_CUDASIM", "NVCC_APPEND_FLAGS", "CPATH", "LC_ALL")),
        *((one, False) for one in ("OLDPWD", "SSH_AUTH_SOCK", "MAKEFLAGS")),
    ],
)
def test_a_variable_is_compared_or_else_hidden_from_the_page(built, monkeypatch, name, matters):
    monkeypatch.setenv(name, "changed")
    assert ("plain" in built.stale()) == matters == (name in environment.for_notebooks())


@shares_a_build
def test_another_python_or_compiler_makes_every_page_stale(built, monkeypatch):
    found = toolkit.find()
    other = toolkit.Toolkit(Path("nvcc"), "99.0", Path(), Path(), None)
    for tools in {None, other, found and replace(found, version="99.0")} - {found}:
        with monkeypatch.context() as patch:
            patch.setattr(toolkit, "find", lambda tools=tools: tools)
            assert built.stale() == set(PAGES)
    monkeypatch.setattr(sys, "version", "another")
    assert built.stale() == set(PAGES)


def test_a_failure_is_not_kept_and_takes_the_earlier_success_with_it(small):
    small.build()
    (small.top / "broken").touch()  # of which the cache knows nothing
    for options in ({"fresh": True}, {}):
        with pytest.raises(BuildError, match="AssertionError"):
            small.build(**options)


def test_live_results_are_neither_kept_nor_replaced_by_what_was(small, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(backends, "resolve", lambda _: "gpu")
        small.build(backend="auto")
    assert ran(small.build()) == {"plain"}
    monkeypatch.setattr(backends, "resolve", lambda _: "gpu")
    assert ran(small.build(backend="auto")) == {"plain"}


@pytest.mark.parametrize(("backend", "most"), [("gpu", 2), ("cpu", 6)])
def test_a_live_build_runs_only_two_notebooks_at_once(backend, most, tmp_path, monkeypatch):
    running, counts = [], []

    def execute(source, *_, **__):
        running.append(source)
        time.sleep(1)
        counts.append(len(running))
        running.remove(source)
        return notebooks.Failure(source.name, "it was only counted")

    many = Book(tmp_path, monkeypatch, dict.fromkeys("abcdef", ""))
    monkeypatch.setattr(forks, "python", lambda _: contextlib.nullcontext(forks.PLAIN))
    monkeypatch.setattr(process, "_AT_ONCE", 17)
    monkeypatch.setattr(backends, "resolve", lambda _: backend)
    monkeypatch.setattr(notebooks, "execute", execute)
    with pytest.raises(BuildError):
        many.build(backend=backend)
    assert max(counts) == most


def test_two_builds_at_once_leave_a_cache_that_a_third_can_use(small):
    with ThreadPoolExecutor() as pool:
        list(pool.map(small.build, ["one", "two"]))
    assert not ran(small.build())
    (small.top / "installed/thing-1.dist-info/RECORD").write_text("installed again")
    assert "the installed packages had changed" in small.build()


def test_a_package_that_is_edited_during_the_build_is_not_kept(small):
    small.write("plain", "(top / 'package/code.py').write_text('edited')")
    assert "not kept, since the book's files changed while it ran" in small.build()


def test_a_cache_that_cannot_be_written_does_not_stop_the_build(small):
    (small.top / "cache").touch()
    assert "Not everything was kept" in small.build()


def test_a_second_build_gives_the_same_site_and_runs_nothing(tmp_path, monkeypatch):
    book = Book(tmp_path, monkeypatch, {"plain": "print(6 * 7)"})
    # The build adds cells of its own to these.
    for page in ("notebooks/colliding_adds", "notebooks/mystery_song"):
        (book.folder / "notebooks").mkdir(exist_ok=True)
        shutil.copy(sources.root() / f"{page}.ipynb", book.folder / "notebooks")
    book.write("colliding_adds", "")
    only = ["words", "plain", "colliding_adds", "mystery_song"]

    def files(out):
        found = (file for file in (tmp_path / out).rglob("*") if file.is_file())
        # That archive has the time at which it was made.
        return {f.name: f.read_bytes() for f in found if f.name != "casebook.zip"}

    said = book.build("first", only=only)
    assert "Reusing" not in said and "not kept" not in said, said
    said = book.build("second", only=only)
    assert "Reusing 4 of 4 notebooks" in said and "Running Jupyter Book" not in said, said
    assert "Not checked, since pages were left out" in said
    assert files("first") == files("second")
    (book.folder / "chapters/words.md").write_text("# Other words")
    assert not ran(book.build("second", only=only))
    assert "Other words" in (tmp_path / "second/chapters/plain.html").read_text()


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    store = Store()
    store.folder.mkdir(parents=True)
    return store


def test_an_entry_of_version_1_is_read_and_any_damage_to_it_is_a_miss(store):
    whole = ENTRY_1.read_bytes()
    (store.folder / "entry").write_bytes(whole)
    assert store.read("entry") == ({"seconds": 1.5}, b"two\nlines")
    for at in range(len(whole)):
        for damaged in (whole[:at], whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]):
            (store.folder / "entry").write_bytes(damaged)
            assert store.read("entry") is None


def test_the_cache_drops_what_was_used_longest_ago_and_abandoned_drafts(store):
    for age, name in enumerate(["new", "middle", "old", "draft-abandoned"]):
        store.write(name, {}, bytes(1000))
        os.utime(store.folder / name, (0, time.time() - 2000 * (age + 1)))
    (store.folder / "draft-in-progress").touch()
    store.read("old")
    store.trim(2500)
    assert sorted(os.listdir(store.folder)) == ["draft-in-progress", "new", "old"]
