"""Each Run button of the site launches a kernel, and says what the checker says natively."""

import importlib
import re

import pytest

from casebook.book import sources
from casebook.book.case import case_names, load_case
from casebook.book.runner import worker

pytestmark = pytest.mark.xdist_group("runner")  # one warm Python serves them all

CASES = [load_case(name) for name in case_names()]
FIXES = {case.file_name(variant) for case in CASES for variant in case.fixes}
PAGES = [page.with_suffix(".html").as_posix() for page in sources.notebooks(sources.root())]
WITH_BUTTONS = {"primer", "playground", *case_names()}

# Presses the button, wherever it is folded away, and gives the request that it made.
PRESS = """async (button) => {
  const form = button.closest("[data-settings]"), { ask } = form;
  return new Promise((resolve) => {
    form.ask = (request, ...more) => ask.call(form, request, ...more).then((reply) => {
      const { textContent: status } = form.querySelector("[role=status]");
      resolve({ request, status, printed: form.querySelector(".cb-output").textContent });
      return reply;
    });
    button.click();
  });
}"""
# What the page says that the program prints, which follows its runner.
PROMISED = """(button) => {
  const parts = [...document.querySelectorAll("casebook-runner, .cb-prints")];
  const at = parts.indexOf(button.closest("casebook-runner")), next = at < 0 ? null : parts[at + 1];
  return next?.matches(".cb-prints") ? next.querySelector(".cb-printed")?.textContent ?? "" : null;
}"""


def natively(module=worker.__name__, call="", **arguments):
    return getattr(importlib.import_module(module), call)(**arguments)


@pytest.mark.sweep(12)
@pytest.mark.parametrize("path", PAGES)
def test_a_pages_run_buttons(path, reader):
    name = path.removesuffix(".html").rpartition("/")[2]
    page = reader.swap(path)
    forms = page.locator("casebook-runner, casebook-playground, casebook-reproduce, casebook-fix")
    buttons = page.locator("article button", has_text=re.compile("^Run( this here)?$")).all()
    assert len(buttons) == forms.count() >= (name in WITH_BUTTONS)
    statuses, listings = [], page.locator("casebook-runner").first.locator(".cb-listing").count()
    for button in buttons:
        pressed, promised = button.evaluate(PRESS), button.evaluate(PROMISED)
        statuses.append(pressed["status"])
        native = natively(**pressed["request"])
        assert native["run"].launches, pressed["status"]
        assert pressed["status"] == native["status"]
        is_meant_to_hang = pressed["request"].get("name") == "stuck.py"
        assert pressed["status"].startswith("Not ") == is_meant_to_hang
        if pressed["request"].get("name") in FIXES:
            assert not native["run"].errors
        if promised is None:
            assert name not in case_names() or path.startswith("notebooks/")
        else:
            assert pressed["printed"].rstrip() == promised
    if path.startswith("chapters/") and name in case_names():  # its first button shows its fault
        assert listings
        is_found = bool(re.match(r"\d+ (error|warning)", statuses[0]))
        assert is_found == bool(load_case(name).numba_kinds), statuses  # or only wrong numbers
