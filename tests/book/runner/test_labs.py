"""Each lab, done in its page."""

import json
import re
from pathlib import Path

import nbformat
import pytest

from casebook.book import notebooks
from casebook.book.case import case_names
from casebook.lab import Lab, grading
from casebook.lab.description import load_description

from ...lab.edits import edited

pytestmark = pytest.mark.xdist_group("runner")  # one warm Python serves them all

PAGE, KEY = "notebooks/colliding_adds.html", "casebook:lab:colliding_adds"
STORED = (Path(__file__).parent / "stored/answers-1.json").read_text()


def answer(reader, form, **values):
    for name, value in values.items():
        typed = re.sub(r"\b(nan|inf)\b", r"math.\1", repr(value))
        form.locator(f"input[name={name}]").fill(typed)
    return reader.press(form, "Check")


@pytest.mark.sweep(3)
@pytest.mark.parametrize("name", case_names())
def test_a_lab_passes_its_solutions_and_fails_wrong_answers(name, reader):
    lab, page = load_description(name), reader.swap(f"notebooks/{name}.html")
    reproduce, predict, fix, expose = (
        page.locator(f"casebook-{part}") for part in ("reproduce", "predict", "fix", "expose")
    )
    assert not page.locator("article details[open]").count()
    built = reproduce.locator(".cb-status").all_text_contents()
    assert [reader.press(reproduce), reproduce.locator(".cb-outcome").text_content()] == built

    assert answer(reader, predict, answer=lab.predict.answer + 1).startswith("Not yet")
    assert answer(reader, predict, answer=lab.predict.answer).startswith("Passed")
    assert answer(reader, expose, **dict.fromkeys(lab.expose.answer, "x")).startswith("Not yet")
    assert answer(reader, expose, **lab.expose.answer).startswith("Passed")

    near_miss = lab.fix.patched(lab.fix.near_miss)
    reader.type(fix, near_miss)
    assert reader.press(fix, "Grade") == repr(grading.grade(lab.fix, near_miss))
    assert page.locator(".cb-done").count() == 2
    reader.type(fix, lab.fix.patched(lab.fix.solution))
    assert reader.press(fix, "Grade").startswith("Passed")
    assert (
        page.locator(f".bd-sidebar-primary a[href$='{PAGE.replace('colliding_adds', name)}']")
        .inner_text()
        .endswith("✓ done")
    )


def test_an_answer_that_is_missing_or_not_python_is_named(reader):
    page = reader.swap(PAGE)
    predict = page.locator("casebook-predict")
    assert reader.press(predict, "Check") == "Fill in “answer” first."
    predict.get_by_role("textbox").fill("1 +")
    assert reader.press(predict, "Check") == "Python cannot read “answer”: invalid syntax."
    assert reader.press(page.locator("casebook-fix")).startswith("1 error")


def test_a_number_may_be_typed_as_the_book_prints_it(reader):
    page = reader.swap("notebooks/misaligned_vector_store.html")
    for part, typed, start in (
        ("predict", "-inf", "Not yet. It is not -inf."),
        ("predict", "NaN", "Not yet. It is not nan."),
        ("expose", "3,840", "Passed"),
    ):
        form = page.locator(f"casebook-{part}")
        form.get_by_role("textbox").fill(typed)
        assert reader.press(form, "Check").startswith(start)
    notebook = reader.download(page.locator("casebook-lab"))
    assert "lab.predict(math.nan)" in notebook and "hidden=3840" in notebook


def test_answers_of_version_1_come_back_and_download_as_a_notebook(new_reader, tmp_path):
    reader = new_reader(width=360)
    page = reader.visit(PAGE)
    page.evaluate("([key, value]) => localStorage.setItem(key, value)", [KEY, STORED])
    reader.visit("chapters/index.html")
    assert page.locator(".casebook-progress").all_text_contents() == ["2 of 3"]
    reader.visit(PAGE)
    assert "my attempt" in page.locator("casebook-fix").inner_text()
    fix = load_description("colliding_adds").fix
    reader.type(page.locator("casebook-fix"), fix.patched(fix.solution))
    reader.visit(PAGE)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360

    (tmp_path / "mine.ipynb").write_text(reader.download(page.locator("casebook-lab")))
    nbformat.validate(nbformat.read(tmp_path / "mine.ipynb", as_version=4))
    assert notebooks.execute(tmp_path / "mine.ipynb", tmp_path / "ran.ipynb", "cpu") is None
    cells = nbformat.read(tmp_path / "ran.ipynb", as_version=4).cells
    shown = [o.data["text/plain"] for cell in cells for o in cell.get("outputs", ()) if "data" in o]
    assert sum(text.startswith("Passed") for text in shown) == 3
    assert 'matrix = "canonical"  # or' in cells[1].source


def solve(reader):
    lab, page = load_description("colliding_adds"), reader.swap(PAGE)
    predict, fix = page.locator("casebook-predict"), page.locator("casebook-fix")
    assert answer(reader, predict, answer=lab.predict.answer).startswith("Passed")
    reader.type(fix, lab.fix.patched(lab.fix.solution))
    assert reader.press(fix, "Grade").startswith("Passed")
    return page, predict, fix


def said(form):
    return form.get_by_role("status").first.text_content()


def test_a_tick_belongs_to_the_answer_that_earned_it(reader):
    page, predict, fix = solve(reader)
    predict.get_by_role("textbox").fill("5")
    reader.type(fix, "print('mine')")
    assert page.locator(".cb-done").count() == 0
    reader.swap(PAGE)
    assert (said(predict), said(fix), page.locator(".cb-done").count()) == ("", "", 0)
    assert reader.press(predict, "Check").startswith("Not yet")
    for form in (predict, fix):
        form.get_by_role("button", name="Restore the answer that passed").click()
        assert said(form) == "This answer has passed."
    assert page.locator(".cb-done").count() == 2 and "atomic.add" in fix.inner_text()
    fix.get_by_role("button", name="Undo restore").click()
    assert "mine" in fix.inner_text() and page.locator(".cb-done").count() == 1


def test_an_edit_during_grading_gets_no_tick(reader):
    page, _, fix = solve(reader)
    source = page.evaluate("document.querySelector('casebook-fix').answer")
    reader.type(fix, f"import time\ntime.sleep(0.1)\n{source}")
    fix.get_by_role("button", name="Grade").click()
    reader.type(fix, "print('mine')")
    assert reader.answer(fix, settled=False) == "Changed since the last run."
    assert page.locator(".cb-done").count() == 1


def test_a_lab_can_be_started_again_and_that_can_be_undone(reader):
    page, predict, fix = solve(reader)
    head, variant = page.locator("casebook-lab"), page.locator("input[name=variant]")
    variant.fill("fixed")

    def state():
        ticks, typed = page.locator(".cb-done").count(), predict.get_by_role("textbox")
        return ticks, typed.input_value(), variant.input_value(), "atomic" in fix.inner_text()

    head.get_by_role("button", name="Start again", exact=True).click()
    assert state() == (0, "", '"shipped"', False) and said(predict) == said(fix) == ""
    reader.swap(PAGE)
    assert state() == (0, "", '"shipped"', False)
    head.get_by_role("button", name="Undo start again").click()
    assert state() == (2, "1", "fixed", True)

    head.get_by_role("button", name="Start again", exact=True).click()
    predict.get_by_role("textbox").fill("7")
    page.once("dialog", lambda dialog: dialog.dismiss())
    head.get_by_role("button", name="Start again", exact=True).click()
    for expected in ((2, "1", "fixed", True), (0, "7", '"shipped"', False)):
        head.get_by_role("button", name="Swap with my earlier answers").click()
        assert state() == expected


def test_a_tick_of_version_1_lasts_until_its_answer_is_found_wrong(reader):
    reader.store({KEY: json.dumps({**json.loads(STORED), "predict": {"answer": "5"}})})
    page = reader.swap(PAGE)
    predict, expose = page.locator("casebook-predict"), page.locator("casebook-expose")
    assert said(predict).startswith("You passed this before")
    assert page.locator(".cb-done").count() == 2
    assert reader.press(predict, "Check").startswith("Not yet")
    assert reader.press(expose, "Check").startswith("Passed")
    assert page.locator(".cb-done").count() == 1


def test_two_tabs_show_one_answer(new_reader):
    first = new_reader()
    second = first.another_tab()
    editors = [each.visit(PAGE).locator("casebook-fix") for each in (first, second)]
    first.type(editors[0], "one = 1")
    editors[1].get_by_text("one = 1").wait_for()
    second.page.locator("input[name=answer]").fill("3")
    first.page.wait_for_function("document.querySelector('input[name=answer]').value === '3'")
    assert "one = 1" in editors[0].inner_text()


def test_a_grid_is_judged_though_the_page_cannot_hold_the_longest_table(reader):
    fix = reader.swap("notebooks/unchecked_launch.html").locator("casebook-fix")
    number = "(cuda.blockIdx.y * cuda.gridDim.x + cuda.blockIdx.x) * 256 + cuda.threadIdx.y"
    folded = edited(
        load_description("unchecked_launch").fix.starter,
        *("    column, group,", f"    n = {number}\n    column, group,"),
        *("cuda.blockIdx.x, cuda.blockIdx.y", "n // table.shape[1], n % table.shape[1]"),
        *("    total = ", "    if column >= len(table):\n        return\n    total = "),
        *("(columns, groups), rows", "(64, -(-columns * groups // (64 * 256))), (rows, 256)"),
    )
    reader.type(fix, folded)
    assert reader.press(fix, "Grade").startswith("Passed")


def test_an_endless_loop_on_the_host_ends_with_a_verdict(reader):
    fix = reader.swap(PAGE).locator("casebook-fix")
    reader.type(fix, "def main(cells, values, size):\n    while True: pass")
    assert "line 2: this loop on the host was still running" in reader.press(fix, "Grade")


def test_what_passes_in_a_box_is_the_same_python_in_the_notebook(reader):
    page = reader.swap(PAGE)
    for part, name, typed in (
        ("reproduce", "variant", "fixed"),
        ("reproduce", "matrix", "far apart"),
        ("predict", "answer", "1 # I think"),
        ("expose", "matrix", "[1,2],[0,0],[0,2]"),
    ):
        form = page.locator(f"casebook-{part}")
        form.locator(f"input[name={name}]").fill(typed)
        assert reader.press(form, "Run" if part == "reproduce" else "Check").startswith(
            ("Passed", "Clean")
        )
    notebook = nbformat.reads(reader.download(page.locator("casebook-lab")), as_version=4)
    cells = {tag: cell.source for cell in notebook.cells for tag in cell.metadata.get("tags", ())}
    exec(cells["parameters"], names := {"lab": Lab("colliding_adds", "cpu")})
    assert (names["variant"], names["matrix"]) == ("fixed", "far apart")
    assert eval(cells["predict"], names).passed and eval(cells["expose"], names).passed


@pytest.mark.parametrize("stored", [json.dumps({"format": 2, "fix": 1}), "{cut sho"])
def test_answers_that_cannot_be_read_are_not_written_over(stored, reader):
    reader.page.evaluate("([key, value]) => localStorage.setItem(key, value)", [KEY, stored])
    predict = reader.swap(PAGE).locator("casebook-predict")
    predict.get_by_role("textbox").fill("3")
    assert predict.get_by_role("alert").inner_text().startswith("Not saved")
    assert reader.page.evaluate("key => localStorage.getItem(key)", KEY) == stored


def test_a_lab_reads_without_scripts(html, open_page):
    shown = open_page(html / PAGE, java_script_enabled=False).locator("article").inner_text()
    assert "def scatter_add" in shown and "1 error" in shown
    assert "lab.grade()" in (html / "_sources" / PAGE).with_suffix(".ipynb").read_text()
    assert "in place of None" not in shown and "cuda.atomic.add" not in shown
