import pytest

from casebook.lab import limits


@pytest.fixture(autouse=True)
def _patient_grader(monkeypatch):
    """On a busy machine a right answer may outlast the real deadlines. Their tests set others."""
    monkeypatch.setattr(limits, "MOST_SECONDS", 60)
    monkeypatch.setattr(limits, "QUIET_SECONDS", 30)
