"""The same thing in both languages. A notebook folds the second away, and the site has tabs."""

from bs4 import BeautifulSoup

from casebook.book.markup import render
from casebook.report.markup import Html

LANGUAGES = {"numba": "numba.cuda", "cpp": "CUDA C++"}
CPP_LEADS = {"cpp": "CUDA C++", "numba": "numba.cuda (a model)"}


def tabs(numba: Html | None, cpp: Html | None, only_models: str = "") -> Html:
    """With `only_models`, as a Case has it, the C++ comes first and numba's side says so."""
    if numba is None or cpp is None:
        return numba or cpp or Html("")
    if only_models:
        return render("cpp_leads.html", numba=numba, cpp=cpp, only_models=only_models)
    return render("tabs.html", numba=numba, cpp=cpp)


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
        # A reader who chose numba on another page must still meet the fault before its model.
        is_led = pair.select_one(":scope > div.cb-in-cpp") is not None
        labels, group = (CPP_LEADS, "program") if is_led else (LANGUAGES, "language")
        sides = zip(labels.items(), contents, strict=True)
        drawn = render("tab_set.html", name=f"{name}-{number}", sides=sides, group=group)
        pair.replace_with(_parsed(drawn.body))
    return str(parsed)


def _parsed(html: str) -> BeautifulSoup:
    return BeautifulSoup(html, "html.parser", preserve_whitespace_tags={"div"})  # code's indents
