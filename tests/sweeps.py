"""A sweep asks one question of every case, page or program, and `make test` takes a share of it.

    @pytest.mark.sweep(4)             # four of this test's parameter sets
    @pytest.mark.sweep(4, by="name")  # all the sets that have one of four values of `name`
    for program in share(programs, 4): ...

The share is taken from what `-k` or a test's id has selected, and is the same in every run.
With CASEBOOK_EXHAUSTIVE=1, as in CI, every sweep is whole.
"""

import hashlib
import os
from collections import defaultdict

import pytest

EXHAUSTIVE = os.environ.get("CASEBOOK_EXHAUSTIVE", "") not in ("", "0")


def share(names, count):
    """In their own order. A new name displaces at most one of those that were chosen."""
    names = list(dict.fromkeys(names))
    if EXHAUSTIVE:
        return names
    chosen = sorted(names, key=lambda name: hashlib.sha256(str(name).encode()).digest())[:count]
    return [name for name in names if name in chosen]


def _left_out(items):
    sweeps = defaultdict(dict)
    for item in items:
        for node, mark in item.iter_markers_with_node("sweep"):
            by, test = mark.kwargs.get("by"), item.nodeid.partition("[")[0]
            # A module's mark takes one share for all of its tests.
            sweep = test if node is item else node.nodeid, *mark.args
            sweeps[sweep][item] = item.callspec.params[by] if by else item.name
    for (_, count), names in sweeps.items():
        chosen = share(names.values(), count)
        yield from (item for item, name in names.items() if name not in chosen)


@pytest.hookimpl(trylast=True)  # after -k and -m have chosen
def pytest_collection_modifyitems(config, items):
    left_out = dict.fromkeys(_left_out(items))
    config.hook.pytest_deselected(items=list(left_out))
    items[:] = [item for item in items if item not in left_out]


def pytest_report_header():
    return "sweeps: whole" if EXHAUSTIVE else "sweeps: a share (CASEBOOK_EXHAUSTIVE=1 runs all)"
