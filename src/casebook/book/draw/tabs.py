"""The same thing in both languages. A notebook folds the C++ away, and the site has tabs."""

from bs4 import BeautifulSoup

from casebook.book.markup import render
from casebook.report.markup import Html

LANGUAGES = {"numba": "numba.cuda", "cpp": "CUDA C++"}


def tabs(numba: Html, cpp: Html | None) -> Html:
    return numba if cpp is None else render("tabs.html", numba=numba, cpp=cpp)


def as_tab_sets(html: str, name: str) -> str:
    """Turn what `tabs` made into sphinx-design's tabs, which keep one language on every page.

    Its directive cannot be used, since these stand in a cell's output. `name` must be unique.
    """
    if 'class="cb-tabs"' not in html:
        return html
    parsed = _parsed(html)
    for number, pair in enumerate(parsed.select(".cb-tabs")):
        pair.select(":scope > details > summary")[0].decompose()
        contents = [Html(side.decode_contents()) for side in pair.find_all(recursive=False)]
        sides = zip(LANGUAGES.items(), contents, strict=True)
        pair.replace_with(
            _parsed(render("tab_set.html", name=f"{name}-{number}", sides=sides).body)
        )
    return str(parsed)


def _parsed(html: str) -> BeautifulSoup:
    return BeautifulSoup(html, "html.parser", preserve_whitespace_tags={"div"})  # code's indents
