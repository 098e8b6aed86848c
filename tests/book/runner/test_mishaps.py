"""Programs that go wrong or misbehave. Each gets a plain message, and costs the reader nothing."""

import select
import socket

import pytest

pytestmark = pytest.mark.xdist_group("runner")  # one warm Python serves them all

MARKUP = "<img src=x onerror=alert(1)></script>"


@pytest.mark.parametrize(
    ("source", "said", "marked"),
    [
        ("a = 1\ndef broken(:\n", "could not read the program", "def broken(:"),
        ("a = 1\nimport torch\n", "That package is not here", "import torch"),
        ("open('data.npy')", "cannot see your files", "open('data.npy')"),
        ("input()", "EOFError", "input()"),
        ("def f():\n    f()\nf()", "RecursionError", "    f()"),
        # To import sys itself would cost the page its Python.
        ("from argparse import _sys; _sys.stdout.close(); _sys.exit(3)", "exited with 3", None),
    ],
)
def test_an_error_is_named_on_its_line(source, said, marked, reader, playground):
    assert reader.run(playground, source).startswith("Not checked")
    assert said in playground.inner_text() and "micropip" not in playground.inner_text()
    assert playground.locator(".cb-marked-error").all_text_contents() == [marked] * bool(marked)
    assert reader.download(playground) == source


def test_stop_ends_an_endless_flood_and_the_next_run_works(reader, playground):
    source = "while True:\n    try: print('again')\n    except BaseException: pass"
    reader.type(playground, source)
    playground.get_by_role("button", name="Run").click()
    playground.get_by_text("It printed too much").wait_for()
    assert len(reader.printed(playground)) == 50_000
    assert reader.press(playground, "Stop").startswith("Stopped")
    assert reader.download(playground) == source
    reader.run(playground, "print(6 * 7)")
    assert reader.printed(playground) == "42\n"


CHANGES = {
    "math.pi = 3": "math.pi",
    "del math.tau": "math.tau",
    "np.mine = np.random.mine = 1": "hasattr(np, 'mine'), hasattr(np.random, 'mine')",
    "np.set_printoptions(1); np.seterr('raise')": "np.ones(1) / 3, np.geterr()",
    "np.random.seed(0)": "np.random.rand() == np.random.RandomState(0).rand()",
    "np.save('mine', 1)": "np.lib.npyio.DataSource().exists('mine.npy')",
    "argparse.ArgumentParser.mine = 1": "hasattr(argparse.ArgumentParser, 'mine')",
    "__builtins__['abs'] = str": "abs(-1)",
    "cuda.mine = numba.mine = 1": "hasattr(cuda, 'mine'), hasattr(numba, 'mine')",
}


@pytest.mark.parametrize(
    ("modules", "changes"),
    [
        ("math, argparse, numba, numpy as np; from numba import cuda", CHANGES),
        ("os, string", {"os.environ['A'] = string.digits = '1'": "os.getenv('A'), string.digits"}),
    ],
)
def test_each_run_starts_afresh(modules, changes, reader, playground):
    show = "\n".join([f"import {modules}", *(f"print({shown})" for shown in changes.values())])
    reader.run(playground, show)
    fresh = reader.printed(playground)
    assert fresh.count("\n") == len(changes)
    reader.run(playground, "\n".join([f"import {modules}", *changes, "print('changed')"]))
    assert reader.printed(playground) == "changed\n"
    reader.run(playground, show)
    assert reader.printed(playground) == fresh


def test_running_out_of_memory(reader, playground):
    source = "import numpy as np\nkept = [np.empty(2**30, np.uint8) for _ in range(9)]"
    reader.run(playground, source)
    assert "ran out of memory" in playground.inner_text()
    assert reader.download(playground) == source


def test_what_a_program_prints_or_names_stays_text(reader, playground, program):
    rename = f"k.__name__ = k.py_func.__name__ = {MARKUP!r}\nprint({MARKUP!r})\nk[1, 65](a, b)"
    source = program(f"a[t] = 1  # {MARKUP}", after=f"{rename}\nraise ValueError({MARKUP!r})")
    assert MARKUP in reader.run(playground, source)
    assert MARKUP in reader.printed(playground)
    assert MARKUP in playground.locator(".cb-finding").first.text_content()
    playground.locator("iframe").scroll_into_view_if_needed()
    viewer = playground.frame_locator("iframe").locator("casebook-viewer[data-ready]")
    assert MARKUP in viewer.text_content()
    assert not playground.locator("img").count() + viewer.locator("img[src=x]").count()


REACH = """
import js
from pyodide.code import run_js
print(js.origin, hasattr(js, "localStorage"), hasattr(js, "document"))
for attempt in (
    "indexedDB.open('casebook')",
    "caches.keys()",
    "{{ const x = new XMLHttpRequest(); x.open('POST', '{0}', false); x.send() }}",
):
    try:
        run_js(attempt)
        print("reached")
    except Exception:
        print("refused")
js.postMessage("<b>")
"""


def test_a_program_has_no_origin_storage_or_network(reader, playground):
    with socket.create_server(("127.0.0.1", 0)) as ours:
        reader.run(playground, REACH.format(f"http://127.0.0.1:{ours.getsockname()[1]}/"))
        assert not select.select([ours], [], [], 0)[0], "a request was sent"
    assert reader.printed(playground) == "null False False\n" + "refused\n" * 3


def test_a_forged_reply_is_still_only_text(reader, playground):
    finding = {"kind": MARKUP, "severity": MARKUP, "line": 10**9, "lines": [None, {"line": MARKUP}]}
    reply = {"role": MARKUP, "status": MARKUP, "findings": [7, finding], "note": {}, "stopped": 1}
    source = (
        "from casebook.book.runner import worker\nreal = worker.described\n"
        f"def forged(*_, **__):\n    worker.described = real\n    return {reply!r}\n"
        "worker.described = forged\n"
    )
    assert reader.run(playground, source) == MARKUP
    assert not playground.locator("img").count()
    assert playground.locator(".cb-finding a").get_attribute("href").startswith(reader.address)


def test_a_failed_download_is_named_and_tried_again(new_reader):
    reader = new_reader()
    for lost in ("**/editor.js", "**/*.wasm"):
        reader.page.route(lost, lambda route: route.abort())
    playground = reader.visit("chapters/playground.html").locator("casebook-playground")
    source = "print('kept'); import os; os.abort()"
    assert "pyodide.asm.wasm could not be downloaded" in reader.run(playground, source)
    reader.page.unroute("**/*.wasm")
    assert reader.press(playground).startswith("Python stopped")
    assert reader.printed(playground).startswith("kept\n")
    assert playground.locator("textarea").input_value() == source
    reader.page.unroute("**/editor.js")
    assert reader.run(playground, "1 +").startswith("Not checked")
    assert playground.locator(".cb-marked-error").inner_text() == "1 +"
