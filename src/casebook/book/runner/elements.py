"""The markup that the site's script turns into runners. Without the script, what it wraps shows."""

import json
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace
from html import escape
from typing import Any

from casebook.book.case import Case, Variant
from casebook.book.variants import unmarked
from casebook.hardware.flags import as_flags
from casebook.model.schedules import INTERLEAVINGS

_NO_SCRIPTS = '<noscript><p class="cb-note">To run a program here, turn scripts on.</p></noscript>'


def element(tag: str, settings: Mapping[str, Any], still: str = "") -> str:
    return f'<{tag} data-settings="{escape(json.dumps(settings))}">{still}</{tag}>'


def program(name: str, source: str, variant: Variant | None = None) -> dict[str, Any]:
    """`variant` says how to run it so that its fault shows, which is filled in for the reader."""
    if variant is None:
        variant = Variant(name, order={"orders": 4} if "# FAULT: order-dependent" in source else {})
    options = {
        "arguments": shlex.join(as_flags(variant.parameters)),
        **dict(zip(variant.order, as_flags(variant.order, ",")[1::2], strict=True)),
    }
    shown = {"label": variant.label, "note": variant.note, "options": options}
    return {"name": name, "source": source, **shown}


def variants(case: Case) -> list[dict[str, Any]]:
    return [
        program(
            case.file_name(name),
            unmarked(case.source(name)),
            replace(variant, order=variant.order or case.order),
        )
        for name, variant in case.menu.items()
    ]


def runner(
    programs: Sequence[Mapping[str, Any]],
    chosen: str,
    still: str = "",
    *,
    line: int = 1,
    last_line: int | None = None,
    flags: Sequence[str] = (),
    order: Mapping[str, str] | None = None,
    tag: str = "casebook-runner",
) -> str:
    """`chosen` names the program to open, at `line`. Runners of one file share its text.

    The listing on show runs from `line` to `last_line`.
    """
    if order is None:
        order = next(one["options"] for one in programs if one["name"] == chosen)
    options = {**order, "arguments": shlex.join(flags) or order.get("arguments", "")}
    settings = {"programs": programs, "chosen": chosen, "line": line}
    return (
        element(
            tag,
            {**settings, "lastLine": last_line, "options": options, "interleavings": INTERLEAVINGS},
            still,
        )
        + _NO_SCRIPTS
    )
