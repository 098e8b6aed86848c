"""The shared site, served on the loopback address, with every other request blocked."""

import contextlib
import copy
import re
import threading

import pytest

from casebook.book.runner.install import FOLDER
from casebook.book.server import LOOPBACK, server

PATIENCE = 240_000  # milliseconds; a busy machine starts Python slowly

PASTE = """(box, text) => {
  const clipboardData = new DataTransfer();
  clipboardData.setData("text/plain", text);
  return !box.dispatchEvent(new ClipboardEvent("paste", { clipboardData, cancelable: true }));
}"""
# Chromium shares a module's machine code for as long as some frame of the process holds it. So each
# Python that replaces another is spared compiling and optimising the interpreter again.
HOLD_THE_INTERPRETER = """async (address) => {
  const bytes = await (await fetch(address)).arrayBuffer();
  const frame = Object.assign(document.createElement("iframe"), {
    sandbox: "allow-scripts",
    inert: true,
    style: "position: fixed; top: 0; width: 1px; height: 1px; border: 0",
    srcdoc: "<script>onmessage = ({ data }) => (window.held = WebAssembly.compile(data))</script>",
    onload: () => frame.contentWindow.postMessage(bytes, "*"),
  });
  document.body.append(frame);
}"""


class Reader:
    """A browser tab, and what a reader does in it."""

    def __init__(self, browser, address, width=1200, **options):
        self.address, self.problems, self.requests = address, [], []
        self.context = browser.new_context(viewport={"width": width, "height": 900}, **options)
        self.context.set_default_timeout(PATIENCE)
        self.context.route(lambda url: not url.startswith(address), self._refuse)
        self._open_tab()

    def _open_tab(self):
        self.page = self.context.new_page()
        self.page.on("request", lambda request: self.requests.append(request.url))
        self.page.on("pageerror", lambda error: self.problems.append(str(error)))

    def another_tab(self):
        other = copy.copy(self)
        other._open_tab()
        return other

    def page_of(self, article):
        """The path of a page of the site that holds this markup."""
        path = f"chapters/made-{abs(hash(article))}.html"
        page = self.context.request.get(f"{self.address}chapters/playground.html").text()
        body = re.sub("(?s)<casebook-playground.*</casebook-playground>", lambda _: article, page)
        self.context.route(
            self.address + path, lambda route: route.fulfill(body=body, content_type="text/html")
        )
        return path

    def store(self, items):
        self.page.evaluate("items => { Object.assign(localStorage, items); }", items)

    def _refuse(self, route):
        self.problems.append(route.request.url)
        route.abort()

    def visit(self, path):
        self.page.goto("about:blank")
        self.page.goto(self.address + path.removeprefix(self.address))
        return self._ready()

    def swap(self, path):
        """Another page's article in place of this one's, which keeps its Python warm."""
        self.page.evaluate(
            """async (address) => {
              const other = new DOMParser().parseFromString(await (await fetch(address)).text(), "text/html");
              document.querySelector("article").innerHTML = other.querySelector("article").innerHTML;
            }""",  # noqa: E501
            self.address + path,
        )
        return self._ready()

    def _ready(self):
        waiting = ":is(casebook-playground, casebook-fix):not([data-ready])"
        self.page.wait_for_function(f"!document.querySelector('{waiting}')")
        return self.page

    def type(self, part, source):
        """A long text is pasted where the editor takes that, which is far quicker."""
        box = part.get_by_role("textbox", name="Program")
        box.press("ControlOrMeta+a")
        if not (source.count("\n") > 3 and box.evaluate(PASTE, source)):
            self.page.keyboard.insert_text(source)

    def press(self, part, label="Run"):
        """Returns the status line, once Python has answered."""
        part.get_by_role("button", name=label).first.click()
        return self.answer(part)

    def answer(self, part, settled=True):
        """Without `settled`, the status need not be a verdict."""
        verdict = " && e.querySelector('.cb-state').dataset.role" * settled
        done = f"e => !e.hasAttribute('data-busy'){verdict}"
        self.page.wait_for_function(done, arg=part.element_handle(), polling=20)
        return part.get_by_role("status").first.inner_text()

    def run(self, part, source):
        self.type(part, source)
        return self.press(part)

    def printed(self, part):
        return part.locator(".cb-output").text_content()

    def download(self, part, label="Download"):
        with self.page.expect_download() as started:
            part.get_by_role("button", name=label).click()
        return started.value.path().read_text(encoding="utf-8")


@contextlib.contextmanager
def serving(site):
    with server(site) as served:
        threading.Thread(target=served.serve_forever, daemon=True).start()
        yield f"http://{LOOPBACK}:{served.server_port}/"
        served.shutdown()


@pytest.fixture(scope="session")
def address(html, needs):
    needs((html / FOLDER / "editor.js").exists(), "the site has no runtime: it needs npm and PyPI")
    with serving(html) as served:
        yield served


@pytest.fixture
def new_reader(browser, address):
    """Makes readers who have never been here. `site` is a folder to serve in place of the book."""
    with contextlib.ExitStack() as stack:

        def make(site=None, **options):
            at = stack.enter_context(serving(site)) if site else address
            readers.append(Reader(browser, at, **options))
            stack.callback(readers[-1].context.close)
            return readers[-1]

        readers = []
        yield make
    assert not [problem for reader in readers for problem in reader.problems]


@pytest.fixture(scope="session")
def _warm(browser, address):
    reader = Reader(browser, address)
    page = reader.visit("chapters/playground.html")
    page.evaluate(HOLD_THE_INTERPRETER, f"{address}{FOLDER}/pyodide.asm.wasm")
    page.add_style_tag(content="progress { visibility: hidden }")  # or it is painted without end
    yield reader
    reader.context.close()


@pytest.fixture
def reader(_warm):
    """One tab for most tests, so that Python starts once. Use `swap`, and not `visit`."""
    _warm.page.evaluate("localStorage.clear()")
    _warm.page.set_viewport_size({"width": 1200, "height": 900})
    _warm.problems.clear()
    yield _warm
    assert not _warm.problems


@pytest.fixture
def playground(reader):
    return reader.swap("chapters/playground.html").locator("casebook-playground")
