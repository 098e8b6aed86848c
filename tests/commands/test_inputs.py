"""Modules, notebooks, and programs that are not numba.cuda's."""

import json
import sys

import pytest
from nbformat import v4, writes

from casebook import cli

KERNEL = (
    "import numpy as np\nfrom numba import cuda\n\n@cuda.jit\ndef k(a):\n    a[cuda.grid(1)] = 1"
)


def notebook(*cells):
    return writes(
        v4.new_notebook(cells=[v4.new_markdown_cell("# A"), *map(v4.new_code_cell, cells)])
    )


def test_a_package(tmp_path, monkeypatch, capsys):
    (package := tmp_path / "solver").mkdir()
    (package / "kernels.py").write_text(KERNEL)
    (package / "__main__.py").write_text(
        "import sys\nfrom .kernels import k, np\nk[1, int(sys.argv[1])](np.zeros(8))"
    )
    monkeypatch.chdir(tmp_path)
    assert cli.main(["check", "-m", "solver", "--", "8"]) == 0
    assert cli.main(["check", "-m", "solver", "--", "9"]) == 1
    assert "kernels.py:6: error" in capsys.readouterr().err
    for absent in ("absent", "solver.absent", "absent.part", "json"):
        assert cli.main(["check", "-m", absent]) == 2
        assert "No module named" in capsys.readouterr().err


@pytest.mark.parametrize(
    "launch",
    [
        "{}",
        "%timeit -n 10 -r3 {}",
        "for _ in range(1):\n    took = %time {}",
        "\n%%time\n{}",
        "%%timeit -n1 n = 1\nn\n{}",
        "%%capture out\n!pip install \\\n  numba\nk?\n{}",
        "n = (7\n% 4\n!= 3)\ntext = '''\n!python\n'''\nassert not n and '!' in text\n{}",
        "%env WIDE=yes\nimport os\nassert os.environ.pop('WIDE') == 'yes'\ndisplay(1)\n{}",
        "  n = 1\n  {}",
        "time {}",
        "t = %timeit -o -q {}  # once\nassert 0 < t.best <= t.average",
        "t = dict()\ndef f(n):\n    t['a'] = %timeit -o for _ in range(n): {}\nf(1)\nt['a'].stdev",
        "n = %time 1 + 2\nassert n == 3 and 'google.colab' not in str(get_ipython())\n{}",
        "get_ipython().system('ls')\nget_ipython().run_line_magic('time', '{}')",
        "get_ipython().run_cell_magic('time', '', 'n = 1\\n{}')\nn",
        "!nvidia-smi | sed -n '1,3p;s/a|b/c/' | awk '/a/' | cut -f1\n{}",
        '%pip install \'numba; python_version > "3"\' "a>=1;b"\n{}',
        "!cd data && ls $(pwd) &> log\n!wget 'https://a/?b=1&c=2'\n{}",
        "import asyncio\nawait asyncio.sleep(0)\n{}",
    ],
)
def test_a_notebook_names_the_cell_and_line(command, launch, no_event_loop):
    setup = "%matplotlib inline\n!nvidia-smi | head\nfiles = !ls\n!echo don't"
    for threads, status, said in ((8, 0, "clean"), (9, 1, "n.ipynb:cell 3:6: error: out-of")):
        cells = setup, KERNEL, launch.format(f"k[1, {threads}](np.zeros(8))")
        found, text = command(notebook(*cells), name="n.ipynb")
        assert found == status and said in text, text


@pytest.mark.parametrize(("name", "version"), [("N.IPYNB", 4), ("n.ipynb", 3)])
def test_a_notebook_under_any_name_and_in_the_older_format(command, name, version):
    text = writes(v4.reads(notebook(KERNEL, "k[1, 9](np.zeros(8))")), version)
    status, text = command(text, name=name)
    assert status == 1 and f"{name}:cell 2:6: error" in text


def test_a_magic_needs_no_percent_sign_in_a_cell_of_its_own(command):
    cells = "pip install numba", "time = 8", KERNEL, "k[1, time](np.zeros(8))"
    assert command(notebook(*cells), name="n.ipynb")[0] == 0


@pytest.mark.parametrize(
    "cell",
    [
        *("!touch made && python x.py", "%run x.py", "run x.py", "%%cuda\nint x;"),
        *("!nvidia-smi -l 1 & python x.py", "!echo $(python x.py)", "!find . -exec python {} +"),
        *("get_ipython().system('python x.py')", "get_ipython().magic('run x.py')"),
        *("!ls | awk 'system($0)'", "!sed -e '1e python x.py' a", "!echo 'a'; python 'x'"),
        *('!echo "$(python x.py)"', "!CUDA_LAUNCH_BLOCKING=1 ./a.out", "!cat <(python x.py)"),
    ],
)
def test_what_a_notebook_would_run_elsewhere_is_unchecked(command, tmp_path, cell):
    status, text = command(notebook(KERNEL, "k[1, 8](np.zeros(8))", cell), name="n.ipynb")
    assert status == 2 and "n.ipynb:cell 4:1: `" in text and not (tmp_path / "made").exists()


def test_a_notebook_may_write_its_own_module(command):
    cells = f"%%writefile made.py\n{KERNEL}", "from made import *\nk[1, 9](np.zeros(8))"
    status, text = command(notebook(*cells).encode("utf-8-sig"), name="n.ipynb")
    assert status == 1 and "made.py:6: error" in text


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("{", "not a notebook"),
        ("[]", "not a notebook"),
        (json.dumps({"cells": [], "metadata": {"kernelspec": {"language": "R"}}}), "in R"),
        (notebook("pass", "\n1 / 0"), "n.ipynb:cell 3:2"),
        (notebook("def ("), "SyntaxError"),
    ],
)
def test_a_bad_notebook(command, content, said):
    status, text = command(content, name="n.ipynb")
    assert status == 2 and said in text


@pytest.fixture(params=["absent", "works", "has no driver"])
def libraries(request, tmp_path, monkeypatch):
    for name in ("pycuda", "triton"):
        monkeypatch.setitem(sys.modules, name, None)
        if request.param != "absent":
            del sys.modules[name]
            failure = "class DriverError(Exception): pass\nraise DriverError"
            (tmp_path / f"{name}.py").write_text("" if request.param == "works" else failure)


@pytest.mark.parametrize(
    ("source", "said"),
    [("import pycuda", "PyCUDA"), ("import an_absent_torch\nimport triton", "Triton")],
)
def test_another_librarys_program_gets_one_sentence(command, libraries, source, said):
    status, text = command(source)
    assert status == 2 and text.count("\n") == 1 and said in text and "compute-sanitizer" in text


@pytest.mark.parametrize("use", ["import pycuda", "try: import pycuda\nexcept Exception: pass"])
def test_a_mixed_program_is_not_clean(command, libraries, program, use):
    status, text = command(program("pass", after=use))
    assert status == 2 and text.count("PyCUDA") == 1 and "clean" not in text


def test_a_librarys_own_probing_does_not_count(command, program, tmp_path, monkeypatch):
    (folder := tmp_path / "site-packages").mkdir()
    (folder / "prober.py").write_text("try: import triton\nexcept ImportError: pass")
    monkeypatch.syspath_prepend(folder)
    assert command(program("pass", after="import prober\nif False: import pycuda"))[0] == 0


# Of each library, only the part that the checker watches. tests/projects has the real torch.
INSTALLED = {
    "triton/__init__.py": "from .runtime.jit import KernelInterface",
    "triton/runtime/jit.py": "class KernelInterface:\n    __getitem__ = lambda self, grid: print",
    "solver.py": "import triton",
}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("use", "status", "said"),
    [
        ("pass", 0, "clean"),
        ("solver.triton.KernelInterface()[1]()", 2, "Triton"),
    ],
)
def test_a_librarys_own_use_does_count(process, program, tmp_path, use, status, said):
    for name, text in INSTALLED.items():
        (file := tmp_path / "site-packages" / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
    after = f"import sys; sys.path.append('site-packages'); import solver; {use}"
    found, text = process(program("pass", after=after))
    assert found == status and said in text, text


def test_a_tensor_put_on_the_gpu_is_advised_on(command):
    status, text = command("raise AssertionError('Torch not compiled with CUDA enabled')")
    assert status == 2 and "Keep tensors on the CPU" in text


@pytest.mark.parametrize("folder", ["absent", "p.py"])
def test_a_report_with_no_folder_is_refused_before_the_run(command, folder):
    status, text = command("print('it ran')", "--sarif", f"{folder}/r.sarif")
    assert status == 2 and f"{folder} is not a folder" in text and "it ran" not in text


def test_pytests_option_for_blocks_turns_the_checker_on(pytester):
    pytester.makepyfile(f"{KERNEL}\ndef test_it(): k[9, 8](np.zeros(71))")
    result = pytester.runpytest_subprocess("--casebook-blocks", "2")
    result.stdout.fnmatch_lines(["*error: out-of-bounds*"])


@pytest.mark.slow
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_kernel_can_be_sent_to_a_worker(process, method):
    status, text = process(
        f"{KERNEL}\nimport multiprocessing\ndef plain(a): a[9] = 1\n"
        "def run(kernel): kernel[1, 9](np.zeros(8))\nif __name__ == '__main__':\n"
        f"    with multiprocessing.get_context({method!r}).Pool(1) as pool:\n"
        "        pool.map(run, [k, cuda.jit(plain)])"
    )
    assert status == 1 and "p.py:6: error" in text and "p.py:8: error" in text, text
