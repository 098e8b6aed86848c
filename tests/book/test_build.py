import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from nbformat import v4

from casebook import cli
from casebook.book import BuildError, publish, sources
from casebook.book.build import build
from casebook.book.repository import COLAB, Repository

MANIFEST_1 = Path(__file__).parent / "stored/site-1.json"


def write_book(folder, code):
    (folder / "chapters").mkdir(parents=True, exist_ok=True)
    (folder / "_config.yml").write_text((sources.root() / "_config.yml").read_text())
    (folder / "_toc.yml").write_text("format: jb-book\nroot: chapters/one\n")
    cells = [v4.new_markdown_cell("# One"), v4.new_code_cell(metadata={"tags": ["parameters"]})]
    notebook = v4.new_notebook(cells=[*cells, v4.new_code_cell(code)])
    notebook.metadata.language_info = {"name": "python"}
    (folder / "chapters/one.ipynb").write_text(json.dumps(notebook))
    return folder


@pytest.mark.slow
def test_a_failure_is_named_and_the_last_good_site_is_left_whole(tmp_path):
    out = tmp_path / "site"
    build(write_book(tmp_path / "book", "print(6 * 7)"), out, "cpu")
    before = {file: file.read_bytes() for file in out.rglob("*") if file.is_file()}
    assert b"42" in before[out / "chapters/one.html"]
    with pytest.raises(BuildError, match=r"chapters/one.ipynb failed in cell 3: ZeroDivisionError"):
        build(write_book(tmp_path / "book", "1 / 0"), out, "cpu")
    assert before == {file: file.read_bytes() for file in out.rglob("*") if file.is_file()}


@pytest.mark.slow
def test_a_warning_fails_the_build(tmp_path):
    book = write_book(tmp_path / "book", "pass")
    (book / "chapters/unlisted.md").write_text("# Unlisted")
    with pytest.raises(BuildError, match="unlisted"):
        build(book, tmp_path / "site", "cpu")


def test_someone_elses_files_are_never_removed(tmp_path):
    (tmp_path / "new").mkdir()
    (tmp_path / "new/old.html").touch()
    with pytest.raises(BuildError, match="did not write"):
        publish.publish(tmp_path / "new", tmp_path)
    out = tmp_path / "out"
    publish.publish(tmp_path / "new", out)
    (out / "notes.txt").touch()
    (tmp_path / "new/old.html").rename(tmp_path / "new/new.html")
    publish.publish(tmp_path / "new", out)
    assert {file.name for file in out.iterdir()} == {"new.html", "notes.txt", publish.MANIFEST}


def test_a_site_with_a_version_1_manifest_is_replaced(tmp_path):
    out, new = tmp_path / "out", tmp_path / "new"
    for file in [*(out / name for name in json.loads(MANIFEST_1.read_text())["files"]), new / "a"]:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()
    shutil.copy(MANIFEST_1, out / ".casebook-site.json")
    publish.publish(new, out)
    assert {file.name for file in out.rglob("*") if file.is_file()} == {"a", publish.MANIFEST}


def contents(wheel):
    with zipfile.ZipFile(wheel) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


@pytest.mark.slow
def test_an_installed_wheel_builds_a_site_that_offers_the_same_wheel(tmp_path):
    hatchling = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", str(tmp_path)]
    subprocess.run(hatchling, cwd=sources.root(), check=True)
    (wheel,) = tmp_path.glob("*.whl")
    shutil.unpack_archive(wheel, tmp_path / "installed", "zip")
    content = tmp_path / "installed/casebook/book/content"
    assert sources.pages(content) == sources.pages(sources.root())
    command = [sys.executable, "-m", "casebook", "build", "--backend", "cpu", "--only", "setup"]
    environment = {**os.environ, "PYTHONPATH": str(tmp_path / "installed")}
    subprocess.run(command, cwd=tmp_path, env=environment, check=True)
    site = tmp_path / "_build/html"
    assert contents(site / wheel.name) == contents(wheel)
    page = (site / "chapters/setup.html").read_text()
    assert set(re.findall(r"[\w.-]+\.whl", page)) == {wheel.name}
    assert {"runtime.json", "casebook.zip", "worker.js"} <= set(os.listdir(site / "runner"))
    assert "_static/runner.js" in page
    assert "btn-source" not in page and not (site / COLAB).exists()


def test_only_may_be_repeated(tmp_path, monkeypatch):
    asked = []
    monkeypatch.setattr("casebook.book.build.build", lambda *arguments: asked.extend(arguments[3]))
    cli.main(["build", "--out", str(tmp_path), "--only", "setup", "cpp", "--only", "primer"])
    assert asked == ["setup", "cpp", "primer"]


@pytest.mark.parametrize("address", ["", "o/r", "https://github.com/o", "https://github.com/o/r r"])
def test_a_bad_repository_is_refused_before_any_work(address, tmp_path, capsys):
    assert cli.main(["build", "--repository", address, "--out", str(tmp_path / "site")]) == 1
    said = capsys.readouterr()
    assert "https://github.com/OWNER/NAME" in said.err and not said.out


@pytest.mark.parametrize("ending", ["", "/", ".git"])
def test_a_repository_is_read_as_people_copy_it(ending):
    assert Repository.at(f"https://github.com/o/a.b{ending}") == Repository("o", "a.b")
