"""A mystery, solved in its page."""

import json
from pathlib import Path

import pytest

from casebook import cli
from casebook.mysteries import plain_run
from casebook.mysteries.description import load_mystery, mystery_names

pytestmark = pytest.mark.xdist_group("runner")  # one warm Python serves them all

MYSTERY = load_mystery("mystery_election")
PAGE, KEY = f"notebooks/{MYSTERY.name}.html", f"casebook:lab:{MYSTERY.name}"
SOLUTION = MYSTERY.fix.patched(MYSTERY.fix.solution)
STORED = (Path(__file__).parent / "stored/mystery-1.json").read_text()


def tick(form, text):
    form.locator("label", has_text=text).click()


def ticks(page):
    return page.locator(".cb-done").count()


@pytest.mark.sweep(2)
@pytest.mark.parametrize("name", [name for name in mystery_names() if name != MYSTERY.name])
def test_the_solution_passes_on_the_pages_32_bit_numpy(name, reader):
    exercise = load_mystery(name).fix
    fix = reader.swap(f"notebooks/{name}.html").locator("casebook-fix")
    reader.type(fix, exercise.patched(exercise.solution))
    assert reader.press(fix, "Grade").startswith("Passed")


def test_from_the_symptom_to_the_ending(reader, tmp_path):
    page = reader.swap(PAGE)
    fix, accuse = page.locator("casebook-fix"), page.locator("casebook-accuse")
    ending, hints = page.locator(".casebook-ending"), page.locator(".casebook-hint:visible")
    assert not page.locator("article details[open]").count()

    assert reader.press(fix) == plain_run.FINISHED and "Old Town" in reader.printed(fix)
    assert not fix.locator(".cb-finding, .cb-marked-error, .cb-trace:visible").count()
    assert reader.press(fix, "Grade").startswith("To do")
    assert reader.press(fix, "Ask the checker").startswith("1 error")
    assert fix.locator(".cb-finding").count() == 1

    for shown in (1, 2, 3):
        assert hints.count() == shown
        hints.last.locator("summary").click()

    assert reader.press(accuse, "Accuse") == "Tick a line first."
    tick(accuse, "= tally")
    assert "is not at fault. The bad write happens there" in reader.press(accuse, "Accuse")
    tick(accuse, "= tally")
    tick(accuse, "sizes.max()")
    assert "but something else is too" in reader.press(accuse, "Accuse")
    tick(accuse, "start // 4")
    assert reader.press(accuse, "Accuse").startswith("Passed")

    reader.type(fix, MYSTERY.fix.patched(MYSTERY.near_miss))
    assert reader.press(fix, "Ask the checker").startswith("Clean")
    assert reader.press(fix, "Grade").startswith("Not yet")
    assert ticks(page) == 1 and ending.get_attribute("open") is None
    reader.type(fix, SOLUTION)
    page.get_by_role("button", name="Grade the program above").click()
    assert reader.answer(fix).startswith("Passed")
    assert ticks(page) == 2 and ending.get_by_text("There are two faults").is_visible()
    assert page.locator(".casebook-progress").all_text_contents() == ["✓ done"]

    (tmp_path / "mine.ipynb").write_text(reader.download(page.locator("casebook-mystery")), "utf-8")
    assert cli.main(["grade", str(tmp_path / "mine.ipynb")]) == 0


def test_saved_answers_come_back_and_a_tick_stays_with_its_answer(reader):
    reader.store({KEY: STORED})
    page = reader.swap(PAGE)
    accuse, head = page.locator("casebook-accuse"), page.locator("casebook-mystery")
    assert ticks(page) == 2 and accuse.get_by_text("Read the ending").is_visible()
    assert reader.press(accuse, "Accuse").startswith("Passed")  # its lines have not moved since
    tick(accuse, "WARP = 32")
    assert ticks(page) == 1 and not page.locator(".cb-solved").count()
    accuse.get_by_role("button", name="Restore the answer that passed").click()
    assert ticks(page) == 2

    head.get_by_role("button", name="Start again").click()
    assert not page.locator(".cb-done, article details[open], .cb-lineup :checked").count()
    head.get_by_role("button", name="Undo start again").click()
    kept = json.loads(page.evaluate("key => localStorage[key]", KEY))
    assert ticks(page) == 2 and kept["earned"] == json.loads(STORED)["earned"]
