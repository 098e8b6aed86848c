"""Device arrays give the values, and raise the kinds of error, that they did on a GPU."""

from pathlib import Path

from casebook.checker import cpu

CASES = Path(__file__).with_name("cases.py")


def outcomes(text):
    """Without the card's name, and without the words of each error."""
    return [line.partition(" | ")[0] for line in text.splitlines()[1:]]


def test_each_case_ends_as_it_did_on_the_gpu(capsys):
    run = cpu.run(CASES, trace=False)
    assert run.ending == "finished", run.error
    recorded = outcomes(CASES.with_suffix(".out").read_text())
    assert len(recorded) > 170 and outcomes(capsys.readouterr().out) == recorded
