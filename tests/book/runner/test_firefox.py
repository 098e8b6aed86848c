"""A reader's main journeys, in an unchanged Firefox. Playwright drives only its own build."""

import shutil
import socket

import pytest
from marionette_driver import By, Wait
from marionette_driver.errors import NoSuchElementException, StaleElementException
from marionette_driver.keys import Keys
from marionette_driver.marionette import Marionette

from casebook.book.case import load_case
from casebook.book.server import LOOPBACK
from casebook.lab.description import load_description

pytestmark = pytest.mark.xdist_group("firefox")

PATIENCE = 240  # seconds; a busy machine starts Python slowly
CASE = load_case("colliding_adds")


class Firefox:
    def __init__(self, driver, address):
        self.driver, self.address = driver, address

    def visit(self, path):
        self.driver.navigate("about:blank")
        self.driver.navigate(self.address + path.removeprefix(self.address))

    def until(self, condition):
        passing = (NoSuchElementException, StaleElementException)
        return Wait(self.driver, PATIENCE, ignored_exceptions=passing).until(lambda _: condition())

    def find(self, selector, within=None):
        return self.until(lambda: (within or self.driver).find_element(By.CSS_SELECTOR, selector))

    def click(self, element):
        centre = "arguments[0].scrollIntoView({ block: 'center', behavior: 'instant' })"
        self.driver.execute_script(centre, [element])
        element.click()

    def press(self, part, label):
        self.click(part.find_element(By.XPATH, f".//button[. = '{label}']"))

    def verdict(self, part, label="Run"):
        self.press(part, label)
        verdicts = "[data-role=right], [data-role=fault], [data-role=unchecked]"
        return self.find(f".cb-state:is({verdicts}) [role=status]", part).text

    def type(self, part, source):
        box = self.find(".cm-content", part)
        box.send_keys(Keys.CONTROL, "a")
        self.driver.execute_script(
            "document.execCommand('insertText', false, arguments[0])", [source]
        )


@pytest.fixture(scope="module")
def firefox(address, needs, tmp_path_factory):
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    needs(program, "no Firefox for the browser tests")
    folder = tmp_path_factory.mktemp("firefox")
    with socket.create_server((LOOPBACK, 0)) as free:
        port = free.getsockname()[1]
    driver = Marionette(
        bin=program,
        port=port,
        headless=True,
        workspace=str(folder),
        gecko_log=str(folder / "log"),
        startup_timeout=PATIENCE,
    )
    driver.start_session()
    driver.set_window_rect(width=1200, height=900)
    yield Firefox(driver, address)
    driver.cleanup()


@pytest.mark.sweep(0)  # it repeats a journey in Chromium, and the lab below starts Python too
def test_a_chapters_program_runs_is_edited_and_is_kept(firefox):
    firefox.visit(f"chapters/{CASE.name}.html")
    runner = firefox.find("casebook-runner:has(.cb-bar)")
    assert firefox.verdict(runner) == "1 error in 1 launch"
    assert firefox.find(".cb-remark", runner).text.startswith("race: ")

    frame = firefox.find("iframe", runner)
    firefox.click(frame)
    firefox.driver.switch_to_frame(frame)
    assert firefox.find("casebook-viewer[data-ready] .cb-sentence").text.startswith("race: ")
    firefox.driver.switch_to_frame()

    firefox.type(runner, "while True: print('again')")
    firefox.press(runner, "Run")
    firefox.until(lambda: "too much" in runner.get_property("textContent"))
    assert firefox.verdict(runner, "Stop").startswith("Stopped")
    firefox.type(runner, CASE.source("fixed"))
    assert firefox.verdict(runner) == "Clean: no findings in 1 launch"
    firefox.visit(f"chapters/{CASE.name}.html")
    assert firefox.find("casebook-runner .cm-content")
    assert firefox.verdict(firefox.find("casebook-runner")) == "Clean: no findings in 1 launch"


@pytest.mark.sweep(0)
def test_the_playground_makes_a_link_and_opens_it(firefox, program):
    firefox.visit("chapters/playground.html")
    playground = firefox.find("casebook-playground[data-ready]")
    firefox.type(playground, program("a[t + 1] = 1", after="print('π')"))
    firefox.press(playground, "Share")
    firefox.visit(firefox.find("input[readonly]", playground).get_property("value"))
    playground = firefox.find("casebook-playground[data-ready]")
    assert "came with the link" in playground.text
    assert firefox.verdict(playground) == "1 error in 1 launch"
    assert firefox.find(".cb-output", playground).text == "π"


def test_a_lab_is_graded(firefox):
    lab = load_description(CASE.name)
    firefox.visit(f"notebooks/{CASE.name}.html")
    predict, fix = firefox.find("casebook-predict"), firefox.find("casebook-fix[data-ready]")
    firefox.find("input", predict).send_keys(str(lab.predict.answer))
    assert firefox.verdict(predict, "Check").startswith("Passed")
    assert firefox.verdict(fix, "Grade").startswith("Not yet")
    firefox.type(fix, lab.fix.patched(lab.fix.solution))
    assert firefox.verdict(fix, "Grade").startswith("Passed")
    assert firefox.find(".casebook-progress").get_property("textContent") == "2 of 3"


def test_an_explorer_answers_its_controls(firefox):
    firefox.visit(f"chapters/{CASE.name}.html")
    explorer = firefox.find("casebook-explorer[data-ready]")
    before = firefox.find(".cb-sentence", explorer).text
    firefox.click(firefox.find(".cb-presets button[aria-pressed=false]", explorer))
    assert firefox.find(".cb-sentence", explorer).text not in ("", before)
    assert firefox.find(".cb-stage svg", explorer).rect["height"] > 50


def test_search_finds_a_chapter(firefox):
    firefox.visit("search.html?q=CuPy+duplicate")
    assert firefox.find(f"ul.search a[href*='chapters/{CASE.name}.html']").text
