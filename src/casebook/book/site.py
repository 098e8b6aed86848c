"""Turn pages whose notebooks have run into a site, with Jupyter Book."""

import json
import shutil
import sys
import tempfile
from collections.abc import Callable, Collection
from pathlib import Path

import yaml

from casebook.book import BuildError, environment, search, sources, wheel
from casebook.book.cache import Cache
from casebook.book.mystery_programs import PREFIX
from casebook.book.pages import prepare
from casebook.book.repository import Repository
from casebook.book.runner import install, mysteries
from casebook.book.runner.labs import add_forms
from casebook.hardware import process

TIMEOUT = 900.0

_JUPYTER_BOOK = [sys.executable, "-P", "-c", "from jupyter_book.cli.main import main; main()"]
_LINK_WARNINGS = ("[myst.xref_missing]", "[ref.doc]", "[ref.ref]")


def render(
    book: Path,
    executed: Path,
    target: Path,
    only: Collection[str] = (),
    repository: Repository | None = None,
    report: Callable[[str], None] = print,
    cache: Cache | None = None,
) -> list[str]:
    """Make the site at `target`, which must not exist. `executed` mirrors `book`'s notebooks.

    Any warning raises BuildError. The exception is a link that leads nowhere in a site of `only`
    some pages, since it may lead to a page left out: those warnings are returned.
    """
    pages = sources.pages(book, only)
    labs = [page for page in pages if page.parent.name == sources.LABS]
    with tempfile.TemporaryDirectory() as folder:
        stage = Path(folder, "book").resolve()
        stage.mkdir()
        sources.stage(book, stage)
        sources.copy_reproducers(stage, only)
        for page in pages:
            shutil.copyfile((executed if page.suffix == ".ipynb" else book) / page, stage / page)
        chapters = [page for page in pages if page.suffix == ".ipynb" and page not in labs]
        for chapter in chapters:
            prepare(stage / chapter)
        install.add_to_pages(stage)
        for lab in labs:
            is_mystery = lab.stem.startswith(PREFIX)
            (mysteries.add_forms if is_mystery else add_forms)(stage / lab, book / lab)
        if only:
            (stage / "_toc.yml").write_text(_contents(pages), encoding="utf-8")
        if repository:
            _set_theme_options(stage / "_config.yml", repository.theme_options)
            for lab in labs:
                repository.add_colab_button(stage / lab)

        def make() -> list[str]:
            report("Running Jupyter Book")
            warnings = _run_jupyter_book(stage, partial=bool(only))
            shutil.move(stage / "_build" / "html", target)
            search.install(target, [page.with_suffix(".html") for page in pages])
            return warnings

        links, reused = cache.site(stage, target, make, bool(only)) if cache else (make(), False)
    if reused:
        report("Reusing what Jupyter Book made of these same pages")
    sources.copy_reproducers(target, only)
    for page in (*chapters, *labs):  # the theme offers these for download, to open in Jupyter
        shutil.copyfile(executed / page, target / "_sources" / page)
    install.add_runtime(target, report)
    package = wheel.build(target)
    if repository:
        repository.write_colab_labs([book / lab for lab in labs], package, target)
    (target / ".nojekyll").touch()  # or GitHub Pages hides _static
    return links


def _run_jupyter_book(stage: Path, partial: bool) -> list[str]:
    strict = [] if partial else ["--warningiserror", "--keep-going"]
    options = ["--nitpick", "--quiet", *strict]
    command = [*_JUPYTER_BOOK, "build", str(stage), *options]
    ended = process.run(command, TIMEOUT, env=environment.for_notebooks())
    messages = _messages(ended.stderr.replace(f"{stage}/", ""))
    links = [line for line in messages if partial and line.endswith(_LINK_WARNINGS)]
    warned = any(
        level in line and line not in links
        for line in messages
        for level in ("WARNING: ", "ERROR: ", "CRITICAL: ")
    )
    if ended.status is None:
        raise BuildError(f"Jupyter Book did not finish in {TIMEOUT:g} s")
    if ended.status != 0 or warned:
        said = "\n".join(messages) or ended.stdout.strip()
        raise BuildError(f"Jupyter Book failed; warnings count as errors:\n{said}")
    return links


def _set_theme_options(file: Path, options: dict[str, object]) -> None:
    config = yaml.safe_load(file.read_bytes())
    config["sphinx"]["config"]["html_theme_options"] |= options
    file.write_text(yaml.safe_dump(config), encoding="utf-8")


def _contents(pages: list[Path]) -> str:
    first, *others = map(sources.docname, pages)
    chapters = {"chapters": [{"file": name} for name in others]} if others else {}
    return json.dumps({"format": "jb-book", "root": first, **chapters})  # JSON is YAML


def _messages(stderr: str) -> list[str]:
    """What Sphinx said, without the traceback that Jupyter Book adds after any warning."""
    said, _, traceback = process.without_colour(stderr).partition("Traceback (most recent call")
    causes = [line for line in traceback.splitlines()[1:] if line.strip() and line[0] not in " ="]
    return [line for line in said.splitlines() if line.strip()] or causes
