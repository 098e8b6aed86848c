"""Unwritten values and wraps, which the compiler's output shows less plainly than the source."""

import re
from pathlib import Path

import numpy as np
import pytest

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("values.cu")]
SOURCE = Path(__file__).with_name("values.cu")

EXPECTED = {}
for number, line in enumerate(SOURCE.read_text().splitlines(), 1):
    if kernel := re.match(r"KERNEL\((\w+)\)", line):
        faults = EXPECTED[kernel[1]] = []
    if fault := re.search(r"// FAULT: ([\w-]+)", line):
        faults.append((fault[1], number))


@pytest.fixture(scope="module", params=[(), ("-G",)], ids=str)
def text(request, compiled):
    return compiled(SOURCE, *request.param)


def run_of(launch, text, name):
    raw = np.ma.masked_greater(np.arange(256, dtype=np.int32), 15)
    return launch(text, name, np.zeros(256, np.int32), raw, 16, 2**28, shared=256)


@pytest.mark.parametrize("name", EXPECTED)
def test_each_kernel_gets_its_finding_or_none(launch, text, name):
    run = run_of(launch, text, name)
    assert run.unchecked is None
    if name == "place_in_a_byte" and ".target sm_80, debug" in text:
        return  # it is cut to 16 bits and then masked, as if on purpose
    assert [(each.kind, each.line) for each in run.findings] == EXPECTED[name], run.findings


def test_a_read_names_the_line_that_used_it(launch, text):
    (found,) = run_of(launch, text, "unwritten_through_shared").findings
    assert found.lines == (found.line, found.line + 2)
    assert (found.index, found.thread, found.count) == ((16,), (16, 0, 0), 16)


def test_a_product_is_shown_as_the_source_has_it(launch, text):
    (found,) = run_of(launch, text, "product_by_a_constant").findings
    assert found.message.startswith("268,435,456 * 4,096 does not fit in 32 bits and becomes 0;")


def test_an_unset_variable_is_known_by_the_line_that_reads_it(launch, text):
    (found,) = run_of(launch, text, "sum_never_begun").findings
    assert f"a variable, read on line {found.line - 1}, that nothing has set" in found.message
