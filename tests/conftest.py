import asyncio
import gc
import importlib.util
import os
import shlex
import shutil
import textwrap

import pytest
from hypothesis import HealthCheck, settings

from casebook import toolkit
from casebook.checker import cpu

from . import sweeps

pytest_plugins = ["pytester"]

gc.set_threshold(50_000)  # at Python's 700, a sixth of a worker's time went to finding no garbage

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=20,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

IMPORTS = (
    "import math, numpy as np; from numba import cuda, float32, float64, int32, uint32, uint64"
)

# A test that uses one of these builds the site, or starts a browser, a notebook or a compiler.
SLOW_FIXTURES = {"html", "execute", "browser", "nvcc"}


def pytest_configure(config):
    config.pluginmanager.register(sweeps)


@pytest.hookimpl(wrapper=True)  # marks before -m chooses, and sorts what is left
def pytest_collection_modifyitems(items):
    for item in items:
        if not SLOW_FIXTURES.isdisjoint(item.fixturenames):
            item.add_marker("slow")
    yield
    items[:] = in_a_good_order(items)
    gc.freeze()  # or each full collection of garbage would walk through every test


def pytest_runtest_teardown():
    if gc.get_count()[2] > 5:  # a check puts off full collections, and most of the work is checks
        gc.collect()


def in_a_good_order(items):
    """One worker begins with the longest group, and so builds the site. The others begin with what
    needs no site, and not by waiting for it. Within each part the groups go first, being long.
    """
    marks = {item: item.get_closest_marker("xdist_group") for item in items}
    units = {item: mark.args[0] if mark else item for item, mark in marks.items()}
    waiting = {units[item] for item in items if {"html", "execute"} & {*item.fixturenames}}

    def place(item):
        return units[item] != "runner", units[item] in waiting, not marks[item]

    return sorted(items, key=place)


@pytest.fixture(scope="session", autouse=True)
def _no_idle_threads_in_children():
    """OpenBLAS's threads spin as they start, for a tenth of a short child's time."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def skip_unless_in_ci(problem):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(problem)


@pytest.fixture(scope="session")
def needs():
    """For what a contributor's machine may lack, and CI's may not."""
    return lambda found, problem: found or skip_unless_in_ci(problem)


@pytest.fixture
def current():
    """Returns the recording that it is given. A contributor with no GPU may lack it; CI may not."""
    return lambda found: found or skip_unless_in_ci(f"{found} Run `casebook record` on a GPU.")


@pytest.fixture(scope="session")
def nvcc(tmp_path_factory):
    """A command that builds as a user's nvcc does. The [cpp] extra's cannot link by itself."""
    if problem := toolkit.missing():
        skip_unless_in_ci(problem)
    tools, folder = toolkit.require(), tmp_path_factory.mktemp("nvcc")
    (folder / "libcudart.so").symlink_to(tools.libcudart)
    words = [str(tools.nvcc), f"-L{folder}", f"-L{tools.libcudart.parent}"]
    (folder / "nvcc").write_text(f'#!/bin/sh\nexec {shlex.join(words)} "$@"\n')
    (folder / "nvcc").chmod(0o755)
    return str(folder / "nvcc")


@pytest.fixture
def program():
    """A program from the body of a kernel `k(a, b)`, on int32 arrays, and its launch."""

    def make(body, launch="[1, 64]", before="", after="", size=64):
        return "\n".join(
            [
                IMPORTS,
                textwrap.dedent(before),
                "@cuda.jit\ndef k(a, b):\n    t, i = cuda.threadIdx.x, cuda.grid(1)",
                textwrap.indent(textwrap.dedent(body), "    "),
                f"a, b = (cuda.to_device(np.full({size}, v, np.int32)) for v in (1, 0))",
                f"k{launch}(a, b)",
                textwrap.dedent(after),
            ]
        )

    return make


@pytest.fixture
def check(program):
    """Checks `program(...)`, and asserts that the findings are those marked `# !kind` (an error)
    or `# ?kind` (a warning), on those lines and with no others."""

    def run(*args, options=None, ending="finished", **keywords):
        source = program(*args, **keywords)
        # Without a trace, as the command runs it, unless a test asks for one.
        result = cpu.run("program.py", source=source, **{"trace": False, **(options or {})})
        assert result.ending == ending, result.error
        marked = {
            (mark, number)
            for number, line in enumerate(source.split("\n"), 1)
            for mark in line.partition("# ")[2].split()
        }
        found = {
            (("!" if finding.severity == "error" else "?") + finding.kind, line)
            for finding in result.findings
            for line in finding.lines
        }
        assert found == marked
        return result

    return run


@pytest.fixture(params=["with numba", "without numba"])
def with_and_without_numba(request, monkeypatch):
    if request.param == "without numba":
        find = importlib.util.find_spec
        monkeypatch.setattr(
            importlib.util,
            "find_spec",
            lambda name, *rest: None if name == "numba" else find(name, *rest),
        )


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import Error, sync_playwright

    with sync_playwright() as playwright:
        try:
            # The shell opens a page in half the time.
            installed = shutil.which("chromium-headless-shell") or shutil.which("chromium")
            chromium = playwright.chromium.launch(executable_path=installed)
        except Error:
            problem = "no Chromium for the browser tests: run `playwright install chromium`"
            skip_unless_in_ci(problem)
        yield chromium
        chromium.close()


@pytest.fixture
def no_event_loop():
    """Playwright leaves its own marked as running, in any worker that has run a browser test."""
    loop = asyncio._get_running_loop()
    asyncio._set_running_loop(None)
    yield
    asyncio._set_running_loop(loop)


class Tab:
    """Notes any console error, and any request that leaves the disk."""

    def __init__(self, browser, **options):
        self.page, self.problems = browser.new_page(**options), []
        note = self.problems.append
        self.page.set_default_timeout(120_000)  # a busy machine is no failure
        self.page.route("http*://**", lambda route: (note(route.request.url), route.abort()))
        self.page.on("pageerror", lambda error: note(str(error)))
        self.page.on("console", lambda said: said.type == "error" and note(said.text))

    def wipe(self):
        self.page.wait_for_function("localStorage.clear(), sessionStorage.clear(), true")
        self.page.goto("about:blank")
        self.page.mouse.move(0, 0)


@pytest.fixture(scope="session")
def _spare_tabs(browser):
    """A new tab is a new process, which costs more than most pages do."""
    return []


@pytest.fixture
def open_page(browser, _spare_tabs):
    """Opens a file, and fails the test on any problem that its tab notes."""
    plain, special = [], []

    def open_file(file, width=1200, **options):
        tab = _spare_tabs.pop() if _spare_tabs and not options else Tab(browser, **options)
        (special if options else plain).append(tab)
        tab.page.set_viewport_size({"width": width, "height": 900})
        tab.page.goto(file.as_uri())
        if options.get("java_script_enabled", True):
            tab.page.wait_for_function("!document.querySelector('[data-pack]:not([data-ready])')")
        return tab.page

    yield open_file
    problems = [problem for tab in plain + special for problem in tab.problems]
    if plain and not problems:
        plain[0].wipe()
        _spare_tabs.append(plain.pop(0))
    for tab in plain + special:
        tab.page.close()
    assert not problems
