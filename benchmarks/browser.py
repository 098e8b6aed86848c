"""How long Run takes in a page: `python benchmarks/browser.py [SITE]`, after `make book`."""

import contextlib
import io
import shutil
import statistics
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from playwright.sync_api import Browser, Page, sync_playwright

from casebook.book.case import case_names
from casebook.book.runner import runtime, worker
from casebook.book.server import LOOPBACK, server

REPEATS = 5
FIRST_RUN = 1.5  # times as long as Pyodide and numpy take to start
LATER_RUN, ALLOWANCE = 5, 0.2  # times the native time, and seconds more

# The packages as published, started as Pyodide's manual says.
ALONE = """
import { loadPyodide } from "./node_modules/pyodide/pyodide.mjs";
const python = await loadPyodide({ packages: [new URL("%s", location).href] });
python.runPython("import numpy");
postMessage("ready");
"""
START = """async () => {
  const start = performance.now(), worker = new Worker("alone.js", { type: "module" });
  await new Promise((resolve, reject) => Object.assign(worker, { onmessage: resolve, onerror: reject }));
  return (performance.now() - start) / 1000;
}"""  # noqa: E501
# From the click until the output and the findings are in the page. The trace viewer follows.
RUN = """async (runner) => {
  const start = performance.now();
  runner.querySelector(".cb-go").click();
  await new Promise((resolve) => new MutationObserver(() => runner.busy || resolve())
    .observe(runner, { attributeFilter: ["data-busy"] }));
  if (!/launch/.test(runner.said.textContent)) throw new Error(runner.said.textContent);
  const seconds = (performance.now() - start) / 1000;
  await new Promise((resolve) => setInterval(() => runner.querySelector(".cb-stale") || resolve(), 500));
  return seconds;
}"""  # noqa: E501
LISTING = "casebook-runner:has(.cb-listing)"


@contextlib.contextmanager
def serving(folder: Path) -> Iterator[str]:
    with server(folder) as served:
        threading.Thread(target=served.serve_forever, daemon=True).start()
        yield f"http://{LOOPBACK}:{served.server_port}/"
        served.shutdown()


@contextlib.contextmanager
def first_visit(browser: Browser, address: str) -> Iterator[Page]:
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(address, timeout=0)
        yield page


def first_run(browser: Browser, book: str) -> bool:
    ours, alone = [], []
    with tempfile.TemporaryDirectory() as folder, serving(Path(folder)) as bare:
        Path(folder, "alone.js").write_text(ALONE % runtime.download(Path(folder)).name)
        for name in case_names()[:REPEATS]:  # in pairs, so that a busy spell slows both alike
            with first_visit(browser, bare) as page:
                alone.append(page.evaluate(START))
            with first_visit(browser, f"{book}chapters/{name}.html") as page:
                ours.append(page.query_selector(LISTING).evaluate(RUN))
    ratio = statistics.median(a / b for a, b in zip(ours, alone, strict=True))
    print(
        f"first Run: {statistics.median(ours):.1f} s; Pyodide and numpy alone: "
        f"{statistics.median(alone):.1f} s; {ratio:.2f} times as long (at most {FIRST_RUN})",
        flush=True,
    )
    return ratio <= FIRST_RUN


def natively(request: dict[str, str]) -> float:
    """In this process, with a trace as in the page. Starting Python is not counted."""
    start = time.perf_counter()
    with contextlib.redirect_stdout(io.StringIO()):
        worker.check(**request)
    return time.perf_counter() - start


def later_run(browser: Browser, book: str, name: str) -> bool:
    with first_visit(browser, f"{book}chapters/{name}.html") as page:
        runner = page.query_selector(LISTING)
        request = runner.evaluate(
            "e => ({ name: e.program.name, source: e.source, ...e.options.values })"
        )
        _, *pairs = [(runner.evaluate(RUN), natively(request)) for _ in range(1 + REPEATS)]
    ours, native = map(statistics.median, zip(*pairs, strict=True))
    most = LATER_RUN * native + ALLOWANCE
    print(
        f"{name}: a later Run {ours:.2f} s, native {native:.2f} s (at most {most:.2f})", flush=True
    )
    return ours <= most


def main() -> None:
    site = Path(sys.argv[1] if len(sys.argv) > 1 else "_build/html")
    if not (site / "runner" / runtime.EDITOR).is_file():
        sys.exit(f"{site} holds no book with its runtime; run `make book`, with npm installed")
    with sync_playwright() as playwright, serving(site) as book:
        installed = shutil.which("chromium-headless-shell") or shutil.which("chromium")
        browser = playwright.chromium.launch(executable_path=installed)
        met = [first_run(browser, book), *(later_run(browser, book, n) for n in case_names())]
    if not all(met):
        sys.exit("a limit was exceeded")


if __name__ == "__main__":
    main()
