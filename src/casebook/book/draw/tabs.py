"""The same thing in both languages. A notebook folds the second away, and the site has tabs."""

import itertools
import re

from casebook.book.markup import render
from casebook.report.markup import Html

LANGUAGES = {"numba": "numba.cuda", "cpp": "CUDA C++"}
CPP_LEADS = {"cpp": "CUDA C++", "numba": "numba model"}

# As tabs.html and cpp_leads.html write them. To parse all of the listings within took seconds.
_FOLDED = re.compile(
    r'(?s)<div class="cb-tabs"><div class="cb-in-(?P<first>\w+)">(?P<shown>.*?)</div>\s*'
    r'<details class="cb-in-\w+"><summary>.*?</summary>(?P<folded>.*?)</details></div><!--tabs-->'
)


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
    numbers = itertools.count()

    def as_tab_set(pair: re.Match[str]) -> str:
        # A reader who chose numba on another page must still meet the fault before its model.
        is_led = pair["first"] == "cpp"
        labels, group = (CPP_LEADS, "program") if is_led else (LANGUAGES, "language")
        sides = zip(labels.items(), map(Html, pair.group("shown", "folded")), strict=True)
        return render("tab_set.html", name=f"{name}-{next(numbers)}", sides=sides, group=group).body

    changed = _FOLDED.sub(as_tab_set, html)
    if 'class="cb-tabs"' in changed:
        raise ValueError("tabs cannot stand within tabs")
    return changed
