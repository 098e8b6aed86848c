"""Slips that people make in numba programs. A program's fault is marked, and its twin is clean."""

from pathlib import Path

import pytest

from casebook.book import rivals
from casebook.checker import cpu

PROGRAMS = sorted(Path(__file__).with_name("python_faults").glob("*.py"))
REDUCE = "f = cuda.reduce(lambda a, b: {})  # {}\nf(np.random.default_rng(0).{})"
REAL, WHOLE = "uniform(-3, 3, 999).astype(np.float32)", "integers(-99, 99, 999)"


@pytest.mark.parametrize("orders", [0, 2])
@pytest.mark.parametrize("program", PROGRAMS, ids=lambda path: path.stem)
def test_each_has_its_fault_on_its_line(program, orders):
    run = cpu.run(program, trace=False, orders=orders)
    if program.stem.endswith("_ok"):
        assert run.clean, (run.error, run.findings)
    else:
        assert [(found.kind, found.line) for found in run.findings] == [
            rivals.marked_fault(program)
        ]


@pytest.mark.parametrize("items", [REAL, WHOLE])
@pytest.mark.parametrize(
    "function", ["a + b", "max(a, b)", "a if a < b else b", "max(abs(a), abs(b))", "a * b * 1"]
)
def test_an_associative_reduction_is_clean(check, function, items):
    items = "uniform(0.9, 1.1, 999)" if "*" in function and items is REAL else items
    run = check("pass", after=REDUCE.format(function, "", items), options={"orders": 2})
    assert len(run.launches) == 2


@pytest.mark.parametrize("items", [REAL, WHOLE])
@pytest.mark.parametrize("function", ["a - b", "a + abs(b)", "(a + b) / 2", "a + (b > 0)"])
def test_a_reduction_that_is_not_associative(check, function, items):
    (found,) = check("pass", after=REDUCE.format(function, "?order-dependent", items)).findings
    assert found.message.startswith("f(f(") and "treat both arguments alike" in found.cause


def test_one_that_does_not_commute_is_reported_when_orders_are_asked_for(check):
    check("pass", after=REDUCE.format("b", "", WHOLE))
    check("pass", after=REDUCE.format("b", "?order-dependent", WHOLE), options={"orders": 1})


@pytest.mark.parametrize(
    "configuration",
    [
        *("[64 / 32, 32]", "[2, 32.0]", "[(np.ceil(1.5), 1), 32]", "[(1, 1, 1, 1), 64]"),
        *("[np.array([1, 1]), 64]", ".forall(128 / 2)"),
    ],
)
def test_sizes_that_are_not_integers(check, configuration):
    run = check("b[i] = 1", after=f"k{configuration}(a, b)  # !invalid-launch")
    assert run.launches[-1].error


def test_numpys_integers_are_sizes(check):
    check("b[i] = 1", "[np.int32(2), [np.int64(32), True]]")


@pytest.mark.parametrize(
    "call",
    [
        *("device_array(4)", "device_array_like(a)", "pinned_array(4)", "as_cuda_array(a)"),
        *("synchronize()", "stream()", "get_current_device()", "is_available()"),
    ],
)
def test_a_kernel_cannot_call_the_hosts_functions(check, call):
    (found,) = check(f"x = cuda.{call}  # !does-not-compile").findings
    assert "only by the host" in found.message
