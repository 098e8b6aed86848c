"""A chapter whose numba program is only a model. An ordinary case is made into one here."""

from dataclasses import replace

import pytest
from bs4 import BeautifulSoup

from casebook.book import magic
from casebook.book.bench import Bench
from casebook.book.case import Experiment
from casebook.book.draw import listings, results, tabs
from casebook.book.program import Program
from casebook.checker import tracer

MODELS = "This one is only a model."


@pytest.fixture(scope="module")
def bench():
    bench = Bench("half_precision_area", "cpu")
    alone = {"alone": Experiment("shipped", {"count": 3}, numba=False)}
    bench.case = replace(bench.case, only_models=MODELS, experiments=bench.case.experiments | alone)
    return bench


def parsed(html):
    return BeautifulSoup(html, "html.parser")


def test_the_cell_is_cpp_and_the_site_has_it_before_a_model_that_runs(bench, nvcc, capsys):
    program = Program.of(bench.case.leading, "report")
    result = magic._PageMagic("cpu", bench)("", program.cell.partition("\n")[2])
    assert result.experiment == "report" and result.run.program.endswith(".cu")
    assert "boxes kept: 37" in capsys.readouterr().out
    data, facts = result._repr_mimebundle_()
    assert MODELS in parsed(data["text/html"]).select_one("details.cb-in-numba").text
    settings = {"experiment": "report", "show": ["overlap"]}
    shown = results.on_site(program, bench.case, settings, "", facts["casebook"])
    site = parsed(tabs.as_tab_sets(shown.body, "name"))
    assert [one.text for one in site.select("label")] == ["CUDA C++", "numba model"]
    assert not site.select("[data-sync-group=language]"), "another page's choice does not count"
    assert "__device__" in site.select_one("input[checked] + label + .cb-in-cpp").text
    model = site.select_one(".cb-in-numba")
    assert MODELS in model.text and "boxes kept: 37" in model.text
    for shown in model.text, data["text/html"], bench.try_it("report").body:
        assert "The numba model prints this" in shown and "The program prints" not in shown
    assert ".cu" not in model.select_one("casebook-runner")["data-settings"]


def test_excerpts_and_diffs_have_the_cpp_first(bench):
    for shown in listings.faults(bench.case), listings.diff(bench.case, "fixed"):
        assert parsed(shown.body).select_one(".cb-tabs > *")["class"] == ["cb-in-cpp"]


def test_who_saw_does_not_hold_the_program_to_its_model(bench, nvcc):
    def columns(name):
        return [one.text for one in parsed(bench.who_saw(name).body).select("thead th")][1:]

    assert columns("report") == ["CUDA C++", "numba model"]
    assert "of the numba.cuda run" not in bench.who_saw("report").body
    assert columns("alone") == ["CUDA C++"]


def test_an_experiment_can_be_in_cpp_alone(bench, nvcc):
    assert "alone" not in bench.case.numba_experiments and "alone" in bench.case.cpp.experiments
    assert "boxes kept: 3" in bench.try_it("alone").body
    assert bench.check_cpp("alone", count=4).outputs["got"].sum() == 4
    for numba in bench.check, bench.hardware:
        with pytest.raises(LookupError, match=r"only in CUDA C\+\+"):
            numba("alone")


def test_each_language_shows_the_fault_in_its_own_way(bench, nvcc):
    case = replace(bench.case, kinds=("race",))
    assert case.shows_fault(bench.check("report")), "by its wrong numbers"
    assert not case.shows_fault(bench.check_cpp("report"))


def test_a_claim_of_the_cpp_run_is_checked_or_gives_way_to_a_note(bench, nvcc, monkeypatch):
    claim = {"expect": lambda run: run.found("overflow"), "say": lambda run: "It overflows."}
    assert bench.on_checker("report", **claim).data == "It overflows."
    with pytest.raises(AssertionError):
        bench.on_checker("report", **claim | {"expect": lambda run: run.clean})
    monkeypatch.setenv("CUDACXX", "/no/such/nvcc")
    assert "did not run" in Bench(bench.case.name, "cpu").on_checker("report", **claim).data


@pytest.mark.parametrize(("experiment", "has_viewer"), [("report", True), ("fixed", False)])
def test_a_full_trace_is_shown_only_with_a_finding(experiment, has_viewer, nvcc, monkeypatch):
    monkeypatch.setattr(tracer, "MOST_ACCESSES", 10)
    shown = parsed(results._cpp_run(Bench("half_precision_area", "cpu"), experiment).body)
    assert bool(shown.select("casebook-viewer")) == ("trace viewer" in shown.text) == has_viewer
