"""A query may be told that the work is done or that it is not, and `--queries` chooses."""

import pytest

import casebook
from casebook import toolkit
from casebook.book.case import load_case
from casebook.checker import cpu
from casebook.cli import main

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
    assert check("idle", "busy").clean  # the memory is not reused on that answer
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


def test_another_answer_is_refused():
    with pytest.raises(ValueError, match="busy or done, not 'yes'"):
        cpu.run("program.py", source="", queries="yes")
