import json

import nbformat
import pytest

from casebook import cli
from casebook.book.case import case_names
from casebook.lab import shelf
from casebook.lab.classroom import reading
from casebook.lab.description import load_description

from .submissions import LAB, lay_out


def words_of(text):
    return "\n".join("".join(cell["source"]) for cell in json.loads(text)["cells"])


def lines_of_the_solution(fix):
    added = {line[1:].strip() for line in fix.solution.splitlines() if line.startswith("+")}
    return [line for line in added if len(line) > 12 and line not in fix.starter]


@pytest.mark.parametrize("given", ["none", "hints"])
@pytest.mark.parametrize("name", case_names())
def test_a_handout_gives_no_answer_away(name, given):
    lab, text = load_description(name), shelf.load(name).handout(given)[f"{name}.ipynb"]
    nbformat.validate(json.loads(text))
    words, fix = words_of(text), lab.fix
    secrets = lines_of_the_solution(fix) if given == "none" else []  # a hint may name a call
    secrets += [lab.predict.explanation, lab.expose.explanation, fix.why_it_misses, "Solution"]
    assert [secret for secret in secrets if secret in words] == []
    for hint in lab.predict.hint, fix.hint, lab.expose.hint:
        assert (hint in words) == (given == "hints")


@pytest.mark.parametrize("name", [one for one in case_names() if load_description(one).fix.cpp])
def test_nor_does_one_in_cpp(name):
    fix, files = load_description(name).fix.in_cpp(), shelf.load(name).handout_in_cpp("none")
    words = files[f"{name}.cu"] + words_of(files[f"{name}_cpp.ipynb"])
    assert [one for one in (*lines_of_the_solution(fix), fix.hint) if one in words] == []


@pytest.mark.parametrize("name", shelf.names())
def test_an_untouched_handout_names_its_lab_and_holds_no_answer(name, tmp_path):
    lab = shelf.load(name)
    for file in lay_out(tmp_path, {**lab.handout("none"), **lab.handout_in_cpp("none")}).iterdir():
        work = reading.read(file)
        assert (work.lab, work.answers(lab)) == (name, {})


def test_only_the_named_labs_are_written(tmp_path, capsys):
    assert cli.main(["labs", str(tmp_path), LAB, "nonesuch"]) == 1
    assert "there is no lab 'nonesuch'" in capsys.readouterr().err and not [*tmp_path.iterdir()]
    for _ in range(2):
        assert cli.main(["labs", str(tmp_path), LAB, "wrong_stream", "--no-solutions"]) == 0
    assert {file.stem for file in tmp_path.iterdir()} == {LAB, "wrong_stream"}


def test_a_copy_with_solutions_is_never_kept_as_a_handout(tmp_path, capsys):
    assert cli.main(["labs", str(tmp_path), LAB]) == 0
    assert cli.main(["labs", str(tmp_path), "wrong_stream", LAB, "--no-solutions"]) == 1
    assert "is not this handout" in capsys.readouterr().err
    assert [file.stem for file in tmp_path.iterdir()] == [LAB]
