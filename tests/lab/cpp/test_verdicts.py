"""What a reader who works in C++ is told, in a notebook and at the command line."""

import re
import subprocess
from urllib.parse import unquote

import nbformat
import pytest

from casebook import cli
from casebook.book import magic, sources
from casebook.book.case import case_names, load_case
from casebook.book.runner.labs import add_forms
from casebook.book.runner.worker import BadRequest
from casebook.lab import Lab, cpp, grading, in_page, limits
from casebook.lab.cpp import signature

from ..edits import edited, fix_of
from .bundle import Bundle

NAME = "colliding_adds"
FIX = fix_of(NAME)
STARTER = FIX.cpp.starter
SOLUTION = FIX.in_cpp().patched(FIX.cpp.solution)
SIGNATURE = "solve(const std::vector<int>& cells, const std::vector<double>& values, int size)"
FIRST = "  int n = values.size();\n"

# What the verdict says, and the edits of the solution.
ENDINGS = {
    "a crash": (
        r"on line \d+: .*SIGSEGV",
        FIRST,
        FIRST + "  cudaFree(0);\n  *(volatile int*)8 = 1;\n",
    ),
    "the host reads the device's memory": (
        r"fault on line \d+",
        *("  std::vector<double> out(size);", "  std::vector<double> out(size, d_out[0]);"),
    ),
    "an exception": ("SIGABRT", FIRST, "  int n = values.at(1 << 20);\n"),
    "an exit": ("exited before solve returned", FIRST, FIRST + "  exit(0);\n"),
    "a failure": ("exited with 3", FIRST, FIRST + "  exit(3);\n"),
    "too few results": (
        "returned 7 numbers, and should return 8",
        "  return out;",
        "  out.pop_back();\n  return out;",
    ),
    "a loop on the host": (
        "without calling CUDA, and may never end",
        *(FIRST, FIRST + '  while (n) puts("again");\n'),
    ),
    "a loop of calls": (
        "still running after 1 seconds",
        FIRST,
        FIRST + "  while (n) cudaFree(0);\n",
    ),
    "a loop of launches": ("200 launches", "  scatter_add<<<", "  while (n) scatter_add<<<"),
    "a loop in a kernel": (r"on line \d+: thread 0 of block 0", "  if (i < n)", "  while (i < n)"),
    "endless memory": ("SIGABRT", FIRST, FIRST + "  while (n) *new volatile char[1 << 28] = 1;\n"),
}
SHORTER = {"a loop on the host": ("QUIET_SECONDS", 0.5), "a loop of calls": ("MOST_SECONDS", 1)}


@pytest.fixture(scope="module")
def endings(nvcc):
    return Bundle(FIX, {label: edited(SOLUTION, *edits) for label, (_, *edits) in ENDINGS.items()})


@pytest.mark.parametrize("label", ENDINGS)
def test_a_program_that_gives_no_result_is_told_why(label, endings, monkeypatch, capfd):
    monkeypatch.setattr(limits, *SHORTER.get(label, ("MOST_STEPS", 100_000)))
    verdict = endings.grade(label)
    assert verdict.passed is False and re.search(ENDINGS[label][0], verdict.message), verdict
    assert not re.search(r"--\w|/\w+/", verdict.message) and capfd.readouterr() == ("", "")
    assert "program.cu" in verdict.run.sources and verdict._repr_html_()


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("atomicAdd(", "atomicAd(", 'Line 6 does not compile: identifier "atomicAd" is undefined.'),
        ("()));\n}\n", "()));\n", 'Line 31 does not compile: expected a "}" to match'),
        (
            "vector<int>& cells",
            "vector<unsigned>& cells",
            f"Define it as the starter does: std::vector<double> {SIGNATURE}.",
        ),
    ],
)
def test_a_program_that_cannot_be_built_is_told_why(old, new, said, nvcc):
    verdict = grading.grade(FIX, edited(SOLUTION, old, new))
    assert verdict.passed is False and said in verdict.message
    assert "casebook_" not in verdict.message and "grader.cu" not in verdict._repr_html_()


def test_with_no_nvcc_the_answer_is_not_failed(monkeypatch):
    monkeypatch.setenv("CUDACXX", "no-such-nvcc")
    lab = Lab(NAME, "cpu")
    assert "no-such-nvcc" in lab.run_cell("", SOLUTION).unchecked
    assert lab.grade().passed is None and "no-such-nvcc" in lab.grade().message


def test_a_cell_of_cpp_runs_and_is_graded(nvcc, capfd):
    lab = Lab(NAME, "cpu")
    lab.run_cell("", FIX.patched(FIX.solution))
    capfd.readouterr()
    (race,) = lab.run_cell("--interleave lanes --", STARTER).findings
    assert (race.kind, race.file, race.line, race.cause) == ("race", "program.cu", 7, None)
    assert capfd.readouterr().out == "1 1 1 (no error)\n"
    lab.run_cell("", "print('scratch')")
    verdict = lab.grade()
    assert "line 7 (race)" in verdict.message and "does not define solve" in verdict.message


def test_a_file_saved_on_windows_is_graded_by_one_command(nvcc, tmp_path, capfd):
    assert cli.main(["labs", str(tmp_path), NAME, "--cpp"]) == 0
    text = (tmp_path / f"{NAME}.cu").read_text().replace(STARTER, SOLUTION)
    line = text.count("\n", 0, text.index("atomicAdd")) + 1
    (file := tmp_path / "my answer.cu").write_text(text, "utf-8-sig", newline="\r\n")
    assert cli.main(["grade", str(file)]) == 0
    assert "in all 6 trials" in capfd.readouterr().out
    file.write_text(text.replace("atomicAdd", "atomicAd"))
    assert cli.main(["grade", str(file)]) == 1
    assert f"{file.name}:{line}: error: does-not-compile" in capfd.readouterr().out


def test_a_starter_builds_by_itself(nvcc, tmp_path):
    (tmp_path / "lab.cu").write_text(cpp.starter_file(NAME, FIX))
    built = subprocess.run([nvcc, "-c", "lab.cu"], cwd=tmp_path, capture_output=True, text=True)
    assert (built.returncode, built.stderr) == (0, "")


@pytest.mark.parametrize("name", [name for name in case_names() if fix_of(name).cpp])
def test_a_labs_file_states_its_task_and_holds_no_answer(name):
    fix = fix_of(name).in_cpp()
    text = cpp.starter_file(name, fix)
    said = " ".join(text.removesuffix(fix.starter).replace("//", "").split())
    assert cpp.lab_named_in(text) == name and cpp.is_attempt(fix, text)
    assert all(demand.sentence in said for demand in fix.demands) and "`" not in said
    assert "casebook" not in fix.starter and max(map(len, text.splitlines())) <= 100
    words = " ".join([fix.task, fix.hint, fix.why_it_misses, *cpp.requirements(fix)])
    assert not re.search(r"cuda\.\w|`main`|float\d\d|int\d\d|Python|numba", words)


def test_every_case_with_a_cpp_program_has_its_lab_in_cpp():
    assert sum(bool(load_case(name).cpp and fix_of(name).cpp) for name in case_names()) >= 15


def test_the_page_offers_the_file_and_says_that_it_cannot_run_it(tmp_path):
    file = sources.root() / sources.LABS / f"{NAME}.ipynb"
    ran = nbformat.read(file, as_version=4)
    for cell in (cell for cell in ran.cells if cell.cell_type == "code"):
        cell.outputs = [nbformat.v4.new_output("display_data", {"text/html": ""})]
    nbformat.write(ran, page := tmp_path / file.name)
    add_forms(page, file)
    text = "".join(cell.source for cell in nbformat.read(page, as_version=4).cells)
    (link,) = re.findall(rf'<a download="{NAME}.cu" href="data:[^,]*,([^"]*)"', text)
    assert unquote(link) == cpp.starter_file(NAME, FIX) and f"casebook grade {NAME}.cu" in text
    with pytest.raises(BadRequest, match="cannot compile"):
        in_page.run(NAME, STARTER)


def test_a_lab_with_no_cpp_says_so():
    assert "only in Python" in grading.grade(fix_of("assumed_lockstep"), STARTER).message


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff// mine\nint main() {}",
        "/* mine */ oops",
        "\n\n#include<vector>\nint main( {",
        "#if 1\n#include <cstdio>\n#endif\nint main() {}",
        "__global__ void k() {}",
        "using namespace std;",
        "template<class T> T f();",
    ],
)
def test_a_cell_is_known_for_cpp_by_its_opening(text):
    assert cpp.is_cpp(text)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "#include <the imports>\nimport numpy",
        "#define the kernel\ndef main(:",
        "int = 3",
        "float(3",
        'import cupy\nk = cupy.RawKernel("""\n#include <cuda_fp16.h>\n__global__ void k() {}""", (',
        "#" * 50 + "\n# a banner\n" * 10_000 + "def main(:",
    ],
)
def test_python_is_not_taken_for_cpp_even_if_it_is_broken(text):
    assert not cpp.is_cpp(text)


def test_a_cell_that_could_hang_a_card_is_kept_off_it(nvcc, capsys):
    source = "__global__ void k(volatile int* a) { while (!*a); }\nint main() { int* a; "
    source += "cudaMalloc(&a, 4); cudaMemset(a, 0, 4); k<<<1, 1>>>(a); cudaDeviceSynchronize(); }"
    run = magic.run_cell("--steps 1000 --", source, "gpu")
    assert run.where.backend == "cpu" and "could hang a GPU" in capsys.readouterr().out


def test_an_author_is_told_what_solve_cannot_take():
    with pytest.raises(ValueError, match="cannot take “double\\* values”"):
        signature.of("double solve(double* values) {")
    with pytest.raises(ValueError, match="must define solve"):
        signature.of("int main() {")
