"""The runtime in the build, and `casebook serve`."""

import json
import re
import shutil
import socket
import subprocess
import sys
import urllib.request
import zipfile

import pytest

from casebook import cli
from casebook.book.runner import install, runtime

pytestmark = pytest.mark.xdist_group("runner")  # one warm Python serves them all


def test_the_pins_name_no_registry():
    for name in ("package.json", "package-lock.json", "wheels.txt"):
        assert "://" not in (runtime.PINNED / name).read_text()


@pytest.mark.usefixtures("address")
def test_a_second_build_needs_no_tool_and_no_network(html, monkeypatch):
    monkeypatch.setenv("PATH", "")
    lock = json.loads((runtime.fetch() / runtime.LOCK).read_text())
    assert lock["packages"]["numpy"]["file_name"] == runtime.PUBLIC_NUMPY


def test_a_page_compiles_none_of_the_checker(reader, playground):
    source = """import sys
checker = [each for name, each in sys.modules.items() if name.startswith("casebook.checker.")]
from importlib.util import MAGIC_NUMBER
cached = [each.__spec__.cached for each in checker if ".cudart" not in each.__name__]
print(len(cached) > 100, {open(file, "rb").read(4) == MAGIC_NUMBER for file in cached})"""
    reader.run(playground, source)
    assert reader.printed(playground) == "True {True}\n"


@pytest.mark.usefixtures("address")
@pytest.mark.parametrize(
    ("node", "reason"),
    [(None, "node is not installed"), ("echo 'TypeError: too old' >&2; exit 1", "too old")],
)
def test_without_node_a_page_gets_sources_alone(node, reason, tmp_path, monkeypatch):
    fetched = runtime.fetch()
    monkeypatch.setattr(runtime, "fetch", lambda: fetched)
    (said,) = built_without(node, tmp_path, monkeypatch, tool="node")
    assert said.startswith("Pages will be slower") and said.endswith(reason)
    with zipfile.ZipFile(tmp_path / install.FOLDER / "casebook.zip") as package:
        assert "casebook/checker/cpu.py" in package.namelist()


def built_without(script, site, monkeypatch, tool="npm"):
    """What the build says, with no cache and with this script for the tool."""
    (tools := site / "tools").mkdir(parents=True)
    if script:
        (tools / tool).write_text(f"#!/bin/sh\n{script}\n")
        (tools / tool).chmod(0o755)
    with monkeypatch.context() as patch:
        patch.setenv("PATH", str(tools))
        patch.setenv("XDG_CACHE_HOME", str(site / "cache"))
        install.add_runtime(site, (said := []).append)
    assert not list(site.glob("cache/*/*")), "nothing half made is cached"
    return said


@pytest.mark.parametrize(
    ("npm", "reason"),
    [(None, "npm is not installed"), ("echo 'npm error ENOTFOUND\nmore' >&2; exit 1", "ENOTFOUND")],
)
def test_without_npm_or_a_network_the_build_says_so_in_a_line(npm, reason, tmp_path, monkeypatch):
    (said,) = built_without(npm, tmp_path, monkeypatch)
    assert said.endswith(reason) and runtime.public_address() in said and "\n" not in said


def test_such_a_site_runs_from_the_public_address(html, new_reader, tmp_path, monkeypatch):
    built_without(None, tmp_path, monkeypatch)
    for folder in ("_static", "chapters"):
        shutil.copytree(html / folder, tmp_path / folder)

    def stand_in(route):
        """For that address, which the tests never contact."""
        name = route.request.url.removeprefix(runtime.public_address())
        file = html / install.FOLDER / name.replace(runtime.PUBLIC_NUMPY, "numpy.zip")
        route.fulfill(path=file, headers={"Access-Control-Allow-Origin": "*"})

    reader = new_reader(tmp_path)
    reader.page.route(f"{runtime.public_address()}*", stand_in)
    runner = reader.visit("chapters/colliding_adds.html").locator("casebook-runner").first
    assert reader.press(runner) == "1 error in 1 launch"
    assert "def add_entries" in runner.locator("textarea").input_value()


def test_serve_answers_on_the_loopback_address(tmp_path):
    (tmp_path / "index.html").write_text("the book")
    command = [sys.executable, "-m", "casebook", "serve", str(tmp_path), "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as serving:
        try:
            (address,) = re.findall(r"http://127\.0\.0\.1:\d+/", serving.stdout.readline())
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            assert direct.open(address).read() == b"the book"
        finally:
            serving.terminate()


def test_serve_names_a_missing_book_and_a_taken_port(tmp_path, capsys):
    assert cli.main(["serve", str(tmp_path)]) == 1 and "casebook build" in capsys.readouterr().err
    (tmp_path / "index.html").touch()
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert cli.main(["serve", str(tmp_path), "--port", str(taken.getsockname()[1])]) == 1
    assert "another --port" in capsys.readouterr().err
