"""The site's search. Pagefind indexes what a reader sees, with each section as a document.

It takes the place of Sphinx's search, which also indexes hidden code and solutions.
"""

import re
import tempfile
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import lxml.html
import pagefind_bin
from lxml.html import HtmlElement

from casebook.book import BuildError, sources
from casebook.book.markup import render
from casebook.hardware import process
from casebook.report.markup import asset

FOLDER = "pagefind"
TIMEOUT = 120.0

_UNSEARCHED_TAGS = {"script", "style", "noscript", "nav"}
_UNSEARCHED_ATTRIBUTES = {"data-pagefind-ignore", "data-settings", "data-pack"}
_UNSEARCHED_CLASSES = {
    *("headerlink", "toctree-wrapper", "cell_input", "cb-listing", "cb-number", "cb-legend"),
    *("cb-where", "casebook-where", "cb-prints", "cb-command"),
}
_BLOCK_TAGS = {"p", "li", "dt", "dd", "div", "pre", "th", "td", "label", "br"}
_BLOCK_CLASSES = {"cb-note", "cb-tag"}
_IN_WORDS = "_+=^"  # or Pagefind drops them, and cannot find += or 2^29
_RAISED = re.compile("[\u2070\u00b9\u00b2\u00b3\u2074-\u2079]+")
_PARSER = lxml.html.HTMLParser(huge_tree=True)  # or it would cut a large page short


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
    (article,) = lxml.html.document_fromstring(html, _PARSER).find_class("bd-article")
    _keep_what_is_read(article)
    found = []
    # Each is taken out first, or its parent would hold its text too.
    for section in _taken_out(article.iter("section")):
        (heading,) = _taken_out([next(section.iter("h1", "h2", "h3", "h4"))])
        anchor = section.attrib["id"]
        entries = [
            Section(anchor, _text(term), _text(meaning))
            for glossary in _taken_out(one for one in section.iter("dl") if "myst" in one.classes)
            for term, meaning in zip(glossary.iter("dt"), glossary.iter("dd"), strict=True)
        ]
        found += [Section(anchor, _text(heading), _text(section)), *entries]
    return found


def _keep_what_is_read(parent: HtmlElement) -> None:
    for element in list(parent.iterchildren("*")):
        classes = element.get("class", "").split()
        if (
            element.tag in _UNSEARCHED_TAGS
            or not _UNSEARCHED_ATTRIBUTES.isdisjoint(element.attrib)
            or not _UNSEARCHED_CLASSES.isdisjoint(classes)
            # Folds hold answers and full reports, but the card's holds what people search for.
            or (element.tag == "details" and "cb-card" not in parent.classes)
        ):
            element.drop_tree()
            continue
        _keep_what_is_read(element)
        if element.tag == "sup":
            element.text = f"^{element.text or ''}"
        if element.tag in _BLOCK_TAGS or not _BLOCK_CLASSES.isdisjoint(classes):
            element.text, element.tail = f" {element.text or ''}", f" {element.tail or ''}"


def _taken_out(elements: Iterable[HtmlElement]) -> list[HtmlElement]:
    taken = list(elements)
    for element in taken:
        element.drop_tree()
    return taken


def _documents(site: Path, page: Path) -> Iterator[str]:
    found = sections((site / page).read_text(encoding="utf-8"))
    title = found[0].heading
    if page.parent.name == sources.LABS:  # whose text is much the same from one to the next
        found = [found[0]._replace(text="")]
    for section in found:
        address = f"{page.as_posix()}#{section.anchor}"
        yield render("searched.html", title=title, address=address, section=section).body


def _text(element: HtmlElement) -> str:
    text = " ".join(element.text_content().split())
    return _RAISED.sub(lambda power: "^" + unicodedata.normalize("NFKC", power[0]), text)
