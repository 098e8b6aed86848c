"""A chapter's programs as cells: held to their files, and run as a reader would run them."""

import atexit
import json
import re

import pytest
from bs4 import BeautifulSoup
from IPython.core.error import UsageError
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from casebook import cli
from casebook.book import cells, magic, sources
from casebook.book.bench import Bench
from casebook.book.case import SHIPPED, case_names, load_case
from casebook.book.draw import results
from casebook.book.program import Program
from casebook.lab import Lab, limits

BOOK = sources.root()
PAGES = [page for page in sources.notebooks(BOOK) if page.parent.name != sources.LABS]
NAME = "half_precision_area"


def program_cells(page):
    notebook = json.loads((BOOK / page).read_bytes())
    return [cell for cell in notebook["cells"] if cells.KEY in cell["metadata"]]


@pytest.fixture
def type_in():
    """Runs a `%%casebook` cell in a notebook's shell, and returns its value."""
    shell = InteractiveShell.instance(config=Config(HistoryManager={"enabled": False}))

    def run(text):
        first, _, rest = text.partition("\n")
        return shell.run_cell_magic("casebook", first.removeprefix("%%casebook").strip(), rest)

    yield run
    atexit.unregister(shell.atexit_operations)  # or each shell collects all garbage at exit
    InteractiveShell.clear_instance()


def shown(result):
    return BeautifulSoup(result._repr_mimebundle_()[0]["text/html"], "html.parser")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_each_cell_is_its_programs_file(page):
    assert json.loads(cells.filled(BOOK / page)) == json.loads((BOOK / page).read_bytes()), (
        f"{page} is out of date: run `python -m casebook.book.cells {page.stem}`"
    )
    for cell in program_cells(page):
        assert "FAULT" not in "".join(cell["source"])
        assert cell["metadata"].keys() == {cells.KEY}, "a program's cell is never hidden"


@pytest.mark.parametrize("name", case_names())
@pytest.mark.slow
def test_a_chapter_has_its_bug_and_a_fix_in_cells_that_do_what_it_says(name, type_in, capsys):
    bench, variants = Bench(name, "cpu"), []
    for cell in program_cells(f"chapters/{name}.ipynb"):
        experiment = cell["metadata"][cells.KEY]["experiment"]
        variants.append(bench.case.experiment(experiment).variant)
        printed, expected = bench.as_script(experiment)
        if bench.case.only_models:
            expected = bench.check_cpp(experiment, trace=False) or pytest.skip("it needs nvcc")
            printed = f"{expected.outputs['printed']}\n"
        result = type_in("".join(cell["source"]))
        assert capsys.readouterr().out == printed != ""
        assert [(one.kind, one.line - 1) for one in result.run.findings] == [
            (one.kind, one.line) for one in expected.findings
        ]
    assert variants[0] == SHIPPED and len(set(variants)) > 1


@pytest.mark.parametrize("name", case_names())
def test_the_menu_names_every_variant_in_words(name):
    case = load_case(name)
    assert sorted(case.menu) == sorted(case.variants) and next(iter(case.menu)) == SHIPPED
    labels = [variant.label for variant in case.menu.values()]
    assert len(set(labels)) == len(labels) and not set(labels) & set(case.variants)


def test_an_edited_cell_runs_what_was_typed_and_shows_its_report(type_in, capsys):
    text = Program.of(Bench(NAME, "cpu").case, "report").cell
    assert shown(type_in(text)).select_one("details:not([open]) .cb-finding")
    assert "boxes kept: 37" in capsys.readouterr().out
    edited = shown(type_in(text.replace("%%casebook", "%%casebook --count 5")))
    assert "boxes kept: 5" in capsys.readouterr().out
    assert not edited.select_one(".cb-finding").find_parent("details")
    assert not edited.select(".cb-in-cpp"), "the C++ run is that of the book's text"
    assert type_in(text.replace("across * down", "np.float32(across) * down")).run.clean


def test_the_checkers_options_stand_before_two_dashes(type_in, capsys):
    magic.register("cpu")
    program = """
from numba import cuda
import sys
@cuda.jit
def k():
    if cuda.threadIdx.x % 32 == 0:
        print(cuda.threadIdx.x // 32)
k[1, 96]()
cuda.synchronize()
print(*sys.argv[1:])"""
    for line, printed in {
        "--warp-order 2,0,1 -- --n 3": "2 0 1 --n 3",
        "--warp-order=reverse --": "2 1 0",
        "--order 3": "0 1 2 --order 3",
        "--n 3 -- x": "0 1 2 --n 3 -- x",
    }.items():
        type_in(f"%%casebook {line}{program}")
        assert capsys.readouterr().out.split() == printed.split()
    for line in ("--orders many --", "--orders --", "--interleave all --", "--orders 2 --n 3 --"):
        with pytest.raises(UsageError):
            type_in(f"%%casebook {line}{program}")


ENDLESS = {
    "on the host": "while True:\n    pass",
    "in a kernel": (
        "from numba import cuda\n@cuda.jit\ndef k(n):\n    while n:\n        pass\nk[1, 1](1)"
    ),
}


@pytest.mark.parametrize("where", ENDLESS)
def test_an_endless_cell_never_reaches_a_card_and_keeps_its_limits(where, monkeypatch, capsys):
    monkeypatch.setattr(magic.gpu, "run", lambda *_, **__: pytest.fail("it was sent to the GPU"))
    run = magic.run_cell("--steps 999 --", ENDLESS[where], "gpu", **limits.options())
    assert run.ending == "limit" and "ran on the checker" in capsys.readouterr().out


def test_a_bench_leaves_a_labs_magic_alone(type_in):
    lab = Lab(NAME, "cpu")
    Bench(NAME, "cpu")
    type_in("%%casebook\nprint(1)")
    assert lab.grade().passed is False  # and not None, for a cell that it never saw


def test_the_copied_book_has_every_link_and_never_overwrites(tmp_path):
    assert cli.main(["chapters", str(tmp_path)]) == 0
    copied = sorted(file.relative_to(tmp_path) for file in tmp_path.rglob("*.*"))
    assert copied == sorted([*sources.pages(BOOK), *sources.reproducers()])
    for page in (page for page in copied if page.suffix == ".ipynb"):
        text = (tmp_path / page).read_text()
        # A launch, such as `gather[1, 4, stream](indices.block)`, looks like a link.
        text = re.sub(r"\w\[[^][]*\]\(", "", text)
        for link in re.findall(r'(?:\]\(|href=\\")(?!\w+:)([\w./-]+\.\w+)[)#\\]', text):
            assert (tmp_path / page).parent.joinpath(link).is_file(), (page, link)
    (tmp_path / copied[0]).write_text("my work")
    assert cli.main(["chapters", str(tmp_path)]) == 0
    assert (tmp_path / copied[0]).read_text() == "my work"


def test_the_program_that_hangs_is_given_few_steps_in_its_cell_and_in_the_page():
    cell = program_cells("chapters/hunt_changing.ipynb")[-1]
    assert cell["source"][0] == "%%casebook --steps 10000 --\n"
    program = cells.program_in(cell, {})
    html = results.on_site(program, None, {}, "", {"error": None, "where": "checker"}).body
    runner = BeautifulSoup(html, "html.parser").select_one("casebook-runner")
    assert json.loads(runner["data-settings"])["options"]["flags"] == "--steps 10000"
