"""Types each `casebook check` that a page prints, on the files that the page offers."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from bs4 import BeautifulSoup
from lxml.etree import strip_tags
from lxml.html import tostring

from casebook.book import sources
from casebook.book.bench import Bench
from casebook.book.case import CASES, case_names
from casebook.book.program import Program
from casebook.report.reports import report

from .parsing import article_of

# A usage line's PROGRAM.py, or the reader's own my_program.py, is not a command to type.
COMMAND = re.compile(r"casebook check (?!PROGRAM|my_)\S+\.py.*")


def typed(command, folder):
    words = [sys.executable, "-m", *shlex.split(command)]
    return subprocess.run(words, cwd=folder, capture_output=True, text=True, timeout=120)


def hold_to_panels(element, done):
    """An experiment's commands: what the page says is printed, and the report that it shows."""
    command = shlex.split(element.text)
    flags = command[command.index("--") + 1 :] if "--" in command else []
    plain = element.find_previous(class_="cb-command")
    assert shlex.split(plain.text) == ["python", command[2], *flags]
    output = element.find_parent(class_=["cb-in-numba", "cb"])
    assert done.stdout.rstrip() == output.select_one(".cb-printed").text
    bench = Bench(next(name for name in case_names() if command[2].startswith(name)), "cpu")
    programs = {name: Program.of(bench.case, name) for name in bench.case.numba_experiments}
    experiment = next(
        name
        for name, one in programs.items()
        if [one.name, *one.options, *one.flags] == [word for word in command[2:] if word != "--"]
    )
    checked = bench.check(experiment, trace=False, **programs[experiment].order)
    panel = BeautifulSoup(report(checked).body, "html.parser")
    assert re.findall(r"^\S+:(?:\d+): (?:error|warning): (.*)", done.stderr, re.MULTILINE) == [
        finding.div.text.replace(" (warning)", "", 1) for finding in panel.select(".cb-finding")
    ]
    for number in panel.select(".cb-finding .cb-number"):
        assert f" {number.text} | {number.next_sibling}" in done.stderr
    assert panel.select_one(".cb-status").text.lower() in done.stderr.lower()
    assert done.returncode == (1 if panel.select(".cb-error") else 0)


def hold_to_transcript(element, done):
    shown = element.text.partition("\n")[2]
    assert shown == f"{done.stdout}{done.stderr}$ echo $?\n{done.returncode}"


def hold_to_prose(element, done):
    """A command in Markdown. The next paragraph names the kinds found, and the exit status."""
    after = element.find_next("p")
    kinds = set(re.findall(r"^\S+: error: ([\w-]+):", done.stderr, re.MULTILINE))
    assert kinds <= {code.text for code in after.select("code")}
    assert f"status {done.returncode}" in " ".join(after.text.split())


def swept_if_a_cases(page):
    is_a_cases = page.parent.name == "chapters" and page.stem in case_names()
    return pytest.param(page, id=str(page), marks=[pytest.mark.sweep(4)] * is_a_cases)


@pytest.mark.parametrize("page", [*map(swept_if_a_cases, sources.pages(sources.root()))])
def test_each_printed_command_does_what_its_page_shows(page, html, tmp_path):
    file = html / page.with_suffix(".html")
    is_a_cases = page.parent.name == "chapters" and page.stem in case_names()
    whole = article_of(file.read_text())
    if not (is_a_cases or COMMAND.search(whole.text_content())):
        return  # without the slow parser
    for listing in whole.find_class("cb-listing"):  # their colours are most of a page's tags
        strip_tags(listing, "span")
    article = BeautifulSoup(tostring(whole, encoding="unicode"), "html.parser").article
    for code in article.select(".cell_input, style, script, .cb-terminal"):  # the last ran already
        code.extract()
    for link in article.select("a[download][href$='.py']"):
        shutil.copy(file.parent / link["href"], tmp_path)
    ran = []
    for element in article.select(".cb-code, pre, p"):
        if edit := re.match(r"Replace (.+) with ", element.text):
            old, new = (code.text for code in element.select("code")[:2])
            if edit[1] == old and ran:
                program = Path(tmp_path, shlex.split(ran[-1])[2])
                program.write_text(program.read_text().replace(old, new))
        elif element.name != "p" and (command := COMMAND.search(element.text)):
            ran.append(command[0])
            if "cb-command" in element.get("class", ()):
                hold = hold_to_panels
            else:
                hold = hold_to_prose if element.name == "pre" else hold_to_transcript
            hold(element, typed(command[0], tmp_path))
    assert len(ran) == len(COMMAND.findall(article.get_text().replace("casebook", "\ncasebook")))
    assert ran or not is_a_cases, "a chapter prints its command"


def test_a_command_that_repeats_a_study_names_it_and_runs_it_although_it_is_current():
    printed = [
        (file.parent.name, words)
        for file in CASES.glob("*/*.py")
        for words in re.findall(r"`casebook record --upstream(.*?)`", file.read_text("utf-8"))
    ]
    assert printed and [one for one in printed if one[1] != f" --all {one[0]}"] == []
