"""Students' work, as each editor saves it, and a class's results."""

import csv
import io
import json
import re
from pathlib import Path

import nbformat
import quickjs

from casebook import cli
from casebook.lab import shelf
from casebook.lab.description import load_description
from casebook.report.markup import asset

LAB = "colliding_adds"
FIX = load_description(LAB).fix
RIGHT, NEAR_MISS = FIX.patched(FIX.solution), FIX.patched(FIX.near_miss)
MATRIX = "([1.0, 2.0], [0, 0], [0, 2])"
SOLVED = {"predict": "lab.predict(1)", "fix": RIGHT, "expose": f"lab.expose(matrix={MATRIX})"}


def handout(lab=LAB):
    return shelf.load(lab).handout("none")[f"{lab}.ipynb"]


def answered(blank=None, after=(), **cells):
    """With these cells, by their tags, and the code cells `after` them, as Jupyter saves it."""
    lab = nbformat.reads(blank or handout(), as_version=4)
    for cell in lab.cells:
        for tag in cells.keys() & cell.metadata.get("tags", ()):
            cell.source = "%%casebook\n" * (tag == "fix") + cells[tag]
    lab.cells += map(nbformat.v4.new_code_cell, after)
    return nbformat.writes(lab)


def from_colab(text):
    """With Colab's metadata and ids in place of ours, and the cell that installs the package."""
    cells = [{"cell_type": "code", "source": ["%pip install --quiet --no-deps x.whl"]}]
    cells += json.loads(text)["cells"]
    cells = [
        {"cell_type": cell["cell_type"], "source": cell["source"], "metadata": {"id": f"Zq{n}-x"}}
        for n, cell in enumerate(cells)
    ]
    metadata = {"colab": {"provenance": []}, "kernelspec": {"name": "python3"}}
    return json.dumps({"nbformat": 4, "nbformat_minor": 0, "metadata": metadata, "cells": cells})


def from_the_page(predict, fix, **expose):
    """By the page's own script."""
    script = re.sub(r"(?m)^import .*|^export ", "", asset("book/runner/lab_notebook.js"))
    blank = shelf.load(LAB).handout("solutions")[f"{LAB}.ipynb"]
    work = {"reproduce": {}, "predict": {"answer": predict}, "fix": fix, "expose": expose}
    call = f"filledIn({json.dumps(blank)}, {json.dumps(work)})"
    return json.loads(quickjs.Context().eval(f'const SITE = "/"; {script}; [{call}]').json())[0]


def lay_out(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


class Graded:
    def __init__(self, folder: Path, files, *options, status=0):
        self.out = folder / "results"
        work = lay_out(folder / "work", files)
        assert cli.main(["grade", str(work), "--out", str(self.out), *map(str, options)]) == status
        text = (self.out / "grades.csv").read_bytes().decode("utf-8-sig")
        rows = list(csv.DictReader(io.StringIO(text, newline="")))
        self.rows = {row["student"]: row for row in rows}
        assert len(self.rows) == len(rows)

    def marks(self, student):
        """One character for each exercise."""
        return "".join(mark or "?" for mark in list(self.rows[student].values())[3:-3])

    def page(self, student):
        return (self.out / self.rows[student]["feedback"]).read_text(encoding="utf-8")
