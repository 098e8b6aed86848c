"""Every case's CUDA C++ program on the checker, beside its Python twin and the GPU's recording."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from casebook.book import cpp_checks
from casebook.book.bench import Bench
from casebook.book.case import SHIPPED, case_names, load_case, wrong_items
from casebook.model.run import agrees

pytestmark = pytest.mark.sweep(8, by="case")

PROGRAMS = {name: case.cpp for name in case_names() if (case := load_case(name)).cpp}
MOST_ITEMS = 4096  # beyond which an experiment is meant for a GPU alone

# A C++ kernel is given a pointer where numba's is given a row or a slice, which has ends.
NO_ENDS = {
    ("mismatched_row_counts", "middle expert"): set(),
    ("negative_padding_index", "second row"): set(),
    ("non_monotonic_grid", "packed"): {"out-of-bounds", "race"},
}


def small(program):
    def fits(given):
        sizes = (given.get(name, 1) for name in ("rows", "size"))
        return "repeats" not in given and max(sizes) < MOST_ITEMS

    return {name: one for name, one in program.experiments.items() if fits(one.parameters)}


@cache
def checked(case, experiment):
    return cpp_checks.check(PROGRAMS[case], PROGRAMS[case].experiments[experiment])


def kinds(run):
    return {finding.kind for finding in run.findings}


def each(pairs):
    grouped = [pytest.param(*pair, marks=pytest.mark.xdist_group(pair[0])) for pair in pairs]
    return pytest.mark.parametrize(("case", "name"), grouped)


@each((name, program.case.fixes[0]) for name, program in PROGRAMS.items())
def test_it_shows_its_fault_and_its_fix_is_clean(case, name, nvcc):
    program = PROGRAMS[case]
    shipped = {title: one for title, one in small(program).items() if one.variant == SHIPPED}
    runs = [checked(case, title) for title in shipped]
    # Where the two programs differ, each may show the fault as a kind of its own.
    bench = Bench(case, "cpu")
    twins = [bench.check(title, trace=False) for title, one in shipped.items() if one.cpp_differs]
    assert set(program.case.kinds) <= set().union(*map(kinds, runs + twins))
    assert any(map(program.case.shows_fault, runs))
    fixed = [cpp_checks.check(program, replace(one, variant=name)) for one in shipped.values()]
    assert any(run.clean for run in fixed)
    for run in fixed:  # a fix may be to launch nothing
        assert run.ending == "finished" and not (run.findings or run.unseen or wrong_items(run))


@each((case, name) for case, program in PROGRAMS.items() for name in small(program))
def test_it_does_on_the_checker_what_it_did_on_the_gpu(case, name, nvcc, current):
    bench, run = Bench(case, "cpu"), checked(case, name)
    recorded = current(bench.cpp(name))
    assert run.ending in ("finished", recorded.ending), run.error
    experiment = bench.case.experiment(name)
    if experiment.numba and not (bench.case.only_models or experiment.cpp_differs):
        assert kinds(run) == NO_ENDS.get((case, name), kinds(bench.check(name, trace=False)))
    for found in recorded.findings:
        # In machine code, an access may have the line of the `if` or the `for` just above it.
        near = (found.line, found.line + 1)
        assert not found.line or any(run.found(found.kind, line) for line in near), found
    if not run.findings:  # so the outcome is defined
        assert run.outputs.keys() == recorded.outputs.keys()
        for output in run.outputs.keys() - {"printed"}:
            ours, theirs = run.outputs[output], recorded.outputs[output]
            if np.array_equal(theirs, theirs.round()):
                np.testing.assert_array_equal(ours, theirs)
            assert agrees(ours, theirs).all(), output
