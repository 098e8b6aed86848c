"""printf, assert and the device heap."""

import gc
from pathlib import Path

import numpy as np
import pytest

from casebook.checker.frontends.ptx.language import CPP
from casebook.checker.frontends.ptx.module import Module
from casebook.checker.runtime.session import Options, Session
from casebook.checker.stops import Site

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("builtins.cu")]
SOURCE = Path(__file__).with_name("builtins.cu")
LINES = SOURCE.read_text().splitlines()


@pytest.fixture(scope="module", params=[(), ("-G",)], ids=str)
def text(request, compiled):
    return compiled(SOURCE, *request.param)


def chars(text):
    return np.frombuffer(text, np.uint8).copy()


def test_threads_print_in_order(launch, text, capsys):
    assert launch(text, "in_order", grid=2, block=2).clean
    assert sorted(capsys.readouterr().out.splitlines()) == ["even 0", "even 2", "odd 1", "odd 3"]
    launch(text, "in_order", grid=3, block=1)
    assert capsys.readouterr().out == "even 0\neven 2\neven 4\n"


def test_conversions(launch, text, capsys):
    taken = np.zeros(1, np.int32)
    assert launch(text, "conversions", chars(b"hello\0"), taken, block=1).clean
    assert capsys.readouterr().out == (
        "a|  -12|7   |0xff|-1099511627776|-3|1.00|1.000000e+10|0.5|%|own|hello|hel|    é\n"
    )
    assert taken[0] == 13


def test_a_string_is_read_as_any_memory_is(launch, text):
    (finding,) = launch(text, "unended", chars(b"hello"), block=1).findings
    assert LINES[finding.line - 1].endswith(finding.kind)


def test_a_conversion_that_cuda_lacks_is_not_guessed(launch, text):
    run = launch(text, "counting", np.zeros(1, np.int32))
    assert run.ending == "unsupported" and "'%n'" in run.error


def test_assert(launch, text, capsys):
    assert launch(text, "asserting", 32).clean
    run = launch(text, "asserting", 30)
    assert run.error == "cudaErrorAssert: the assertion `threadIdx.x < most` failed"
    line = next(n for n, each in enumerate(LINES, 1) if "KERNEL asserting" in each)
    assert capsys.readouterr().err.splitlines() == [
        f"{SOURCE}:{line}: void asserting(int): block: [0,0,0], thread: [{thread},0,0] "
        "Assertion `threadIdx.x < most` failed."
        for thread in (30, 31)
    ]


@pytest.mark.parametrize("orders", [0, 2])
def test_an_allocation_outlasts_its_launch(text, orders):
    session = Session(Options(orders=orders), CPP)
    module, heap = Module(session, text), session.heap
    lists, out = (heap.allocate((8,), np.dtype(dtype)) for dtype in ("i8", "i4"))
    table, answers = (np.int64(heap.pointer_to(each)).tobytes() for each in (lists, out))
    for name, last in (("make", np.int32(5).tobytes()), ("take", answers)):
        place = Site("host", 1), session.timeline.legacy
        module.kernel(name).launch(*place, (1, 1, 1), (8, 1, 1), 0, [table, last])
        gc.collect()
    assert out.items().tolist() == [3 * n for n in range(8)]
    assert not [each for each in session.as_run("").findings if each.severity == "error"]


def test_the_heap_has_a_size(launch, text):
    lists, out = np.zeros(4, np.int64), np.zeros(1, np.int32)
    assert launch(text, "make", lists, 3 * 2**18, block=4).clean
    assert np.count_nonzero(lists) == 2
    assert launch(text, "churn", out, 3 * 2**20, block=1).clean and out[0] == 5


@pytest.mark.parametrize("line", [n for n, each in enumerate(LINES, 1) if each[:7] == "MISUSE("])
def test_misuse_of_the_heap(launch, text, line):
    name, kind = LINES[line - 1][7:].partition(")")[0], LINES[line - 1].partition("// ")[2]
    run = launch(text, name, np.zeros(1, np.int64), np.zeros(1, np.int32), block=1)
    assert run.ending == "finished"
    assert [(each.kind, each.line) for each in run.findings] == [(kind, line)] * bool(kind)
