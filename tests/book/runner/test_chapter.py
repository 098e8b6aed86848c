"""A chapter's runner and the playground, as a reader uses them."""

import pytest

from casebook.book.case import load_case
from casebook.book.runner.install import FOLDER
from casebook.book.variants import unmarked

from ...sweeps import share

pytestmark = pytest.mark.xdist_group("runner")  # one warm Python serves them all

CASE = load_case("colliding_adds")
CHAPTER = f"chapters/{CASE.name}.html"


def test_a_first_visit_by_keyboard_on_a_dark_phone(new_reader):
    reader = new_reader(width=360, color_scheme="dark")
    page = reader.visit(CHAPTER)
    runner = page.locator("casebook-runner").first
    assert not [address for address in reader.requests if f"/{FOLDER}/" in address]

    runner.get_by_role("button", name="Run").press("Enter")
    runner.get_by_role("progressbar").wait_for()
    assert reader.answer(runner) == "1 error in 1 launch"
    assert runner.get_by_text("checker (CPU model), in your browser").is_visible()
    assert "dense[row, column] +=" in runner.locator(".cb-marked-error").inner_text()
    assert runner.locator(".cb-remark").inner_text().startswith("race: ")
    assert runner.locator(".cm-content .cb-k").count() and runner.locator(".cm-lineNumbers").count()

    runner.locator("iframe").scroll_into_view_if_needed()
    viewer = runner.frame_locator("iframe")
    viewer.locator("casebook-viewer[data-ready]").wait_for()
    assert "race" in viewer.locator("casebook-viewer").inner_text()
    assert viewer.locator("html").get_attribute("data-theme") == "dark"
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert runner.evaluate("e => e.scrollWidth <= e.clientWidth")

    reached, focus = [], "document.activeElement.ariaLabel ?? document.activeElement.innerText"
    for _ in range(7):
        page.keyboard.press("Tab")
        reached.append(page.evaluate(focus))
    printed = "What the program printed"
    assert reached == ["Variant", "Reset", "Download", "Share", printed, "Program", ""]
    page.keyboard.type("--matrix canonical\n")
    assert reader.answer(runner).startswith("Clean")


def test_variants_arguments_and_orders_change_the_run(reader):
    runner = reader.swap(CHAPTER).locator("casebook-runner").first
    reader.press(runner)
    assert "wrong runs: 1 of 1" in reader.printed(runner)
    runner.get_by_label("Threads take turns").select_option("none")
    assert reader.press(runner).startswith("1 error") and "runs: 0 of" in reader.printed(runner)
    runner.get_by_label("Variant").select_option(label=CASE.menu["fixed"].label)
    runner.get_by_label("Arguments").fill("--repeats 3")
    runner.get_by_label("Order of warps").fill("3, 1")
    assert reader.press(runner) == "Clean: no findings in 3 launches"
    assert reader.download(runner) == CASE.source("fixed")
    runner.get_by_label("Order of warps").fill("sideways")
    assert "forward, reverse" in reader.press(runner)
    runner.get_by_label("Arguments").fill("--matrix 'far")
    assert reader.press(runner) == "The arguments cannot be read: no closing quotation."


def test_a_comment_accepts_a_finding_as_on_the_command_line(reader, playground, program):
    status = reader.run(playground, program("a[0] = t  # casebook: ignore[race]"))
    assert status.endswith("1 finding ignored") and "ignored: race" in playground.inner_text()


def test_an_edit_outlives_a_switch_a_reload_and_a_reset(new_reader):
    reader = new_reader()
    runner = reader.visit(CHAPTER).locator("casebook-runner").first
    runner.get_by_role("button", name="Edit").click()
    reader.type(runner, "print('mine')")
    runner.get_by_label("Variant").select_option(label=CASE.menu["fixed"].label)
    runner.get_by_label("Variant").select_option(label=CASE.menu["shipped"].label)
    assert reader.download(runner) == "print('mine')"
    reader.visit(CHAPTER)
    runner.get_by_role("button", name="Reset").click()
    assert reader.download(runner) == unmarked(CASE.source())
    runner.get_by_role("button", name="Undo reset").click()
    assert reader.download(runner) == "print('mine')"
    assert not [address for address in reader.requests if "pyodide" in address]


def test_a_link_carries_the_program_replaces_nothing_and_never_runs(new_reader):
    sender, receiver = new_reader(), new_reader()
    for reader, source in ((receiver, "print('my own')"), (sender, "print('π <b>&')\n")):
        playground = reader.visit("chapters/playground.html").locator("casebook-playground")
        playground.get_by_label("Example").select_option(label="Your own program")
        reader.type(playground, source)
    playground.get_by_label("Arguments").fill("--n 3")
    playground.get_by_role("button", name="Share").click()
    link = playground.get_by_label("This link holds").input_value()

    playground = receiver.visit(link).locator("casebook-playground")
    assert receiver.download(playground) == "print('π <b>&')\n"
    assert playground.get_by_label("Arguments").input_value() == "--n 3"
    assert "press Run" in playground.get_by_role("status").inner_text()
    assert not [address for address in receiver.requests if "pyodide" in address]
    receiver.type(playground, "changed")
    receiver.visit(link[:-9])
    assert "cut short" in playground.get_by_role("status").inner_text()
    assert receiver.download(playground) == "changed"
    playground.get_by_label("Example").select_option(label="Your own program")
    assert receiver.download(playground) == "print('my own')"


def test_a_file_opens_as_people_save_it_or_says_why_not(reader, playground, tmp_path):
    for contents, said in (
        (b"\xef\xbb\xbfa = 1\r\nprint(a)\r\n", "Opened"),
        (b"\xff\xfe", "not UTF-8"),
        (b"#" * 2_000_000, "larger than"),
    ):
        (tmp_path / "mine.py").write_bytes(contents)
        playground.locator("input[type=file]").set_input_files(tmp_path / "mine.py")
        playground.get_by_role("status").get_by_text(said).wait_for()
        assert reader.download(playground) == "a = 1\nprint(a)\n"


def test_the_front_pages_first_screen_leads_to_the_playground(html, open_page):
    link = open_page(html / "chapters/index.html").locator("article a[href='playground.html']")
    assert link.first.bounding_box()["y"] < 500


@pytest.mark.parametrize("path", [CHAPTER, f"notebooks/{CASE.name}.html"])
def test_a_page_on_disk_says_what_to_run(path, html, open_page):
    page = open_page(html / path)
    assert f"casebook serve {html}" in page.locator(".cb-on-disk").first.text_content()
    assert not page.locator(".cb-go").count() and page.locator(".cb-listing").first.is_visible()


def test_a_fault_that_needs_random_orders_shows_at_the_first_run_and_replays(reader):
    runner = reader.swap("chapters/float_atomics.html").locator("casebook-runner").first
    assert reader.press(runner) == "1 warning in 1 launch"
    usual = reader.printed(runner)
    assert "with --order 1" in runner.inner_text()
    runner.get_by_label("Arguments").fill("--order 1")
    reader.press(runner)
    assert "Arguments go to the program" in runner.inner_text()
    runner.get_by_label("Arguments").fill("")
    runner.get_by_label("Checker's flags").fill("--order 1")
    assert "cannot go with Random orders" in reader.press(runner)
    runner.get_by_label("Random orders").fill("")
    assert reader.press(runner).startswith("Clean") and reader.printed(runner) != usual


def test_no_example_of_a_fault_is_clean_as_the_playground_offers_it(reader, playground):
    examples = playground.get_by_label("Example")
    for name in share(examples.locator("option").all_inner_texts()[1:], 8):
        examples.select_option(label=name)
        assert not reader.press(playground).startswith("Clean"), name


def test_a_flag_that_a_message_names_can_be_given(reader, playground, program):
    reader.type(playground, program("while a[0] < 100: a[0] += 1", launch="[1, 1]"))
    for flags, said in (
        ("--steps 10", "raise --steps"),
        ("--steps=10,000", "Clean"),
        ("--steps", "each with a whole number"),
        ("--queries done --steps 10,000", "Clean"),
        ("--queries 1", "with busy or done"),
        ("--trace 1", "each with a whole number"),
    ):
        playground.get_by_label("Checker's flags").fill(flags)
        assert said in reader.press(playground)


def test_reset_takes_back_the_settings_too_and_the_default_order_is_named(reader):
    runner = reader.swap(CHAPTER).locator("casebook-runner").first
    runner.get_by_role("button", name="Edit").click()
    order, default = runner.get_by_label("Order of warps"), runner.locator("option[value='']")
    order.fill("reverse")
    assert default.text_content() == "one thread at a time (default)"
    runner.get_by_role("button", name="Reset").click()
    assert (order.input_value(), default.text_content()) == ("", "many blocks at a time (default)")
    runner.get_by_role("button", name="Undo reset").click()
    assert order.input_value() == "reverse"


CUT_OFF = """e => [...e.querySelectorAll(".cb-field > :is(input, select)")].flatMap(box => {
  const pen = document.createElement("canvas").getContext("2d"), style = getComputedStyle(box);
  pen.font = `${style.fontSize} ${style.fontFamily}`;
  const shown = box.placeholder ?? box.selectedOptions[0].text;
  return pen.measureText(shown).width > box.clientWidth - (box.options ? 40 : 22) ? [shown] : [];
})"""


@pytest.mark.parametrize("width", [320, 768, 1200, 1280])
def test_no_setting_is_cut_off(width, reader, playground):
    reader.page.set_viewport_size({"width": width, "height": 900})
    assert playground.evaluate(CUT_OFF) == []


def test_without_scripts_a_page_says_why_it_cannot_run_and_has_its_colours(html, open_page):
    page = open_page(html / "chapters/playground.html", java_script_enabled=False)
    assert "turn scripts on" in page.locator("article").inner_text()
    behind = page.locator(".bd-header-article").evaluate("e => getComputedStyle(e).backgroundColor")
    assert behind == "rgb(255, 255, 255)"
