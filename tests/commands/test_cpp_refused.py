"""C++ that never gets as far as running."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import casebook
from casebook import cli
from casebook.toolkit import tools

MAIN = "\nint main() {}\n"


@pytest.mark.parametrize(
    ("source", "line", "words"),
    [
        ("\n__global__ void k() { x = 1; }", 2, 'identifier "x" is undefined'),
        ('\n\n#include "gone.h"', 3, "gone.h: No such file or directory"),
        ("void f();\nvoid g() {\n  f();\n}", 3, "undefined reference to `f()'"),
        ("\n__device__ int f();\n__global__ void k(int* a) { *a = f(); }", 2, "Undefined refer"),
        ('__global__ void k() {\n  asm("frob;");\n}', 2, "known instruction: 'frob'"),
        (
            "\n__global__ void k(int* a) {\n__shared__ int s[99999]; s[a[0]] = 1; *a = s[a[1]]; }",
            2,
            "too much shared data",
        ),
    ],
)
def test_an_error_stands_on_its_line(nvcc, command, source, line, words):
    status, text = command(source + MAIN, "--sarif", "k.sarif", "--html", "k.html", name="k é.cu")
    assert status == 1 and f"k é.cu:{line}: error: does-not-compile: " in text, text
    assert words in text and "1 error, so the program could not be built" in text, text
    (log,) = json.loads(Path("k.sarif").read_text())["runs"]
    assert log["invocations"][0]["executionSuccessful"] and len(log["results"]) == 1


@pytest.mark.parametrize(
    ("name", "source", "words"),
    [
        ("k.cu", b"%%cuda\n#include <stdio.h>\n", "1 error, so"),
        ("k.cu", b'auto s = "caf\xe9";  // casebook: ignore[race]', "Save the file as UTF-8"),
        ("k.cu", MAIN.encode("utf-16"), "save it as UTF-8"),
        ("k.cpp", b"__global__ void k() {}", "Only a .cu file"),
        ("a, b.cu", MAIN.encode(), "comma"),
    ],
)
def test_a_file_that_was_saved_wrongly_is_told_why(nvcc, tmp_path, capsys, name, source, words):
    (tmp_path / name).write_bytes(source)
    assert cli.main(["check", str(tmp_path / name)])
    text = " ".join(capsys.readouterr().err.split())
    assert words in text and "accepted no finding" not in text, text


def test_an_error_in_a_template_names_the_header_and_the_use(nvcc, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("include").mkdir()
    Path("include/f.cuh").write_text("template <class T> void f(T x) {\n  x.y();\n}\n")
    Path("k.cu").write_bytes('\ufeff#include "f.cuh"\r\nint main() {\r\n  f(1);\r\n}'.encode())
    (found,) = casebook.check("k.cu", nvcc="-I include").findings
    assert (found.file, found.line, found.elsewhere) == ("include/f.cuh", 2, (("k.cu", 3),))


@pytest.mark.parametrize(
    ("source", "flags", "words"),
    [
        ("", "", "it has no main()"),
        (MAIN, "--no-such-flag", "nvcc says: Unknown option"),
        (MAIN, "-lnowhere", "no library for -lnowhere"),
        ("#include <cudnn_v0.h>", "", "of a library that this nvcc lacks"),
    ],
)
def test_what_is_not_the_programs_fault_is_not_checked(nvcc, command, source, flags, words):
    status, text = command(source, "--nvcc", flags, name="k.cpp")
    assert status == 2 and "not checked: " in text and words in text, text


@pytest.mark.parametrize(
    ("name", "words", "said"),
    [
        ("k.cuh", [], "name a .cu file whose main() launches it"),
        ("k.cu", ["k.cuh"], "leave out k.cuh"),
        ("k.cu", ["100"], "arguments go after --"),
        ("k.cu", ["--json", "other.cu"], "cannot be written over other.cu"),
        ("k.cu", ["--nvcc", "-I 'a"], "no closing quotation"),
        ("p.py", ["100"], "put -- first"),
        ("p.py", ["--nvcc", "-G"], "--nvcc is for C++ sources"),
    ],
)
def test_bad_usage_gets_one_sentence(command, name, words, said):
    status, text = command("", *words, name=name)
    assert status == 2 and text.count("\n") == 1 and said in text, text


@pytest.mark.parametrize("backend", ["cpu", "gpu"])
def test_another_system_gets_one_sentence(command, backend, monkeypatch):
    monkeypatch.setattr(tools, "sys", type("sys", (), {"platform": "darwin"}))
    status, text = command(MAIN, "--backend", backend, name="k.cu")
    assert status == 2 and text.count("\n") == 1 and "needs Linux" in text


@pytest.mark.slow
def test_the_book_imports_nothing_that_needs_linux():
    code = "import casebook.book.draw.results, sys; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "casebook.checker.frontends.cpp" in loaded
    assert "casebook.checker.frontends.cudart.guard" not in loaded


def test_a_missing_file_is_named(nvcc, capsys):
    assert cli.main(["check", "no_such.cu"]) == 2
    assert "there is no program no_such.cu" in capsys.readouterr().err
