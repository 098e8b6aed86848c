"""`casebook check` with each of its options, on a C++ project of two sources and a header."""

import json
import subprocess
from pathlib import Path

import pytest

import casebook
from casebook import cli, toolkit

FILES, FLAGS = ["main.cu", "kernels.cu"], "-I include -DN=2"


@pytest.fixture
def check(nvcc, monkeypatch, capfd):
    monkeypatch.chdir(Path(__file__).with_name("blur"))

    def run(*words):
        status = cli.main(["check", *FILES, "--nvcc", FLAGS, *map(str, words)])
        return status, *capfd.readouterr()

    return run


def test_a_finding_has_its_line_its_calls_and_its_names_in_every_report(check, tmp_path):
    words = [word for kind in ("json", "html", "sarif") for word in (f"--{kind}", tmp_path / kind)]
    status, printed, said = check(*words, "--", "blur")
    assert (status, printed) == (1, "did blur\n")
    assert said.splitlines()[:6] == [
        "include/index.cuh:4: error: out-of-bounds: read of in[200], but this global array has "
        "200 items of 4 bytes",
        "      4 | return p[i];",
        "main.cu:18 | cudaMalloc(&in, 200 * sizeof(float));",
        "        = called from include/index.cuh:8: return own + load(p, i + 1);",
        "        = called from kernels.cu:5: if (i < n) out[i] = own_and_next(in, i) / K;",
        "        = seen: in img::blur<float, 2>, first by thread 7 of block 3, once",
    ]
    (found,) = json.loads((tmp_path / "json").read_text())["findings"]
    assert found["calls"] == [["include/index.cuh", 8], ["kernels.cu", 5]]
    assert "called from line 8, from kernels.cu:5" in (tmp_path / "html").read_text()
    assert (tmp_path / "sarif").read_text().count("called from here") == 2


@pytest.mark.parametrize(
    ("words", "status", "said"),
    [
        ("-- append", 0, "clean: no findings in 1 launch"),
        ("--orders 2 -- append", 0, "main.cu:5: warning: order-dependent"),
        ("--orders 2 --strict -- append", 1, "1 warning"),
        ("--blocks 2 -- blur", 1, "with 2 blocks skipped"),
        ("-- flag", 0, "1 finding ignored"),
        ("--warp-order reverse -- reverse", 1, "put __syncthreads() between"),
        ("-- fail", 2, "the program exited with 3"),
        ("-- nothing", 2, "launched no kernel"),
    ],
)
def test_options_and_statuses_are_as_for_python(check, words, status, said):
    result = check(*words.split())
    assert result[0] == status and said in result[2]


def test_a_report_on_standard_output_is_alone_there(check):
    _, printed, said = check("--json", "-", "--", "append")
    assert json.loads(printed)["clean"] and "did append" in said


def test_the_function_takes_files_or_a_program_that_is_built(check):
    run = casebook.check(FILES, ["reverse"], nvcc=FLAGS, trace=True)
    assert run.found("race", 11) and run.trace.accesses
    built = toolkit.build(FILES, FLAGS.split())
    assert casebook.check(built, ["reverse"]).found("race", 11)


def test_a_trace_counts_in_items_and_not_in_bytes(check):
    trace = casebook.check(FILES, ["reverse"], nvcc=FLAGS, trace=True).trace
    assert trace.buffer("tile").shape == (64,)
    assert [one.index for one in trace.select("tile", operation="write")] == [*range(64)]


def test_no_toolkits_header_is_taken_for_the_users(nvcc, tmp_path):
    (include := tmp_path / "targets/x86_64-linux/include").mkdir(parents=True)
    (include / "other.h").write_text("inline void drop(int* p) { cudaFree(p); }\n")
    (tmp_path / "a.cu").write_text('#include "other.h"\nint main(int n, char**) { drop(&n); }\n')
    (found,) = casebook.check(tmp_path / "a.cu", nvcc=["-I", str(include)]).findings
    assert (Path(found.file).name, found.line) == ("a.cu", 2)


def test_a_variable_that_the_optimiser_gives_a_value_is_warned_of(nvcc):
    source = """__global__ void k(int* a) {
      int sum;
      sum += a[0];
      a[1] = sum;
    }
    __device__ int* pointer() { int row[2] = {}; return row; }
    __device__ int& reference() { int one = 1; return one; }
    int main() { int* a; cudaMalloc(&a, 8); cudaMemset(a, 0, 8); k<<<1, 1>>>(a); }"""
    for _ in ("as it is built", "from the cache"):
        run = casebook.check(toolkit.staged("unset.cu", source), trace=True)
        found = sorted((one.line, one.kind) for one in run.findings if one.found_by == "nvcc")
        assert found == [(3, "uninitialized"), (6, "use-after-free"), (7, "use-after-free")]
        assert "sum += a[0];" in run._repr_html_()


def test_a_missing_return_and_a_wrong_format_are_warned_of_but_not_their_look_alikes(nvcc):
    source = r"""#include <cassert>
    #include <cstdio>
    enum Side { LEFT, RIGHT };
    __device__ int by_switch(Side s) { switch (s) { case LEFT: return 1; case RIGHT: return 2; } }
    __device__ int stub() { assert(0); }
    struct Maths {
      __device__ int fine(int x) { return x; }
      __device__ int twice(int x) {
        x *= 2;  // return it
      }  // uninitialized
    };
    __global__ void k(float f, size_t n, int i, unsigned char* text) {
      if (!i) return;
      printf("%d %u %x %c %f %lld %p }\n", 1u, i, i, i, f, n, text);
      printf("%s %d\n", text, n);
      printf("%d\n", i, i);
      printf("%d\n", f);  // argument-mismatch
      printf("%f\n", i);  // argument-mismatch
      printf("%d %d\n", n, i);  // argument-mismatch
      printf("%d %d\n", i);  // argument-mismatch
    }
    int main() { printf("%d %d\n", sizeof(int), 1); k<<<1, 1>>>(1, 1, 0, nullptr); }"""
    run = casebook.check(toolkit.staged("warned.cu", source))
    marks = [(at, text.partition("  // ")[2]) for at, text in enumerate(source.split("\n"), 1)]
    expected = [(at, kind) for at, kind in marks if kind and " " not in kind]
    assert sorted((one.line, one.kind) for one in run.findings) == expected


def test_a_static_runtime_is_not_checked_and_the_flags_are_named(nvcc, tmp_path):
    (tmp_path / "a.cu").write_text("__global__ void k() {}\nint main() { k<<<1, 1>>>(); }\n")
    subprocess.run([nvcc, "a.cu", "-o", "a"], cwd=tmp_path, check=True)
    assert "-cudart shared" in casebook.check(tmp_path / "a").unchecked
