"""From a folder as it was exported, to a spreadsheet and pages."""

import os
import re
from pathlib import Path

import pytest
from bs4 import BeautifulSoup

from casebook import cli
from casebook.lab.classroom import roster

from .submissions import LAB, Graded, answered, handout, lay_out

RIGHT, WRONG = answered(predict="lab.predict(1)"), answered(predict="lab.predict(2)")

EXPORTS = {
    "folders": {"Ann Lee": ["Ann Lee/a.ipynb", "Ann Lee/more/b.cu"], "b.c": ["b.c/a.ipynb"]},
    "files": {"ann": ["ann.cu", "ann.ipynb"], "a (1)": ["a (1).ipynb"], "a": ["a.ipynb"]},
    "in one more folder": {"ann": ["all/ann/a.ipynb"], "bo": ["all/bo.ipynb"]},
    "a class of one": {"ann": [f"ann/{LAB}.ipynb", "ann/wrong_stream.ipynb"]},
    "Moodle": {
        "Ann Lee_17": ["Ann Lee_17_assignsubmission_file/a.ipynb"],
        "Ann Lee_18": ["Ann Lee_18_assignsubmission_file_a.ipynb"],
    },
    "Canvas": {
        "leeann_4411": ["leeann_4411_9000001_a.ipynb", "leeann_LATE_4411_9000007_a-1.ipynb"],
        "wubo_4412": ["wubo_4412_9000002_a.ipynb"],
    },
    "Blackboard": {
        "a_lee": [f"Lab 1_a_lee_attempt_2026-10-01-09-30-00{end}" for end in (".txt", "_a.ipynb")],
        "b_lee": ["Lab 1_b_lee_attempt_2026-10-01-09-31-00_a.ipynb"],
    },
    "Brightspace": {
        "41 - Ann Lee": [f"41-7 - Ann Lee - Oct {day}, 2026 930 AM/a.ipynb" for day in (1, 2)],
        "42 - Bo Wu": ["42-7 - Bo Wu - Oct 1, 2026 931 AM/a.ipynb"],
    },
    "like a platform's by chance": {
        name: [f"{name}.ipynb"] for name in ("lab_2026_123456_ann", "lab_2026_123457_bo")
    },
}
CLUTTER = [".DS_Store", "__MACOSX/ann/._a.ipynb", ".ipynb_checkpoints/a-checkpoint.ipynb"]


@pytest.mark.parametrize("export", EXPORTS)
def test_each_student_is_found_once(export, tmp_path):
    files = [file for theirs in EXPORTS[export].values() for file in theirs]
    clutter = [Path(file).parent / name for file in (*files, "top") for name in CLUTTER]
    lay_out(tmp_path, dict.fromkeys([*files, *clutter], ""))
    assert roster.students(tmp_path, [LAB, "wrong_stream"]) == {
        student: [tmp_path / file for file in theirs] for student, theirs in EXPORTS[export].items()
    }


def test_duplicates_links_other_labs_and_empty_folders(tmp_path):
    files = {
        "twice/a.ipynb": WRONG,
        "twice/a (1).ipynb": RIGHT,
        "same/a.ipynb": WRONG,
        "same/copy.ipynb": WRONG,
        "same/notes.pdf": "",
        "same/wrong_stream.ipynb": handout("wrong_stream"),
        "mistaken/a.ipynb": handout("wrong_stream"),
        "absent/.DS_Store": "",
    }
    (tmp_path / "work").mkdir()
    (tmp_path / "work/linked.ipynb").symlink_to("twice/a (1).ipynb")
    os.mkfifo(tmp_path / "work/pipe.ipynb")
    graded = Graded(tmp_path, files, "--lab", LAB)
    assert {name: (graded.marks(name), row["notes"]) for name, row in graded.rows.items()} == {
        "absent": ("000", "Nothing was handed in."),
        "linked": ("000", "linked.ipynb is a link, which is not followed."),
        "mistaken": ("000", "mistaken/a.ipynb answers another lab, wrong_stream."),
        "pipe": ("000", "pipe.ipynb is not a file that can be read."),
        "same": ("000", ""),
        "twice": (
            "100",
            f"There are 2 answers to {LAB} predict, and the best counts.",
        ),
    }


def test_a_students_text_stays_text(tmp_path, capsys):
    guarded = [
        "=1+1",
        "+1",
        "-1",
        "@SUM(1)",
        " =1",
        "007",
        "1E5",
        "1-2",
        "TRUE",
        "Mar 3",
        "\uff1d1",
    ]
    kept = ["Zoë 李", 'a,"b"', "Marta", "marta", "May Wu", "con", "x" * 240]
    changed = {"a;=1": "a;'=1", "a\r\n=1\x1b": r"a\r\n=1\x1b", "a\udcff": r"a\udcff"}
    markup = "<img src=x onerror=alert(1)>"
    files = {f"{name}.ipynb": handout() for name in (*guarded, *kept, *changed)}
    files[f"{markup}.ipynb"] = answered(fix=f"raise ValueError('</pre>{markup}')")
    graded = Graded(tmp_path, files)
    shown = {*kept, *changed.values(), *(f"'{name}" for name in (*guarded, markup))}
    assert graded.rows.keys() == shown and graded.rows["'=1+1"]["files"] == "'=1+1.ipynb"
    assert (graded.out / "grades.csv").read_bytes().startswith(b"\xef\xbb\xbfstudent,")
    assert len({page.name.casefold() for page in graded.out.glob("feedback/*")}) == len(files)
    page = BeautifulSoup(graded.page(f"'{markup}"), "html.parser")
    assert not page.find("img") and all(markup in page.find(tag).text for tag in ("h1", "pre"))
    progress = capsys.readouterr().out
    assert "\x1b" not in progress and f"[{len(files)}/{len(files)}]" in progress


def test_earlier_results_are_kept_and_are_no_student(tmp_path, monkeypatch):
    monkeypatch.chdir(lay_out(tmp_path / "week", {"ann.ipynb": RIGHT}))
    assert cli.main(["grade", "."]) == 0
    first = Path("week-grades/grades.csv").read_bytes()
    Path("week-grades/grades.csv").write_text("with my own marks")
    assert cli.main(["grade", "."]) == 0
    assert Path("week-grades/grades.csv").read_text() == "with my own marks"
    assert Path("week-grades-2/grades.csv").read_bytes() == first
    assert cli.main(["grade", ".", "--out", "."]) == 0
    assert Path("grades/grades.csv").read_bytes() == first


def test_results_that_cannot_be_written_leave_no_part(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(lay_out(tmp_path, {"week/ann.ipynb": RIGHT}))

    def full(file, content):
        if file.suffix == ".html":
            raise OSError(28, "No space left on device")
        file.touch()

    monkeypatch.setattr(Path, "write_bytes", full)
    assert cli.main(["grade", "week"]) == 2 and "No space left" in capsys.readouterr().err
    assert os.listdir() == ["week"]


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("nowhere", "there is no file or folder nowhere"),
        ("none", "holds no submissions"),
        ("junk", "a.pdf is neither"),
        ("week --lab coliding", f"the labs are: .*{LAB}"),
        ("week --lab mine.py", "there is no file mine.py"),
        ("week --out junk/a.pdf/out", "junk/a.pdf"),
    ],
)
def test_a_mistake_is_named_before_any_grading(words, said, tmp_path, monkeypatch, capsys):
    files = {"week/ann.ipynb": RIGHT, "none/.keep": "", "junk/a.pdf": ""}
    monkeypatch.chdir(lay_out(tmp_path, files))
    assert cli.main(["grade", *words.split()]) == 2
    out, err = capsys.readouterr()
    assert not out and re.search(said, err)
