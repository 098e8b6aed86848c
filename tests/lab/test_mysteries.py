"""Each mystery shows its symptom, gives nothing away, and is solved only by removing its faults."""

import contextlib
import io
import json
import re
from functools import cache
from html import escape

import nbformat
import numpy as np
import pytest

from casebook import cli
from casebook.book import mystery_programs, sources
from casebook.checker import cpu
from casebook.lab import grading
from casebook.mysteries import Investigation, in_page, judging, plain_run
from casebook.mysteries.description import STEMS, load_mystery, mystery_names
from casebook.mysteries.notebook import notebook

from .edits import dodges, edited, restyled

MYSTERIES = {stem: load_mystery(name) for stem, name in zip(STEMS, mystery_names(), strict=True)}
LABS = sources.root() / sources.LABS
each_mystery = pytest.mark.parametrize("mystery", MYSTERIES.values(), ids=STEMS)

# What the checker finds in each program, and which of the lines that it prints are wrong.
FOUND = {
    "fares": ({"race"}, [1]),
    "weather": ({"out-of-bounds"}, [1]),
    "marks": ({"uninitialized"}, [1]),
    "song": ({"nan"}, [2]),
    "lamps": ({"race"}, [1]),
    "crane": (set(), [2]),
    "ledger": (set(), [2]),
    "election": ({"out-of-bounds"}, [1, 4]),
}
SANITIZED = {"lamps": {"racecheck"}}
TELLING = (
    r"\brace|out.of.bounds|overflow|overrun|uninitiali[sz]ed|negative|align|FAULT|wraps?\b|\bbug"
)


def solution(mystery):
    return mystery.fix.patched(mystery.fix.solution)


@cache
def script(stem, source):
    """The run, and the lines that it printed."""
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        run = cpu.run("program", source=source, trace=False, **MYSTERIES[stem].order)
    return run, printed.getvalue().splitlines()


def differing(lines, others):
    return [at for at, pair in enumerate(zip(lines, others, strict=True)) if len(set(pair)) > 1]


@each_mystery
def test_the_checker_shows_the_symptom_and_the_fix_removes_it(mystery):
    faulty, wrong = script(mystery.stem, mystery.fix.starter)
    fixed, right = script(mystery.stem, solution(mystery))
    assert fixed.clean and faulty.unchecked is None
    assert ({one.kind for one in faulty.findings}, differing(wrong, right)) == FOUND[mystery.stem]


@each_mystery
def test_a_gpu_showed_the_symptom_and_the_fix_removed_it(mystery, current):
    recordings = mystery_programs.recordings()
    faulty, fixed = (current(recordings.get(mystery.stem + end)) for end in ("", ", fixed"))
    wrong, right = (mystery_programs.printed(run).splitlines() for run in (faulty, fixed))
    assert right == script(mystery.stem, solution(mystery))[1]
    _, lines = FOUND[mystery.stem]
    assert differing(wrong, right) == lines
    assert faulty.unchecked is None  # what the endings say of compute-sanitizer rests on these
    assert {one.found_by for one in faulty.findings} == SANITIZED.get(mystery.stem, set())
    shown = Investigation(mystery.name, "cpu").symptom().body
    assert escape(wrong[lines[0]]) in shown and str(faulty.where) in shown


def test_with_its_first_fault_fixed_the_election_is_clean_and_still_wrong():
    mystery = MYSTERIES["election"]
    run, printed = script("election", mystery.fix.patched(mystery.near_miss))
    assert run.clean and differing(printed, script("election", solution(mystery))[1]) == [4]
    assert [launch.grid[0] for launch in run.launches[1:3]] == [6, 5]
    assert printed[4].startswith("Marsh") and f"{600 + 2040 + 2100 + 333:,}" in mystery.ending


def test_the_endings_of_the_silent_mysteries_are_true():
    def wrong(stem, expected, **arguments):
        run = cpu.run("program", arguments, source=MYSTERIES[stem].fix.starter, trace=False)
        assert not run.findings
        return expected - run.outputs["out"]

    gust = np.eye(1, 50)[0]
    windows = [
        n for n in range(1, 18) if wrong("crane", np.arange(50) < n, gusts=gust, window=n).any()
    ]
    assert windows == [2, 4, 8, 16]
    lost = wrong("ledger", np.arange(128), payments=np.ones(128, np.int64))
    assert np.flatnonzero(np.diff(lost)).tolist() == [31, 63, 95]


@each_mystery
def test_nothing_but_the_hints_and_the_ending_gives_anything_away(mystery):
    blank = json.loads(notebook(mystery, "none"))
    text = "\n".join("".join(cell["source"]) for cell in blank["cells"])
    labels = [trial.label for trial in mystery.trials(np.random.default_rng(0))]
    opening = (sources.root() / "chapters/mysteries.md").read_text(encoding="utf-8")
    (row,) = (line for line in opening.splitlines() if f"/{mystery.name}.ipynb" in line)
    assert f"{STEMS.index(mystery.stem) + 1}. [{mystery.title}]" in row
    assert not re.findall(TELLING, "\n".join([mystery.name, text, row, *labels]))
    assert "<details" not in text and not any(chapter in text for chapter in mystery.resembles)
    hinted = notebook(mystery, "hints")
    assert hinted.count("<details") == len(mystery.hints) - 1 and "```diff" not in hinted


@each_mystery
def test_the_notebook_is_up_to_date(mystery):
    text = notebook(mystery)
    nbformat.validate(json.loads(text))
    assert (LABS / f"{mystery.name}.ipynb").read_text(encoding="utf-8") == text, (
        "run `python -m casebook.mysteries.notebook`"
    )
    assert all((LABS / link).is_file() for link in re.findall(r"\]\((\.\./.*?)\)", text))


@each_mystery
def test_only_a_line_for_each_fault_passes(mystery):
    lines = [line.strip() for line in mystery.fix.starter.splitlines() if line.strip()]
    guilty = [line for fault in mystery.faults for line in fault]
    assert all(lines.count(line) == 1 for line in [*guilty, *mystery.bystanders])
    for fault in mystery.faults:
        others = [other[0] for other in mystery.faults if other is not fault]
        passing = [line for line in lines if judging.accuse(mystery, line, *others).passed]
        assert sorted(passing) == sorted(fault)
    for line, remark in mystery.bystanders.items():
        assert judging.accuse(mystery, line).message.endswith(remark)
    # A reader who follows the checker to an innocent line is told more than "no".
    for found in script(mystery.stem, mystery.fix.starter)[0].findings:
        for number in found.lines:
            named = mystery.fix.starter.splitlines()[number - 1].strip()
            assert named in [*guilty, *mystery.bystanders]


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ([None], "To do"),
        ([], "To do"),
        ([43], "Not yet. Give each line as its text"),
        ([" "], "Not yet. Give each line as its text"),
        (["no such thing"], "Not yet. The program, as it came, has no line"),
        (["tally"], "Not yet. 5 lines have “tally”"),
        (["start//4"], "Not yet. “four = fours[start // 4 + group]” is at fault, but something"),
        (["start//4", "sizes.max()", "start // 4"], "Passed"),
        (["start//4", "sizes.max()", "WARP = 32"], "Not yet. “WARP = 32” is not at fault."),
        (["start//4", "sizes.max()", "WARP = 32", "np.diff"], "Not yet. Accuse at most 3"),
    ],
)
def test_what_an_accusation_is_told(given, said):
    assert repr(judging.accuse(MYSTERIES["election"], *given)).startswith(said)


@each_mystery
def test_the_solution_passes_in_another_style_and_the_near_miss_does_not(mystery):
    assert grading.grade(mystery.fix, mystery.fix.starter).passed is False
    assert grading.grade(mystery.fix, mystery.fix.patched(mystery.near_miss)).passed is False
    verdict = judging.fix(mystery, restyled(solution(mystery)))
    assert verdict.passed, verdict


# The generated edits that do remove the fault.
TRUE_FIXES = {}


@pytest.mark.sweep(2)
@pytest.mark.slow
@each_mystery
def test_no_generated_edit_passes_but_a_true_fix(mystery):
    edits = dodges(mystery.fix.starter)
    assert len(edits) >= 8
    passed = [label for label, edit in edits.items() if grading.grade(mystery.fix, edit).passed]
    assert passed == TRUE_FIXES.get(mystery.stem, [])


ENERGIES = "parts, samples.dtype"
SHINE = "                total += shelves[shelf, lamp, 1] * math.exp(-HAZE * slant) / slant**2\n"
SUBTOTAL = "subtotals[warp] = running"
WIDTH = "blocks_for(sizes.max())"
BY_FOURS = (
    "        four = fours[start // 4 + group]\n"
    "        tally += four[0] + four[1] + four[2] + four[3]\n"
)
BY_ONES = (
    BY_FOURS,
    "        for box in range(start + group, start + boxes // 4 * 4, boxes // 4):\n"
    "            tally += fours.reshape(fours.size)[box]\n",
)

# The mystery, and the edits.
RIGHT = {
    "atomics straight to global memory": (
        "fares",
        *("add(books,", "add(takings,", "takings[thread] += books[thread]", "pass"),
    ),
    "a row for each block, and a second kernel": (
        "fares",
        *("(stations, fares, takings):", "(stations, fares, takings, rows):"),
        *("takings[thread] += books[thread]", "rows[cuda.blockIdx.x, thread] = books[thread]"),
        "def main(",
        "@cuda.jit\ndef merge(rows, takings):\n    for row in range(len(rows)):\n"
        "        takings[cuda.blockIdx.x] += rows[row, cuda.blockIdx.x]\ndef main(",
        "(fares), takings)",
        "(fares), takings, rows := np.zeros((blocks, station_count), np.int64))\n"
        "    merge[station_count, 1](rows, takings)",
    ),
    "a guard on the read": ("weather", "degrees[day]", "degrees[day if day > 0 else 0]"),
    "padding on the host": (
        "weather",
        *("last = len(degrees) - 1", "last = len(means) - 1"),
        *("min(max(start + slot, 0) - REACH, last)", "min(start + slot, len(degrees) - 1)"),
        *("to_device(degrees)", "to_device(np.pad(degrees, REACH, 'edge'))"),
    ),
    "one more clear": (
        "marks",
        "= 0\n        cuda.sync",
        "= 0\n        if thread == 0:\n            pupils_with[TOP_MARK] = 0\n        cuda.sync",
    ),
    "counts in a zeroed table": (
        "marks",
        *(
            "add(pupils_with,",
            "add(table[school],",
            "cuda.device_array(",
            "cuda.to_device(np.zeros(",
        ),
        *("S), np.int32)", "S), np.int32))", "table[school, mark] = pupils_with[mark]", "pass"),
    ),
    "energies as floats": ("song", ENERGIES, "parts, np.float32"),
    "wider samples": (
        "song",
        "    parts, l",
        "    samples = samples.astype(np.int64)\n    parts, l",
    ),
    "the mean in place of the sum": (
        "song",
        *(ENERGIES, "parts", "= energy\n", "= energy / samples.shape[1]\n", " / length", ""),
    ),
    "a second barrier": ("lamps", SHINE, SHINE + "        cuda.syncthreads()\n"),
    "a shelf that flips": (
        "lamps",
        *("total = 0.0", "total, shelf = 0.0, 1", "first % 2", "1 - shelf"),
    ),
    "always a last pass": (
        "crane",
        "if rest := window - covered:",
        "for rest in [window - covered]:",
    ),
    "a choice at the end": ("crane", "wider.copy_to", "(wider if rest else peaks).copy_to"),
    "a loop that stops sooner": ("crane", "covered <= window", "covered < window"),
    "a scan that includes its own lane": (
        "ledger",
        *(
            "total - value",
            "total",
            "    cuda.syncthreads()",
            "    running -= paid\n    cuda.syncthreads()",
        ),
    ),
    "subtotals by atomics": (
        "ledger",
        *("WARP - 1:", "0:", SUBTOTAL),
        "subtotals[warp] = 0\n    cuda.syncwarp()\n    cuda.atomic.add(subtotals, warp, paid)",
    ),
    "sheets for one turn each": ("election", *BY_ONES, WIDTH, "sizes.max() // 128 + 1"),
    "as many blocks as sheets": ("election", *BY_ONES, "count[blocks_for(boxes),", "count[width,"),
    "each district padded on the host": (
        "election",
        *(WIDTH, "max(map(blocks_for, sizes))", "(fours, bounds[district],"),
        "(np.pad(np.split(votes, bounds[1:])[district], (0, -boxes % 4)).reshape(-1, 4), 0,",
    ),
}
WRONG = {
    "one block for all the tickets": (
        "fares",
        *("[blocks, THREADS]", "[1, THREADS]", "    ticket = cuda.grid(1)\n", ""),
        *("if ticket < len(fares):", "for ticket in range(thread, len(fares), THREADS):"),
    ),
    "numpy's totals": (
        "fares",
        "takings.copy_to_host()",
        "np.bincount(stations, fares, station_count)",
    ),
    "a day that wraps": ("weather", "degrees[day]", "degrees[day % len(degrees)]"),
    "full marks counted as 99": ("marks", "marks[school, pupil]", "min(marks[school, pupil], 99)"),
    "no negative power": ("song", "log10(power", "log10(abs(power)"),
    "energies in thousands": (
        "song",
        *("= energy\n", "= energy // 1024\n", "energies[part] / l", "energies[part] * 1024 / l"),
    ),
    "one warp to a block": ("lamps", "THREADS = 64", "THREADS = 32"),
    "only the south crane": (
        "crane",
        "wider.copy_to",
        "(peaks if window == 16 else wider).copy_to",
    ),
    "a pass for each hour": (
        "crane",
        *("2 * covered <= window", "covered + 1 < window", "covered, wider)", "1, wider)"),
        *("covered *= 2", "covered += 1"),
    ),
    "the lane before": ("ledger", SUBTOTAL, SUBTOTAL + " + running // 31"),
    "only the second fault": ("election", *BY_ONES),
    "a few spare sheets": ("election", *BY_ONES, WIDTH, WIDTH + " + 4"),
}


@pytest.mark.sweep(10)
@pytest.mark.slow
@pytest.mark.parametrize("label", [*RIGHT, *WRONG])
def test_a_fix_is_judged_by_what_it_does(label):
    stem, *edits = (RIGHT | WRONG)[label]
    verdict = judging.fix(MYSTERIES[stem], edited(MYSTERIES[stem].fix.starter, *edits))
    assert verdict.passed is (label in RIGHT), verdict
    assert not re.search("stopped|compile", verdict.message), verdict


@each_mystery
def test_a_run_in_the_page_shows_no_finding_until_the_checker_is_asked(mystery):
    starter = mystery.fix.starter
    plain, checked = in_page.run(mystery.name, starter), in_page.check(mystery.name, starter)
    assert (plain["status"], plain["findings"]) == (plain_run.FINISHED, [])
    assert plain["run"].trace is None and plain["role"] == "ran"
    assert {found["kind"] for found in checked["findings"]} == FOUND[mystery.stem][0]
    assert in_page.fix(mystery.name, starter)["passed"] is None


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("books[thread] = 0", "books[thread] = nothing", "does-not-compile"),
        ("[blocks, THREADS]", "[blocks, 2000]", "invalid-launch"),
        ("    return", "    1 / 0\n    return", "ZeroDivisionError"),
        ("def main", "def main(", "SyntaxError"),
    ],
)
def test_a_run_does_show_what_a_gpu_would_say_unasked(old, new, said):
    reply = in_page.run("mystery_fares", edited(MYSTERIES["fares"].fix.starter, old, new))
    assert said in str({**reply, "run": None}) and "race" not in str(reply["findings"])
    assert reply["role"] not in ("ran", "right")


def test_in_a_notebook():
    story, mystery = MYSTERIES["lamps"], Investigation("mystery_lamps", "cpu")
    assert mystery.check().passed is mystery.grade().passed is None
    assert "race" not in mystery.run_cell("", story.fix.starter).body
    assert mystery.grade().passed is None and "race" in mystery.check().body
    assert "race" not in mystery.run_cell("--order 2 --", story.fix.starter).body
    mystery.run_cell("", solution(story))
    mystery.run_cell("", "print('scratch')")
    assert mystery.grade().passed and mystery.accuse("first % 2").passed
    with pytest.raises(LookupError, match="they are: mystery_fares"):
        Investigation("fares")


@pytest.mark.slow
def test_a_handout_can_be_solved_and_graded(tmp_path, capsys):
    mystery = MYSTERIES["ledger"]
    assert cli.main(["labs", str(tmp_path), mystery.name, "--no-solutions"]) == 0
    handout = nbformat.read(file := tmp_path / f"{mystery.name}.ipynb", as_version=4)
    assert "](" not in file.read_text(encoding="utf-8").replace("](cuda.to_device", "")
    assert cli.main(["grade", str(file)]) != 0 and ": passed" not in capsys.readouterr().out
    cells = {tag: cell for cell in handout.cells for tag in cell.metadata.get("tags", ())}
    cells["fix"].source = f"%%casebook\n{solution(mystery)}"
    cells["accuse"].source = cells["accuse"].source.replace("(None)", f"({SUBTOTAL!r})")
    nbformat.write(handout, file)
    assert cli.main(["grade", str(file)]) == 0 and capsys.readouterr().out.count(": passed") == 2
