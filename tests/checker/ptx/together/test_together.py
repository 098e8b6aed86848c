"""main.cu prints on the checker what it printed on a GPU, and is clean."""

import json

import pytest

from casebook.checker.frontends import cpp

from . import record


@pytest.mark.usefixtures("nvcc")
def test_threads_work_together_as_on_the_card(needs, tmp_path):
    recording = json.loads(record.SOURCE.with_name("recorded.json").read_text())
    needs(recording["source"] == record.fingerprint(), "Run together/record.py on a GPU.")
    with (tmp_path / "printed").open("wb") as output:
        run = cpp.run([str(record.SOURCE)], output=output, trace=False)
    assert run.clean, (run.unchecked, run.findings)
    assert [*recording["printed"]] == record.KERNELS
    assert record.by_kernel((tmp_path / "printed").read_text()) == recording["printed"]
