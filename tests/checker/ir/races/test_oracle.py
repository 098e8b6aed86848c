"""The real race detector and the oracle must agree on generated kernels.

For a larger batch than CI's, set CASEBOOK_RACE_SEEDS to the number of kernels.
"""

import os
from collections import Counter

import pytest

from ....sweeps import EXHAUSTIVE
from .kernels import FAMILIES, Generator
from .oracle import Oracle

SEEDS = int(os.environ.get("CASEBOOK_RACE_SEEDS", 200 if EXHAUSTIVE else 70))
ORDERS = [
    {},
    {"interleave": "none"},
    {"interleave": "lanes", "warp_order": "reverse"},
    {"interleave": "warps"},
    {"order": 1},
    {"order": 2},
]


def compared(k, seed, options):
    """Returns the family of each access that could have raced, with whether it races."""
    kernel = Generator(k, seed)
    oracle = Oracle(kernel.tests, kernel.votes, kernel.waits)
    run = kernel.run(kernel.blocks, listeners=[oracle], **options)
    assert not run.unchecked
    # More than whether each item has a race: just which accesses race with an earlier one.
    racing = {later.number for _, later in oracle.races}
    found = [finding for finding in run.findings if finding.kind == "race"]
    assert oracle.reported == racing, (seed, options)
    lines = {step.line for pair in oracle.races for step in pair}
    assert {line for finding in found for line in finding.lines} == lines, (seed, options)
    return {
        (kernel.families[later.line], later.number in racing)
        for later in oracle.conflicting
        if later.line in kernel.data_lines
    }


@pytest.mark.slow
def test_the_detector_agrees_with_the_oracle(k, monkeypatch):
    monkeypatch.setattr("casebook.checker.checks.races.wording._MOST_RIVALS", 1000)
    # This would mark reads of unwritten shared memory that lost a race, as if they were later.
    monkeypatch.setattr("casebook.checker.checks.uninitialized._lost_races", lambda *_: [])
    # Two strong accesses that need fences do not race, and test_messages.py has their rules.
    monkeypatch.setattr("casebook.checker.checks.races.messages.order_matters", lambda *_: False)
    seen = Counter()
    for seed in range(SEEDS):
        for options in (ORDERS[0], ORDERS[1 + seed % 5]):
            seen.update(compared(type(k)(), seed, options))
    print(sorted(seen.items()))
    for family in FAMILIES:
        assert min(seen[family, True], seen[family, False]) > SEEDS / 20, family
