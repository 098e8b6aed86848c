"""What a reader types or sets is shared by a page's editors, is kept, and is never lost."""

import json
import random
import re
from pathlib import Path

import pytest

from casebook.book.case import Variant, load_case
from casebook.book.draw.listings import still_listing
from casebook.book.runner import elements

pytestmark = pytest.mark.xdist_group("runner")  # one warm Python serves them all

PLAYGROUND = "chapters/playground.html"
STORED = json.loads((Path(__file__).parent / "stored/drafts-1.json").read_text(encoding="utf-8"))

CASE = load_case("colliding_adds")
NAME = CASE.file_name("shipped")
SLOW = Variant("Slowed", "It `waits` first.", {"repeats": 2}, {"interleave": "none"})
MENU = [
    elements.program(NAME, "print('shipped')\n", Variant("As shipped")),
    elements.program(CASE.file_name("fixed"), "print('fixed')\n", Variant("Fixed")),
    elements.program("slowed.py", "print('slowed')\n", SLOW),
]
# A listing, and a button under a command that runs the same file.
ARTICLE = elements.runner(
    MENU, NAME, still_listing(NAME, MENU[0]["source"]).body
) + elements.runner(MENU, NAME, flags=["--n", "7"])

FULL = """const { setItem } = Storage.prototype;
Storage.prototype.setItem = function (key, value) {
  if (key.startsWith("casebook:")) throw new DOMException("", "QuotaExceededError");
  setItem.call(this, key, value);
};"""


def opened(runner):
    runner.page.wait_for_function("e => e.querySelector('.cb-bar')", arg=runner.element_handle())
    runner.evaluate("e => e.open()")
    return runner


def chapter(reader):
    return reader.visit(reader.page_of(ARTICLE)).locator("casebook-runner").all()


def shown(runner):
    return "\n".join(runner.locator(".cm-line").all_text_contents())


def becomes(runner, text):
    runner.locator(".cm-content", has_text=text).wait_for()


def versions(runner):
    """The text on show, and each that Restore brings back."""
    texts = {shown(runner)}
    if count := runner.locator(".cb-earlier .cb-bar").count():
        runner.locator(".cb-earlier").evaluate("e => { e.open = true; }")
    for _ in range(count):
        runner.get_by_role("button", name="Restore").last.click()
        texts.add(shown(runner))
    return texts


def test_a_file_has_one_text_and_each_button_its_own_options(reader):
    listing, command = reader.swap(reader.page_of(ARTICLE)).locator("casebook-runner").all()
    reader.type(opened(listing), "print('mended')")
    assert "your version of colliding_adds.py" in command.inner_text()
    reader.press(command)
    assert reader.printed(command) == "mended\n"
    reader.type(listing, "print('again')")
    assert shown(command) == "print('again')"
    assert reader.answer(command, settled=False) == "Changed since the last run."
    assert [r.get_by_label("Arguments").input_value() for r in (listing, command)] == ["", "--n 7"]


def test_a_listing_never_shows_a_text_that_is_no_longer_the_files(new_reader):
    reader = new_reader()
    listing, command = chapter(reader)
    reader.type(opened(command), "print('from below')")
    becomes(listing, "from below")
    becomes(chapter(reader)[0], "from below")


def test_a_variant_brings_its_note_and_its_options_and_all_outlive_a_reload(new_reader):
    reader = new_reader()
    runner = opened(chapter(reader)[1])
    menu = runner.get_by_label("Variant")

    def options():
        labels = ("Arguments", "Threads take turns", "Random orders")
        return [runner.get_by_label(label).input_value() for label in labels]

    runner.get_by_label("Random orders").fill("3")
    menu.select_option(label="Slowed")
    assert options() == ["--repeats 2", "none", ""]
    assert runner.locator(".cb-variant").inner_text() == "It waits first."
    menu.select_option(label="Fixed")
    assert options() == ["--n 7", "", "3"] and not runner.locator(".cb-variant").is_visible()
    reader.type(runner, "print('broken again')")

    listing = opened(chapter(reader)[0])
    assert shown(opened(runner)) == "print('broken again')" and options() == ["--n 7", "", "3"]
    assert shown(listing) == "print('shipped')\n"
    assert listing.get_by_label("Random orders").input_value() == ""


def test_two_tabs_lose_nothing(new_reader):
    one = new_reader()
    other = one.another_tab()
    first, second = (opened(chapter(reader)[0]) for reader in (one, other))
    one.type(first, "print('one')")
    becomes(second, "print('one')")
    other.type(second, "print('other')")
    becomes(first, "print('other')")
    assert versions(opened(chapter(one)[0])) == {"print('one')", "print('other')"}


def test_a_tab_that_missed_a_change_does_not_write_over_it(reader):
    runner = opened(reader.swap(reader.page_of(ARTICLE)).locator("casebook-runner").first)
    reader.store({f"casebook:draft:book:{NAME}": json.dumps({"format": 1, "source": "unheard"})})
    reader.type(runner, "mine")
    assert versions(runner) == {"unheard", "mine"}


def test_what_reset_took_can_be_restored_later_or_deleted(new_reader):
    reader = new_reader()
    runner = opened(chapter(reader)[0])
    reader.type(runner, "print('mine')")
    runner.get_by_role("button", name="Reset").click()
    reader.type(runner, "print('a new try')")
    assert versions(opened(chapter(reader)[0])) == {"print('mine')", "print('a new try')"}
    reader.page.once("dialog", lambda dialog: dialog.accept())
    runner.get_by_role("button", name="Delete").click()
    assert not runner.locator(".cb-earlier").is_visible() and shown(runner) == "print('mine')"


def test_with_full_storage_a_page_still_has_one_text_and_says_that_it_is_not_saved(new_reader):
    reader = new_reader()
    reader.page.add_init_script(FULL)
    listing, command = map(opened, chapter(reader))
    reader.type(listing, "print('mine')")
    assert shown(command) == "print('mine')"
    assert listing.get_by_role("alert").inner_text().startswith("Not saved")
    listing.get_by_role("button", name="Reset").click()
    assert "print('mine')" in versions(command)


def test_drafts_of_version_1_open_whole(new_reader):
    reader = new_reader()
    reader.visit(PLAYGROUND)
    reader.store(STORED["storage"])
    texts = {json.loads(value).get("source") for value in STORED["storage"].values()} - {None}

    runner = opened(chapter(reader)[0])
    assert "in the listing" in shown(runner)
    found = versions(runner)
    runner.get_by_label("Variant").select_option(label="Fixed")
    found |= versions(runner)

    playground = reader.visit(PLAYGROUND).locator("casebook-playground")
    assert "my own" in shown(playground)
    for at in range(playground.get_by_label("Example").locator("option").count()):
        playground.get_by_label("Example").select_option(index=at)
        found.add(shown(playground))
    assert texts <= found

    reader.visit(STORED["link"])
    assert "in a link" in shown(playground)
    assert playground.get_by_label("Arguments").input_value() == "--n 3"
    playground.get_by_role("button", name="Reset").click()
    assert shown(playground) == "print('as sent')\n"


def test_a_links_program_stays_in_the_menu_once_until_it_is_removed(new_reader):
    reader = new_reader()
    playground = reader.visit(STORED["link"]).locator("casebook-playground")
    entries = playground.locator("option", has_text="From a link")
    reader.type(playground, "print('edited')")
    reader.page.locator("a[href='#speed']:visible").first.click()
    reader.visit(reader.page.url)
    assert shown(playground) == "print('edited')"
    reader.page.goto(reader.address + STORED["link"])
    playground.get_by_text("as you left it").wait_for()
    assert entries.all_text_contents() == ["From a link: sent.py"]
    reader.page.once("dialog", lambda dialog: dialog.accept())
    playground.get_by_role("button", name="Remove").click()
    reader.visit(reader.page.url)
    assert not entries.count()


def test_no_sequence_of_presses_loses_a_program(new_reader, tmp_path):
    reader, rng = new_reader(), random.Random(1)
    playground = reader.visit(PLAYGROUND).locator("casebook-playground")
    menu, written = playground.get_by_label("Example"), set()

    def type_more(mark):
        playground.get_by_role("textbox", name="Program").press("ControlOrMeta+Home")
        reader.page.keyboard.insert_text(f"{mark}\n")
        written.add(mark)

    def open_file(mark):
        (file := tmp_path / rng.choice(["a.py", "b.py"])).write_text(f"{mark}\n")
        playground.locator("input[type=file]").set_input_files(file)
        becomes(playground, mark)
        written.add(mark)

    presses = [
        *[type_more] * 3,
        open_file,
        lambda _: playground.get_by_role("button", name="Reset").click(),
        lambda _: menu.select_option(label=rng.choice(["Your own program", "shared_counter.py"])),
    ]
    for number in range(40):
        rng.choice(presses)(f"mark_{number}_")
    reader.visit(PLAYGROUND)
    found = set()
    for label in menu.locator("option").all_text_contents():
        if label.startswith(("Your", "shared_counter")):
            menu.select_option(label=label)
            found |= set(re.findall(r"mark_\d+_", "".join(versions(playground))))
    assert found == written


def test_a_program_too_large_for_a_link_gets_none(reader, playground):
    source = "# a line\n" * 230_000
    reader.store({"casebook:draft:playground:own": json.dumps({"format": 1, "source": source})})
    playground.get_by_label("Example").select_option(label="Your own program")
    playground.get_by_role("button", name="Share").click()
    playground.get_by_role("alert").get_by_text("too large for a link").wait_for()
    assert not playground.get_by_label("This link holds").count()
