"""Which lines a `// casebook: ignore[...]` covers."""

import pytest

from casebook.model import ignores
from casebook.model.run import Finding, Run, Where

IGNORE = "casebook: ignore[race]"


def honoured(source, name="k.cu"):
    lines = range(1, source.count("\n") + 2)
    findings = tuple(Finding("race", "error", name, line, (line,), "") for line in lines)
    return ignores.honoured(Run(name, Where("cpu"), findings=findings, sources={name: source}))


@pytest.mark.parametrize(
    ("source", "lines"),
    [
        ("a = 1;\nb = 2;  // @\nc = 3;", [2]),
        ("a = 1;\nb = f(1,  /* @ */\n  2);\nc;", [2, 3]),
        ("b = 1 +\n  2;  // why: it is a flag // @\r\nc;", [1, 2]),
        ("for (i = 0;\n  i < 1'000; ++i) {  // @\n  a;\n}", [1, 2]),
        ("each([] (int i) {\n  a;\n  b;  // @\n  c;\n});", [3]),
        ("#include <a>\na;  // @", [2]),
        ("#define A(x) \\\n  x; x;  // @\nb;", [1, 2]),
        ('c = \'"\';  // @\nd = "";', [1]),
        ('puts("// @");', []),
        ('puts(R"x(\n)" // @\n)x");', []),
        ("// @\na;", []),
    ],
)
def test_it_covers_its_statement(source, lines):
    assert [found.line for found in honoured(source.replace("@", IGNORE)).ignored] == lines


def test_advice_has_the_languages_own_sign():
    (unused,) = honoured("a;  // casebook: ignore").unused_ignores
    assert "write `// casebook: ignore[KIND]`" in unused.reason


def test_it_works_in_a_kernel_that_python_holds_in_a_string():
    source = f"code = r'''\n__global__ void k() {{\n  a;  // {IGNORE}\n  b;\n}}'''"
    assert [found.line for found in honoured(source, "k.py").ignored] == [3]
