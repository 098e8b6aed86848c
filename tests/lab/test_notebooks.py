"""The labs as files: generated, copied, and worked through as a reader would."""

import json
import re
from pathlib import Path

import nbformat
import pytest

from casebook import cli
from casebook.book import notebooks, patches, sources
from casebook.book.case import case_names, load_case
from casebook.lab.description import load_description
from casebook.lab.notebook import for_copying, notebook
from casebook.mysteries.description import mystery_names

LABS = sources.root() / "notebooks"
STORED = Path(__file__).parent / "stored" / "version-1"


@pytest.mark.parametrize("name", case_names())
def test_the_notebook_is_up_to_date(name):
    text = notebook(load_case(name), load_description(name))
    nbformat.validate(json.loads(text))
    file = LABS / f"{name}.ipynb"
    if not file.is_file() or file.read_text(encoding="utf-8") != text:
        pytest.fail(
            f"notebooks/{file.name} is out of date. It is made from cases/{name}/lab.py: "
            f"edit that, and run `python -m casebook.lab.notebook {name}`"
        )
    links = re.findall(r"\]\((\.\./.*?)\)", text)
    assert {f"../chapters/{name}.ipynb", "../chapters/setup.md"} <= set(links)
    assert all((LABS / link).is_file() for link in links)


def solved(file):
    """The notebook with each folded solution put into its exercise's cell."""
    lab = nbformat.read(file, as_version=4)
    cells = {tag: cell for cell in lab.cells for tag in cell.metadata.get("tags", ())}
    for name in ("predict", "fix", "expose"):
        code = re.search(r"```\w+\n(.*?\n)```", cells[f"{name}-help"].source, re.DOTALL)[1]
        starter = cells[name].source + "\n"
        cells[name].source = patches.patched(starter, f"@@\n{code}") if name == "fix" else code
    return lab


@pytest.mark.slow
@pytest.mark.parametrize(
    "file",
    [STORED.with_name("lab-1.ipynb"), LABS / "wrong_slot_cleared.ipynb"],
    ids=["a copy of version 1", "a current lab"],
)
def test_a_lab_runs_with_its_solutions_passing(file, tmp_path):
    nbformat.write(solved(file), tmp_path / "lab.ipynb")
    assert notebooks.execute(tmp_path / "lab.ipynb", tmp_path / "ran.ipynb", "cpu") is None
    verdicts = [
        cell.outputs[-1].data["text/plain"]
        for cell in nbformat.read(tmp_path / "ran.ipynb", as_version=4).cells
        if cell.source.startswith("lab.")
    ]
    assert [verdict.split(".")[0] for verdict in verdicts] == ["Passed"] * 3, verdicts


@pytest.mark.sweep(4)
@pytest.mark.slow
@pytest.mark.parametrize("file", sorted(STORED.iterdir()), ids=lambda file: file.stem)
def test_the_solutions_in_a_copy_of_version_1_still_pass(file):
    """As Jupyter would run it, without the seconds that it takes to start."""
    names, verdicts = {}, []
    for cell in (cell for cell in solved(file).cells if cell.cell_type == "code"):
        if cell.source.startswith("%%casebook"):
            assert names["lab"].run_cell("", cell.source.partition("\n")[2]).ending == "finished"
        elif cell.source.startswith("lab."):
            verdicts.append(eval(cell.source, names))
        else:
            exec(cell.source.replace('"auto"', '"cpu"'), names)
    assert [verdict.passed for verdict in verdicts] == [True] * 3, verdicts


def test_copying_the_labs_never_overwrites(tmp_path, capsys):
    assert cli.main(["labs", str(tmp_path / "mine")]) == 0
    first, second, *_ = labs = sorted((tmp_path / "mine").iterdir())
    assert [lab.stem for lab in labs] == sorted([*case_names(), *mystery_names()])
    first.write_text("my work")
    second.unlink()
    assert cli.main(["labs", str(tmp_path / "mine")]) == 0
    assert first.read_text() == "my work" and second.exists()
    assert cli.main(["labs", str(first)]) == 1 and first.name in capsys.readouterr().err


def test_a_copy_names_the_books_pages_and_has_no_dead_link(tmp_path):
    assert cli.main(["labs", str(tmp_path)]) == 0
    for name in case_names():
        opening = nbformat.read(tmp_path / f"{name}.ipynb", as_version=4).cells[0].source
        assert f"“{load_case(name).title}”" in opening and "](" not in opening
    assert for_copying("a[0] [on `b[i]`](../chapters/c.ipynb)") == "a[0] “on `b[i]`”"


def test_a_copy_that_fails_leaves_no_part_of_a_lab(tmp_path, capsys):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        status = cli.main(["labs", str(tmp_path)])
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert status == 1 and "casebook labs: " in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
