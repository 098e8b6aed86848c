"""The same thing in both languages. A notebook folds the C++ away, and the site has tabs."""

from bs4 import BeautifulSoup, Tag

from casebook.book.markup import render
from casebook.report.markup import Html

LANGUAGES = {"numba": "numba.cuda", "cpp": "CUDA C++"}


def tabs(numba: Html, cpp: Html | None) -> Html:
    return numba if cpp is None else render("tabs.html", numba=numba, cpp=cpp)


def as_tab_set(pair: Tag, name: str) -> None:
    """Turn what `tabs` made into sphinx-design's tabs, which keep one language on every page.

    Its directive cannot be used, since these stand in a cell's output.
    """
    numba, cpp = pair.find_all(recursive=False)
    cpp.find_all("summary", limit=1)[0].decompose()
    contents = [Html(side.decode_contents()) for side in (numba, cpp)]
    sides = zip(LANGUAGES.items(), contents, strict=True)
    tab_set = render("tab_set.html", name=name, sides=sides).body
    pair.replace_with(BeautifulSoup(tab_set, "html.parser"))
