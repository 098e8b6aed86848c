"""HTML that shows alike in the book and in JupyterLab, and the escaping that keeps text text."""

import base64
import json
import re
import zlib
from dataclasses import dataclass
from functools import cache
from html import escape
from importlib import resources
from numbers import Integral, Real

from casebook.model.run import Run, Where
from casebook.report.roles import ROLES, RULE, mark_colour, role

Source = Run | Where | str  # where a result came from: a run, or words such as "derived"


@dataclass(frozen=True, repr=False)
class Html:
    """Shown by being a cell's last value. `a + b` shows one after the other."""

    body: str
    assets: tuple[str, ...] = ()  # stylesheets and scripts beyond the common one

    def __add__(self, other: "Html") -> "Html":
        return Html(self.body + other.body, tuple(dict.fromkeys(self.assets + other.assets)))

    def __html__(self) -> str:
        return self.body  # which tells a template that it is markup already

    def __repr__(self) -> str:
        return "<HTML output; open this notebook in JupyterLab to see it>"

    def _repr_html_(self) -> str:
        # Each output brings its own styles, since a notebook has nowhere else to keep them.
        styles = "".join(asset(n) for n in ("common.css", *self.assets) if n.endswith(".css"))
        code = "\n".join(asset(name) for name in self.assets if name.endswith(".js"))
        script = f"<script>{code}</script>" if code else ""
        return (
            f'<div class="cb tex2jax_ignore mathjax_ignore"><style>{styles}</style>'
            f"{self.body}{script}</div>"
        )


@cache
def asset(name: str) -> str:
    """A file of `report/assets`, or with a name such as "book/runner/runner.css", of that one."""
    folder, _, file = name.rpartition("/")
    text = (resources.files("casebook") / (folder or "report") / "assets" / file).read_text("utf-8")
    if name.endswith(".css"):
        return re.sub(r"\s+", " ", re.sub(r"/\*.*?\*/", "", text, flags=re.DOTALL))
    return text


def prose(markdown: str) -> str:
    """Inline Markdown as HTML. Any HTML in it stays text."""
    from markdown_it import MarkdownIt  # slow to import, and reports have no need of it

    return str(MarkdownIt("commonmark", {"html": False}).renderInline(markdown))


def paragraph(markdown: str) -> Html:
    """Prose that was computed, set like the prose around it."""
    return Html(f'<p class="cb-prose">{prose(markdown)}</p>')


def with_code(text: str) -> str:
    """Plain text in which backticks mark code."""
    return re.sub(r"`([^`]+)`", r"<code>\1</code>", escape(text))


def plural(count: int, noun: str, nouns: str = "") -> str:
    return f"{count:,} {noun if count == 1 else nouns or noun + 's'}"


def text_of(value: object) -> str:
    """A value as a cell or a table shows it."""
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    if isinstance(value, bool | Integral) or not isinstance(value, Real):
        return str(value)
    number = float(value)
    return f"{number:.0f}" if number.is_integer() and abs(number) < 1e9 else f"{number:.3g}"


def compressed(data: object) -> str:
    """Deflated JSON in base64, which also leaves nothing that HTML could take for markup."""
    text = json.dumps(data, separators=(",", ":"), allow_nan=False)
    return base64.b64encode(zlib.compress(text.encode("ascii"))).decode("ascii")


def where_label(source: Source) -> str:
    where = source.where if isinstance(source, Run) else source
    return f'<span class="cb-where">{escape(str(where))}</span>'


def caption_html(caption: str, source: Source | None) -> str:
    label = "" if source is None else where_label(source)
    return f'<div class="cb-caption">{prose(caption)} {label}</div>' if caption or label else ""


@cache
def swatch_uri(name: str) -> str:
    style = role(name)
    colour = mark_colour(style)
    picture = (
        '<svg xmlns="http://www.w3.org/2000/svg" viewBox="-.4 -.4 1.8 1.8">'
        f'<rect x="-.35" y="-.35" width="1.7" height="1.7" rx=".2" fill="{style.fill}" '
        f'stroke="{RULE}" stroke-width=".1"/><path d="M.5 .5{style.mark}" stroke="{colour}" '
        f'fill="{colour if style.solid else "none"}" stroke-width=".17" stroke-linecap="round"/>'
        "</svg>"
    )
    return svg_uri(picture)


def _arrow_swatch_uri(name: str) -> str:
    style = role(name)
    dashes = " ".join(f"{length / 2:g}" for length in style.dashes) or "none"
    head = "M9 5l5 2.5l-5 2.5" + ("m0-2.5h5" if style.head == "open" else "z")
    fill = {"solid": style.ink, "hollow": "#fff", "open": "none"}[style.head]
    return svg_uri(
        '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 15 15">'
        f'<path d="M0 7.5h10" stroke="{style.ink}" stroke-width="1.4" stroke-dasharray="{dashes}"/>'
        f'<path d="{head}" fill="{fill}" stroke="{style.ink}"/></svg>'
    )


def svg_uri(picture: str) -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(picture.encode()).decode("ascii")


def swatch(name: str) -> str:
    return (
        f'<img class="cb-swatch cb-art dark-light" width="15" height="15" alt="" '
        f'src="{swatch_uri(name)}">'
    )


def roles_for_scripts() -> list[dict[str, object]]:
    return [
        {
            "name": name,
            "meaning": style.meaning,
            "fill": style.fill,
            "ink": style.ink,
            "text": style.text,
            "mark": style.mark,
            "markColour": mark_colour(style),
            "solid": style.solid,
            "dashes": style.dashes,
            "head": style.head,
            "swatch": swatch_uri(name),
            "arrowSwatch": _arrow_swatch_uri(name),
        }
        for name, style in ROLES.items()
    ]
