"""The browser says what the command line says, of every program that the book offers."""

import json

import pytest

from casebook import cli
from casebook.book.case import case_names, load_case
from casebook.book.catalogue import EXAMPLES

pytestmark = pytest.mark.xdist_group("runner")  # one warm Python serves them all

PROGRAMS = {
    **{file.name: file.read_text() for file in sorted((EXAMPLES / "gallery").glob("*.py"))},
    **{
        case.file_name(variant): case.source(variant)
        for case in map(load_case, case_names())
        for variant in case.variants
    },
}

# What main returns, beyond what the program prints. Importing json would restart the page's Python.
MARK = "-- outputs --"
OUTPUTS = f"""
import numpy
def listed(values):
    # The page shows only so much output, so a long array goes by the sums of short stretches.
    if values.size > 1000:
        values = numpy.add.reduceat(values.astype(float), range(0, values.size, 8))
    return values.tolist()
returned = globals().get("main", dict)()
print({MARK!r}, [listed(numpy.ravel(value)) for value in returned.values()])
"""

FINDINGS = """all => all.map(found => [
  found.firstChild.textContent,
  [...found.querySelectorAll(".cb-line")].map(line => +line.textContent),
  found.lastChild.textContent.split(", ").at(-1)])"""


def on_the_command_line(file, capsys):
    cli.main(["check", str(file), "--json", str(file.with_suffix(".json"))])
    report = json.loads(file.with_suffix(".json").read_text())
    findings = [
        [
            f"{f['kind']}{' (warning)' * (f['severity'] == 'warning')}: {f['message']}",
            f["lines"],
            "once" if f["count"] == 1 else f"{f['count']:,} times",
        ]
        for f in report["findings"]
    ]
    return findings, capsys.readouterr().out, report["clean"] and not report["untried_answers"]


def as_lists(printed):
    return eval(printed, {"nan": float("nan"), "inf": float("inf")})


@pytest.mark.sweep(16)
@pytest.mark.parametrize("name", PROGRAMS)
def test_a_program(name, reader, playground, tmp_path, capsys):
    (file := tmp_path / name).write_text(PROGRAMS[name] + OUTPUTS)
    playground.locator("input[type=file]").set_input_files(file)
    playground.get_by_text(f"Opened {name}").wait_for()
    status = reader.press(playground)
    findings = playground.locator(".cb-finding").evaluate_all(FINDINGS)
    native_findings, native_printed, clean = on_the_command_line(file, capsys)
    assert (findings, status.startswith("Clean")) == (native_findings, clean), status
    printed, _, outputs = reader.printed(playground).partition(MARK)
    native_printed, _, native_outputs = native_printed.partition(MARK)
    assert printed == native_printed
    for ours, native in zip(as_lists(outputs), as_lists(native_outputs), strict=True):
        # Two builds of numpy may round a float32 exp differently.
        close = isinstance(native[0], float)
        assert ours == (pytest.approx(native, rel=1e-6, abs=0, nan_ok=True) if close else native)
