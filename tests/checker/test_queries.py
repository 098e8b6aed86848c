"""A query may be told that the work is done or that it is not, and `--queries` chooses."""

import json

import pytest

import casebook
from casebook import toolkit
from casebook.book.case import load_case
from casebook.checker import cpu
from casebook.cli import main
from casebook.model import serialize

NUMBA = """
from cuda.bindings import driver
from numba import cuda
@cuda.jit
def put(a):
    a[cuda.grid(1)] = 1
a, user, idle, other = cuda.device_array(8), cuda.stream(), cuda.stream(), cuda.stream()
put[1, 8, idle](cuda.device_array(8))
put[1, 8, user](a)
event = cuda.event()
event.record(ASKED)
if QUERY:
    put[1, 8, other](a)  # reuse
"""
CUPY = """
import cupy as cp
a = cp.zeros(8)
user, idle, other = cp.cuda.Stream(), cp.cuda.Stream(), cp.cuda.Stream()
from numba import cuda
@cuda.jit
def put(a):
    a[cuda.grid(1)] = 1
with idle: cp.ones(8)
put[1, 8, cuda.external_stream(user.ptr)](a)
event = ASKED.record()
if QUERY:
    with other: a.fill(2)  # reuse
"""
CPP = """
#include <cstring>
__global__ void put(int* a) { a[threadIdx.x] = 1; }
int main(int, char** words) {
  int *a, *b;
  cudaMalloc(&a, 32), cudaMalloc(&b, 32);
  cudaStream_t user, idle, other;
  cudaStreamCreate(&user), cudaStreamCreate(&idle), cudaStreamCreate(&other);
  put<<<1, 8, 0, idle>>>(b);
  put<<<1, 8, 0, user>>>(a);
  cudaStream_t asked = std::strcmp(words[1], "user") ? idle : user;
  cudaEvent_t event;
  cudaEventCreate(&event), cudaEventRecord(event, asked);
  if ((std::strcmp(words[2], "event") ? cudaStreamQuery(asked) : cudaEventQuery(event)) == 0)
    put<<<1, 8, 0, other>>>(a);  // reuse
  cudaDeviceSynchronize();
}
"""


def assert_only_the_wrong_stream_races(check, source):
    (line,) = (n for n, text in enumerate(source.split("\n"), 1) if text.endswith(" reuse"))
    assert check("user", "busy").clean and check("user", "done").clean
    unsure = check("idle", "busy")
    assert unsure.clean  # the memory is not reused on that answer
    assert [(one.file, one.line) for one in unsure.untried_answers] == [(unsure.program, line - 1)]
    assert [(one.kind, one.line) for one in check("idle", "done").findings] == [
        ("stream-race", line)
    ]


@pytest.mark.parametrize(
    ("program", "query"),
    [
        (NUMBA, "event.query()"),
        (NUMBA, "not driver.cuStreamQuery(int(ASKED))[0]"),
        (CUPY, "event.done"),
        (CUPY, "ASKED.done"),
    ],
    ids=["numba's event", "the driver's stream", "CuPy's event", "CuPy's stream"],
)
def test_done_orders_only_the_work_that_was_asked_about(program, query):
    def check(stream, queries):
        source = program.replace("QUERY", query).replace("ASKED", stream)
        return cpu.run("program.py", source=source, trace=False, queries=queries)

    assert_only_the_wrong_stream_races(check, program)


@pytest.mark.slow
@pytest.mark.parametrize("about", ["event", "stream"])
def test_so_it_does_in_cpp(about, tmp_path, needs):
    needs(not (reason := toolkit.missing()), str(reason))
    (file := tmp_path / "program.cu").write_text(CPP)
    assert_only_the_wrong_stream_races(
        lambda stream, queries: casebook.check(file, [stream, about], queries=queries), CPP
    )


def test_the_command_finds_a_pool_that_records_the_wrong_stream(tmp_path):
    right = load_case("freed_while_queued").source("fixed")
    wrong = right.replace("record_stream(forward.stream)", "record_stream(default.stream)")
    for source, status in ((right, 0), (wrong, 1)):
        (file := tmp_path / f"pool{status}.py").write_text(source)
        assert main(["check", "--queries", "done", str(file), "--", "--backlog", "0"]) == status


def test_pytests_option_turns_the_checker_on(pytester):
    body = NUMBA.replace("QUERY", "event.query()").replace("ASKED", "idle")
    pytester.makepyfile("def test_it():" + body.replace("\n", "\n    "))
    result = pytester.runpytest_subprocess("--casebook-queries", "done")
    result.stdout.fnmatch_lines(["*error: stream-race*"])


@pytest.mark.parametrize(
    ("asking", "is_noted"),
    [
        ("event.query()", True),
        ("while not event.query(): pass", False),
        ("for _ in range(3): put[1, 8, user](a), event.record(user), event.query()", False),
        ("event.synchronize(), event.query()", False),
        ("for _ in range(2): event.query(), user.synchronize()", True),
        ("late.record(idle)\nfor each in (late, event, event): each.query()", True),
    ],
    ids=["once", "polled", "each answer", "after a wait", "done only by a wait", "one of two"],
)
def test_a_query_is_noted_unless_it_has_had_each_answer(asking, is_noted):
    source = NUMBA.partition("if QUERY")[0].replace("ASKED", "user") + "late = cuda.event()\n"
    run = cpu.run("program.py", source=source + asking, trace=False)
    assert run.clean and len(run.untried_answers) == is_noted


def test_every_report_names_the_untried_answer_and_its_option(tmp_path, capfd):
    source = NUMBA.replace("QUERY", "event.query()").replace("ASKED", "idle")
    (file := tmp_path / "program.py").write_text(source)
    files = {kind: tmp_path / kind for kind in ("json", "html", "sarif")}
    assert main(["check", "--strict", str(file), *(f"--{k}={f}" for k, f in files.items())]) == 0
    printed, page = capfd.readouterr().err, files["html"].read_text()
    assert 'no findings in 2 launches; "done" was not tried for 1 query' in printed
    for text in (printed, page):
        assert "program.py:12: note: this query" in text and "lean: no findings" not in text
    assert all("--queries done" in each.read_text() for each in files.values())
    stored = json.loads(files["json"].read_text())
    assert [one.line for one in serialize.from_json(stored).untried_answers] == [12]
    del stored["untried_answers"]  # as in an earlier release's report
    assert serialize.from_json(stored).clean


@pytest.mark.slow
def test_pytest_names_its_own_option_for_an_untried_answer(pytester):
    body = NUMBA.replace("QUERY", "event.query()").replace("ASKED", "idle")
    pytester.makepyfile("def test_it():" + body.replace("\n", "\n    "))
    result = pytester.runpytest_subprocess("--casebook")
    result.stdout.fnmatch_lines(["*:12: note: this query*--casebook-queries done"])
    assert result.ret == 0


def test_another_answer_is_refused():
    with pytest.raises(ValueError, match="busy or done, not 'yes'"):
        cpu.run("program.py", source="", queries="yes")
