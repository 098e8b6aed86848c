"""The book's HTML, from the Jinja templates in `templates/`.

    render("table.html", rows=rows)  # an Html

Every value is escaped, unless it is an `Html` or has been through one of the filters below.
"""

from collections.abc import Callable
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from casebook.report import markup
from casebook.report.markup import Html


def _as_markup(function: Callable[..., str]) -> Callable[..., Markup]:
    """For a function that escapes its arguments itself."""
    return lambda *arguments: Markup(function(*arguments))


_TEMPLATES = Environment(
    loader=PackageLoader("casebook.book"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {
    "prose": _as_markup(markup.prose),  # inline Markdown
    "with_code": _as_markup(markup.with_code),  # plain text with `code`
    "where": _as_markup(markup.where_label),  # a Run, a Where or words, as a label of origin
    "caption": _as_markup(markup.caption_html),  # text | caption(where)
    "swatch": _as_markup(markup.swatch),  # a role's name
}


def render(template: str, /, **values: Any) -> Html:
    """The result needs the stylesheets and scripts of each `Html` among `values`."""
    parts = [value for value in values.values() if isinstance(value, Html)]
    assets = tuple(dict.fromkeys(name for part in parts for name in part.assets))
    return Html(_TEMPLATES.get_template(template).render(values), assets)
