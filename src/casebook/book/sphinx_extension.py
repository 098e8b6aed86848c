"""Spares Sphinx work that the site has no use for. _config.yml names this module."""

import gc
from typing import Any


def setup(app: Any) -> dict[str, bool]:
    gc.set_threshold(50_000)  # a page is many small objects, of which few are garbage
    app.connect("env-updated", _index_nothing)
    return {"parallel_read_safe": True}


def _index_nothing(_app: Any, environment: Any) -> None:
    """Pagefind's index takes the place of Sphinx's."""
    for page in environment.found_docs:
        environment.metadata[page]["no-search"] = True
