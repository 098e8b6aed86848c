import json
import os
import subprocess
import sys
import zipfile

import pytest

from casebook.book import BuildError, publish, sources
from casebook.book.build import build


def write_book(folder, code):
    (folder / "chapters").mkdir(parents=True, exist_ok=True)
    (folder / "_config.yml").write_text((sources.root() / "_config.yml").read_text())
    (folder / "_toc.yml").write_text("format: jb-book\nroot: chapters/one\n")
    notebook = json.loads((sources.root() / "chapters/checklist.ipynb").read_text())
    notebook["cells"][-1]["source"] = code
    (folder / "chapters/one.ipynb").write_text(json.dumps(notebook))
    return folder


def test_a_failure_is_named_and_the_last_good_site_is_left_whole(tmp_path):
    out = tmp_path / "site"
    build(write_book(tmp_path / "book", "print(6 * 7)"), out, "cpu")
    before = {file: file.read_bytes() for file in out.rglob("*") if file.is_file()}
    assert b"42" in before[out / "chapters/one.html"]
    with pytest.raises(BuildError, match=r"chapters/one.ipynb failed in cell 3: ZeroDivisionError"):
        build(write_book(tmp_path / "book", "1 / 0"), out, "cpu")
    assert before == {file: file.read_bytes() for file in out.rglob("*") if file.is_file()}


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


def test_a_wheel_builds_the_book_from_any_folder(tmp_path):
    wheel = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", str(tmp_path)]
    subprocess.run(wheel, cwd=sources.root(), check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as archive:
        archive.extractall(tmp_path / "installed")
    content = tmp_path / "installed/casebook/book/content"
    assert sources.pages(content) == sources.pages(sources.root())
    command = [
        sys.executable,
        "-m",
        "casebook",
        "build",
        "--backend",
        "cpu",
        "--only",
        "chapters/colliding_adds",
    ]
    environment = {**os.environ, "PYTHONPATH": str(tmp_path / "installed")}
    subprocess.run(command, cwd=tmp_path, env=environment, check=True)
    assert (
        "casebook-explorer" in (tmp_path / "_build/html/chapters/colliding_adds.html").read_text()
    )
