"""A mystery's notebook, made from its description.

After changing a story or a program, write `notebooks/` again:

    python -m casebook.mysteries.notebook
"""

from casebook.book import sources
from casebook.book.case import case_names, load_chapters
from casebook.lab.assignment import Help
from casebook.lab.notebook import Cell, code_cell, diff_block, document, markdown_cell, rules
from casebook.model.storage import write_text
from casebook.mysteries.description import Mystery, load_mystery, mystery_names

# On the site, `book/runner/mysteries.py` leaves out the cells that have this tag.
_IN_JUPYTER = "jupyter-only"


def notebook(mystery: Mystery, given: Help = "solutions") -> str:
    """The text of the .ipynb file. Hints with no solutions lack the last, which all but tells."""
    hints = {"solutions": mystery.hints, "hints": mystery.hints[:-1], "none": ()}[given]
    folds = [_fold(f"Hint {number}", hint, "hint") for number, hint in enumerate(hints, 1)]
    cells = [*_symptom(mystery), *_investigate(mystery), *_accuse(), *_fix(mystery)]
    if folds:
        cells.append(markdown_cell("\n\n".join(["## Hints", *folds]), "hints"))
    if given == "solutions":
        cells.append(_ending(mystery))
    return document(cells)


def _symptom(mystery: Mystery) -> list[Cell]:
    return [
        markdown_cell(f"# {mystery.heading}\n\n{mystery.story}"),
        code_cell('backend = "auto"  # or "cpu" or "gpu"', "parameters"),
        code_cell(
            "from casebook.mysteries import Investigation\n\n"
            f'mystery = Investigation("{mystery.name}", backend)\n'
            "mystery.symptom()",
            "symptom",
        ),
    ]


def _investigate(mystery: Mystery) -> list[Cell]:
    return [
        markdown_cell(
            "## Investigate\n\n"
            "Run the program, change its input, and print whatever you like, in a kernel too. "
            "A run shows only what the program prints. When you want a tool, ask the *checker*, "
            "a model of a GPU that runs on the CPU and reports faults. Without a GPU the program "
            "itself runs on that model, so its wrong numbers may differ from those above. "
            "[Mysteries](../chapters/mysteries.md) says more about how to work, and "
            "[Set up](../chapters/setup.md) says how to do so on your own machine."
        ),
        code_cell(f"%%casebook\n{mystery.fix.starter.strip()}", "fix"),
        code_cell(
            "# To see what the checker finds in your last run, remove the # below.\n"
            "# mystery.check()",
            _IN_JUPYTER,
        ),
        code_cell("mystery.sanitizer()", "sanitizer"),
    ]


def _accuse() -> list[Cell]:
    return [
        markdown_cell(
            "## Accuse a line\n\n"
            "Which line of the program, as it came, is at fault? It need not be the line where "
            "the trouble shows. If there is more than one fault, accuse a line for each."
        ),
        code_cell(
            '# Give the text of each line, as in mystery.accuse("x = y + 1").\n'
            "mystery.accuse(None)",
            "accuse",
        ),
    ]


def _fix(mystery: Mystery) -> list[Cell]:
    task = "## Fix it\n\nEdit the program above until it is right, and then grade it. "
    return [markdown_cell(task + rules(mystery.fix)), code_cell("mystery.grade()", "grade")]


def _ending(mystery: Mystery) -> Cell:
    titles = {case.chapter: case.title for name in case_names() for case in load_chapters(name)}
    real = [
        f"In [{titles[chapter]}](../chapters/{chapter}.ipynb), {likeness}."
        for chapter, likeness in mystery.resembles.items()
    ]
    parts = (
        mystery.ending,
        diff_block(mystery.fix.solution),
        f"**A near miss.** {mystery.why_it_misses}",
        diff_block(mystery.near_miss),
        f"**The real bug{'s' * (len(real) > 1)}.** {' '.join(real)}",
    )
    fold = _fold("Show what happened", "\n\n".join(parts), "ending")
    return markdown_cell(f"## The ending\n\n{fold}", "ending")


def _fold(summary: str, text: str, kind: str) -> str:
    return f'<details class="casebook-{kind}"><summary>{summary}</summary>\n\n{text}\n\n</details>'


def main() -> None:
    for name in mystery_names():
        write_text(
            file := sources.root() / sources.LABS / f"{name}.ipynb", notebook(load_mystery(name))
        )
        print(f"wrote {file}")


if __name__ == "__main__":
    main()
