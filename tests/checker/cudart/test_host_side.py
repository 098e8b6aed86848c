"""The programs of host_side.cu: what is found on the host's side, and how a run can end."""

import contextlib
import io
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from casebook import toolkit
from casebook.checker.frontends.cudart import naming
from casebook.checker.frontends.cudart.hosting import run_executable
from casebook.checker.runtime.session import Options
from casebook.checker.stops import Site

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("host_side.cu")]

SOURCE = Path(__file__).with_name("host_side.cu")
LINES = list(enumerate(SOURCE.read_text().split("\n"), 1))
FAULTS = [(*m.groups(), n) for n, text in LINES if (m := re.search(r";.*// (\w+): (\S+)$", text))]
CORRECT = re.findall(r"PROGRAM\((\w+_ok)\)", SOURCE.read_text())


def line_with(words):
    (line,) = (number for number, text in LINES if words in text)
    return line


@pytest.fixture
def program(built):
    return built(SOURCE.name)


@pytest.mark.parametrize(("name", "kind", "line"), FAULTS)
def test_a_fault_is_found_on_its_line_and_nothing_else_is(check, program, name, kind, line):
    run, _ = check(program, name)
    assert [(found.kind, found.file, found.line) for found in run.findings] == [
        (kind, str(SOURCE), line)
    ]
    assert run.sources[str(SOURCE)] == SOURCE.read_text()


@pytest.mark.parametrize("name", CORRECT)
def test_a_correct_program_is_clean_and_passes_its_own_assertions(check, program, name):
    run, printed = check(program, name)
    assert run.clean, (run.unchecked, run.findings, printed)


def test_an_allocation_goes_by_its_variable_and_its_line(check, program):
    (found,) = check(program, "host_reads_device")[0].findings
    assert "byte 12 of d_out" in found.message
    assert line_with("cudaMalloc((void**)&d_out") in found.lines


@pytest.mark.parametrize(
    ("text", "name", "dtype"),
    [
        ("float *a, *d_b;\ncudaMalloc(&d_b, n);", "d_b", "float32"),
        ("double* x;\nint* x;\nCHECK(cudaMalloc((void **) &x, n));", "x", "int32"),
        ("unsigned int* k;\ncudaMallocHost(reinterpret_cast<void**>(&s->k), n);", "s->k", "uint32"),
        ("float* a;\nint** a;\ncudaMalloc(&a, n);", "a", "uint8"),
        ("float4* v; cudaMalloc(&v, n);", "v", "uint8"),
        ("thrust::device_vector<double> keys(n);", "keys", "float64"),
        ("thrust::device_vector<int> a(n), b(n);", "<allocated at é.cu:1>", "uint8"),
        ("cudaMalloc(&a, n); cudaMalloc(&b, n);", "<allocated at é.cu:1>", "uint8"),
        ("cudaMalloc(result, n);  // cudaMalloc(&a, n);", "<allocated at é.cu:1>", "uint8"),
    ],
)
def test_a_name_is_taken_only_where_it_is_plain(tmp_path, text, name, dtype):
    file = tmp_path / "é.cu"
    file.write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode() + b" // \xe9\r\n")
    assert naming.describe([Site(str(file), text.count("\n") + 1)])[:2] == (name, dtype)


RETURNS = "T* upload(int n) {\n  T* p;\n  cudaMalloc(&p, n);\n  return p;\n}"
FILLS_IN = "void make(T** p, int n) {\n\n  cudaMalloc(p, n);\n\n}"
KEEPS = "int run(int n) {\n  int* p;\n  cudaMalloc(&p, n);\n  return n;\n}"


@pytest.mark.parametrize(
    ("helper", "caller", "expected"),
    [
        (RETURNS, "float* weights = upload<float>(v.size());", ("weights", "float32", 6)),
        (RETURNS, "int *a = upload(1), *b = upload(2);", ("<allocated at a.cu:6>", "uint8", 6)),
        (RETURNS, "int* a = upload(1); f(upload(2), a);", ("<allocated at a.cu:6>", "uint8", 6)),
        (RETURNS, "k<<<1, 1>>>(upload(1));", ("<allocated at a.cu:6>", "uint8", 6)),
        (RETURNS, "auto got = sorted(upload(1));", ("<allocated at a.cu:6>", "uint8", 6)),
        (FILLS_IN, "double* sums; auto error = make(&sums, 4);", ("sums", "float64", 6)),
        (KEEPS, "int status = run(4);", ("p", "int32", 3)),
    ],
)
def test_a_helper_that_hands_the_pointer_back_gives_no_name(tmp_path, helper, caller, expected):
    (file := tmp_path / "a.cu").write_text(f"{helper}\n{caller}\n")
    name, dtype, site = naming.describe([Site(str(file), 3), Site(str(file), 6)])
    assert (name, dtype, site.line) == expected


@pytest.mark.parametrize(
    ("name", "ending", "said"),
    [
        ("exits", "exception", "the program exited with 3"),
        ("crashes", "crashed", f":{line_with('(crashes)')}: the program was ended by SIGSEGV"),
        ("texture", "unsupported", "cudaCreateChannelDesc (textures and surfaces)"),
    ],
)
def test_an_early_end_is_not_clean_and_is_not_blamed(check, program, name, ending, said):
    run, printed = check(program, name)
    assert (run.ending, run.findings) == (ending, ()) and said in run.unchecked
    assert printed == "so far\n" * (name == "texture")


@pytest.mark.parametrize("name", ["host_atomic", "host_polls"])
def test_a_host_that_talks_with_a_running_kernel_is_neither_blamed_nor_clean(check, program, name):
    run, printed = check(program, name)
    assert not run.findings and "whether the host's is atomic too" in run.unchecked, printed


def test_word_from_a_callback_is_not_blamed_and_the_advice_is_one_that_works(check, program):
    run, _ = check(program, "callback_tells")  # callback_tells_ok takes the advice
    assert not run.findings and "have this thread call cudaStreamSynchronize" in run.unchecked


@pytest.mark.parametrize("name", ["unseen_read", "unseen_launch", "unseen_free"])
def test_another_threads_wait_with_no_join_or_lock_is_not_clean(check, program, name):
    run, printed = check(program, name)
    assert not run.findings and "whether this thread was told" in run.unchecked, printed
    assert f":{line_with(f'({name})')}:" in run.unchecked


def test_more_threads_than_are_followed_is_not_clean(check, program):
    run, printed = check(program, "crowd")
    assert not run.findings and "over 256 threads at once" in run.unchecked, printed


def is_running(pid):
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] not in "ZX"
    return False


def assert_gone(pids):
    assert len(pids) == 2
    deadline = time.monotonic() + 60
    while any(map(is_running, pids)):
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_hang_is_reported_on_its_line(check, program):
    run, printed = check(program, "hangs", timeout=1.5)
    assert (run.ending, len(run.launches)) == ("limit", 1)
    assert f":{line_with('// hangs here')}: the host's code ran for 1.5 seconds" in run.error
    assert_gone(printed.split())


def command(name):
    return [sys.executable, "-m", "casebook", "check", str(SOURCE), "--", name]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interruption_gives_a_report_and_leaves_no_process(program, number):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    # Tests started as a background job inherit an ignored SIGINT.
    pipes["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(command("hangs"), text=True, **pipes) as checker:
        pids = checker.stdout.readline().split()
        os.kill(checker.pid, number)
        report = checker.communicate(timeout=120)[1]
    assert "not checked: KeyboardInterrupt" in report and checker.returncode
    assert_gone(pids)


def test_the_program_has_the_standard_streams(program):
    ended = subprocess.run(command("echoes"), input="42", capture_output=True, text=True)
    assert (ended.returncode, ended.stdout) == (0, "before\nkernel 42\n")
    assert "after\n" in ended.stderr.partition("clean: ")[0]


def test_output_reaches_a_stream_that_is_no_file(program):
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        run_executable("it", [str(program), "texture"], Options(), toolkit.require())
    assert printed.getvalue() == "so far\n"


def test_the_checkers_options_apply(check, program):
    assert check(program, "orders")[0].clean
    assert check(program, "orders", orders=3)[0].found("order-dependent")
    assert check(program, "sampled", blocks=4)[0].launches[0].blocks_skipped == 60
    assert check(program, "pitched_ok", trace=True)[0].trace is not None
