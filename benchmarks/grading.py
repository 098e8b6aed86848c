"""What a class costs to grade: `python benchmarks/grading.py [LAB ...] [--cpp]`.

Sixty students each hand in a notebook with three right answers, which take the longest to judge.
No two programs are the same text. The time is the CPU's, of the command and all that it starts.
"""

import argparse
import csv
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from casebook.book.case import case_names
from casebook.lab import shelf
from casebook.lab.description import load_description

STUDENTS = 60


def solved(name: str, student: int, in_cpp: bool) -> str:
    lab = load_description(name)
    fix = lab.fix.in_cpp() if in_cpp else lab.fix
    inputs = ", ".join(f"{key}={value!r}" for key, value in lab.expose.answer.items())
    answers = {
        "predict": f"lab.predict({lab.predict.answer})",
        "fix": f"%%casebook\n{fix.patched(fix.solution)}{'//' if in_cpp else '#'} {student}\n",
        "expose": f"from math import inf, nan\nlab.expose({inputs})",
    }
    notebook = json.loads(shelf.load(name).handout("none")[f"{name}.ipynb"])
    for cell in notebook["cells"]:
        for tag in answers.keys() & cell["metadata"].get("tags", ()):
            cell["source"] = answers[tag]
    return json.dumps(notebook)


def cpu_seconds(name: str, students: int, in_cpp: bool) -> float:
    with tempfile.TemporaryDirectory() as folder:
        (work := Path(folder, "work")).mkdir()
        for student in range(students):
            (work / f"s{student}.ipynb").write_text(solved(name, student, in_cpp), "utf-8")
        before = os.times()
        command = [sys.executable, "-m", "casebook", "grade", "work"]
        subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        after = os.times()
        with open(Path(folder, "work-grades/grades.csv"), encoding="utf-8-sig") as table:
            rows = list(csv.DictReader(table))
    assert [row["passed"] for row in rows] == ["3"] * students, rows
    return sum(after[2:4]) - sum(before[2:4])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("labs", nargs="*", metavar="LAB")
    parser.add_argument("--cpp", action="store_true")
    parser.add_argument("--students", type=int, default=STUDENTS)
    arguments = parser.parse_args()
    for name in arguments.labs or case_names():
        if load_description(name).fix.cpp or not arguments.cpp:
            seconds = cpu_seconds(name, arguments.students, arguments.cpp)
            print(f"{name:26} {seconds:6.1f} s of CPU time", flush=True)


if __name__ == "__main__":
    main()
