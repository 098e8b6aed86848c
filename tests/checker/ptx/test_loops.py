"""A compiler's loops at the step limit. Those that count are told from those that are stuck."""

import re
from pathlib import Path

import numpy as np
import pytest

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("loops.cu")]
SOURCE = Path(__file__).with_name("loops.cu")


@pytest.fixture(scope="module", params=[(), ("-G",)], ids=str)
def text(request, compiled):
    return compiled(SOURCE, *request.param)


@pytest.mark.parametrize("name", re.findall(r"(?m)^KERNEL\((\w+)", SOURCE.read_text()))
def test_the_advice_says_whether_it_will_end(launch, text, name):
    run = launch(text, name, np.zeros(64, np.float32), 10**9, 1, 0, steps=10_000)
    assert "no thread has finished in 10,000 steps" in run.error and "loops.cu" in run.error
    # With -G the step and the bound are worked out again in each turn.
    if name not in ("ends_by_strides", "ends_inside_another") or ", debug" not in text:
        assert ("Its count is fixed, so it will end" in run.error) == name.startswith("ends")


@pytest.mark.parametrize("name", ["ends_counting_up", "ends_counting_down", "ends_inside_another"])
def test_a_loop_that_makes_headway_may_go_past_the_limit(launch, text, name):
    out = np.zeros(64, np.float32)
    turns = {"ends_counting_up": 400, "ends_counting_down": 1200}.get(name, 60)
    assert launch(text, name, out, turns, 1, 0, steps=10_000).clean
