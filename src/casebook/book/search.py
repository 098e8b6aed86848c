"""The site's search. Pagefind indexes what a reader sees, with each section as a document.

It takes the place of Sphinx's search, which also indexes hidden code and solutions.
"""

import re
import tempfile
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import pagefind_bin
from bs4 import BeautifulSoup, Tag

from casebook.book import BuildError, sources
from casebook.book.markup import render
from casebook.hardware import process
from casebook.report.markup import asset

FOLDER = "pagefind"
TIMEOUT = 120.0

# Folds hold answers and full reports, except the card's, which holds what people search for.
_UNSEARCHED = (
    "script, style, noscript, nav, details:not(.cb-card > *), [data-pagefind-ignore], "
    "[data-settings], [data-pack], .headerlink, .toctree-wrapper, .cell_input, .cb-listing, "
    ".cb-number, .cb-legend, .cb-where, .casebook-where, .cb-prints, .cb-command"
)
_BLOCKS = "p, li, dt, dd, div, pre, th, td, label, br, .cb-note, .cb-tag"
_IN_WORDS = "_+=^"  # or Pagefind drops them, and cannot find += or 2^29
_RAISED = re.compile("[\u2070\u00b9\u00b2\u00b3\u2074-\u2079]+")


class Section(NamedTuple):
    anchor: str
    heading: str
    text: str


def install(site: Path, pages: Iterable[Path]) -> None:
    """`pages` are the HTML files to search, relative to `site`."""
    with tempfile.TemporaryDirectory() as folder:
        for number, document in enumerate(one for page in pages for one in _documents(site, page)):
            Path(folder, f"{number}.html").write_text(document, encoding="utf-8")
        options = ["--site", folder, "--output-path", str((site / FOLDER).resolve())]
        # The search page reads every result, so one request for them all is the quickest.
        options += ["--include-characters", _IN_WORDS, "--max-fragments", "1"]
        ended = process.run([pagefind_bin.get_executable(), *options], TIMEOUT, cwd=Path(folder))
    if ended.status != 0:
        raise BuildError(f"Pagefind could not index the site:\n{ended.stderr}")
    # These are the two scripts that the theme loads for its search.
    (site / "searchindex.js").write_text("", encoding="utf-8")
    (site / "_static/searchtools.js").write_text(asset("book/search.bundle.js"), encoding="utf-8")


def sections(html: str) -> list[Section]:
    """In the page's order. Each entry of a glossary is a section too, under its term."""
    article = BeautifulSoup(html, "html.parser").select("article.bd-article")[0]
    for hidden in article.select(_UNSEARCHED):
        hidden.extract()
    for power in article.select("sup"):
        power.insert(0, "^")
    for block in article.select(_BLOCKS):
        block.insert_before(" ")
        block.insert_after(" ")
    found = []
    # Each is taken out first, or its parent would hold its text too.
    for section in [section.extract() for section in article.select("section")]:
        anchor, heading = str(section["id"]), section.select("h1, h2, h3, h4")[0].extract()
        entries = [
            Section(anchor, _text(term), _text(meaning))
            for glossary in [one.extract() for one in section.select("dl.myst")]
            for term, meaning in zip(glossary.select("dt"), glossary.select("dd"), strict=True)
        ]
        found += [Section(anchor, _text(heading), _text(section)), *entries]
    return found


def _documents(site: Path, page: Path) -> Iterator[str]:
    found = sections((site / page).read_text(encoding="utf-8"))
    title = found[0].heading
    if page.parent.name == sources.LABS:  # whose text is much the same from one to the next
        found = [found[0]._replace(text="")]
    for section in found:
        address = f"{page.as_posix()}#{section.anchor}"
        yield render("searched.html", title=title, address=address, section=section).body


def _text(element: Tag) -> str:
    text = " ".join(element.get_text().split())
    return _RAISED.sub(lambda power: "^" + unicodedata.normalize("NFKC", power[0]), text)
