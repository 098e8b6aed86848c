"""The stand-in answers edge_cases.cu as a GPU did. `record_edge_cases.py` made the recording."""

import hashlib
import json
from pathlib import Path

import pytest

HERE = Path(__file__).parent
RECORDING = json.loads((HERE / "edge_cases.json").read_text())
# The card waited, but CUDA does not promise to, so a program may not count on it.
UNPROMISED_WAITS = (
    "cudaMemcpyAsync(managed, d, 64, D2H)",
    "cudaMemcpyToSymbol(variable, host, 64)",
    "cudaHostRegister(other, 64, 0)",
)
# After a store into a node's own copy of an argument, which CUDA's header forbids.
UNDEFINED = "result() = 9"

pytestmark = pytest.mark.slow


@pytest.fixture
def printed(check, built):
    def run(section):
        lines = check(built("edge_cases.cu"), section)[1].splitlines()
        return [line for line in lines if "Assertion `" not in line]  # which is on stderr

    return run


def test_the_recording_is_of_this_program():
    assert RECORDING["source"] == hashlib.sha256((HERE / "edge_cases.cu").read_bytes()).hexdigest()


@pytest.mark.parametrize("section", sorted(RECORDING["printed"].keys() - {"attributes"}))
def test_each_call_does_what_it_did_on_the_card(printed, section):
    for ours, cards in zip(printed(section), RECORDING["printed"][section], strict=True):
        if cards.removesuffix(": waits") in UNPROMISED_WAITS:
            assert ours == cards.replace("waits", "returns")
        elif cards != UNDEFINED:
            assert ours == cards


def test_an_attribute_is_the_cards_or_denies_a_feature(printed):
    claimed = {line for line in printed("attributes") if not line.endswith(" 0")}
    assert len(claimed) > 40 and claimed <= set(RECORDING["printed"]["attributes"])
