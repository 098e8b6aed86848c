"""What a report says of a sanitizer tool must fit the findings that it shows."""

from dataclasses import replace
from pathlib import Path

import pytest

from casebook.hardware import sanitizer
from casebook.model.run import Launch, Run, Where
from casebook.report import reports, wording

CAPTURED = Path(__file__).parents[1] / "hardware/captured"
DENIALS = ("no whole run to judge", "could not run", "reports nothing")
ENDINGS = [{"stopped": "cudaErrorInvalidValue"}, {"timed_out": True}, {"launched": False}, {}]


def run_of(log, facts):
    tool = log.partition("-")[0]
    text = (CAPTURED / f"{log}.log").read_text()
    findings, verdict = sanitizer.parse(tool, text, **{"launched": True, **facts})
    launch = Launch("kernel", (1, 1, 1), (32, 1, 1))
    return Run("a.cu", Where("gpu"), launches=(launch,), findings=findings, sanitizer=(verdict,))


@pytest.mark.parametrize("facts", ENDINGS)
@pytest.mark.parametrize("log", ["memcheck-refused-launch", "initcheck-copy", "racecheck-cpp"])
def test_a_tool_with_a_finding_is_never_said_to_have_seen_nothing(log, facts):
    run = run_of(log, facts)
    page = reports.report(run).body
    assert run.findings and "cb-finding" in page
    assert not [words for words in DENIALS if words in page + wording.summary(run)]
    assert ("checked no further" in page) == (run.sanitizer[0].status != "ran")


@pytest.mark.parametrize("facts", ENDINGS)
def test_a_tool_reports_nothing_only_after_a_whole_run(facts):
    run = run_of("memcheck-clean", facts)
    (said,) = (words for words in DENIALS if words in reports.report(run).body)
    assert (said == "reports nothing") == run.clean == (not facts)


def test_a_refused_launch_that_is_kept_as_the_drivers_is_not_denied():
    run = run_of("memcheck-refused-launch", {})
    run = replace(run, findings=(replace(run.findings[0], found_by="driver"),))
    assert "memcheck reports nothing more." in reports.report(run).body
