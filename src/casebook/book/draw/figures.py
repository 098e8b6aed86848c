"""Static figures, each with a caption, alt text and the place its data came from.

figures.figure([panels.threads(run), panels.memory(run, "window")],
               caption="Who touches the window.", alt="...", where=run)
"""

from collections.abc import Mapping, Sequence
from itertools import groupby

from casebook.book.draw import renderer
from casebook.book.draw.scene import Panel, Table, check_links
from casebook.book.draw.tables import table_html
from casebook.book.markup import render
from casebook.report.markup import Html, Source, svg_uri
from casebook.report.roles import role

# Each figure is laid out for three widths, since one shrunk to a phone's could not be read.
WIDE, MIDDLE, NARROW = 720, 460, 300


def figure(
    panels: Sequence[Panel],
    *,
    caption: str,
    alt: str,
    where: Source,
    legend: Mapping[str, str] | None = None,
) -> Html:
    """The panels, one under another. `legend` gives other words for roles; "" hides one."""
    if not caption.strip():
        raise ValueError("a figure needs a caption")
    body = panels_html(panels, alt, legend or {})
    return render("figure.html", body=body, caption=caption, source=where)


def panels_html(panels: Sequence[Panel], alt: str, legend: Mapping[str, str]) -> Html:
    check_links(panels)
    for name in legend:
        role(name)
    parts = []
    for is_table, group in groupby(panels, lambda panel: isinstance(panel, Table)):
        together = list(group)
        if is_table:
            parts += [table_html(panel) for panel in together if isinstance(panel, Table)]
        else:
            parts.append(_picture(together, alt))
    return render("panels.html", parts=parts, legend=renderer.legend(panels, legend))


def _picture(panels: Sequence[Panel], alt: str) -> Html:
    """An `img`, since a notebook that is not trusted drops inline SVG."""
    if not alt.strip():
        raise ValueError("a figure needs alt text")
    wide, middle, narrow = (svg_uri(renderer.svg(panels, w)) for w in (WIDE, MIDDLE, NARROW))
    return render("picture.html", wide=wide, middle=middle, narrow=narrow, alt=alt)
