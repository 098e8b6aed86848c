"""The plan on the page for teachers."""

import shlex

from bs4 import BeautifulSoup

from casebook import cli, mysteries
from casebook.book import contents, course, sources
from casebook.book.draw import cards

MYSTERIES = {one.name: one.title for one in mysteries.assignments()}


def test_every_chapter_and_mystery_is_in_one_week():
    weeks = course.weeks(MYSTERIES)
    read = sorted(case.chapter for week in weeks for case in week.cases)
    assert read == sorted(case.chapter for case in contents.cases())
    assert [name for week in weeks for name in week.mysteries] == list(MYSTERIES)
    method = {page.stem for page in sources.root().glob("chapters/hunt_*.ipynb")}
    assert {page for week in weeks for page in week.method} == method | {"primer"}


def test_each_weeks_command_writes_its_four_handouts(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for command in BeautifulSoup(cards.weeks(MYSTERIES).body, "html.parser").select("dd > code"):
        assert cli.main(shlex.split(command.text)[1:]) == 0
    assert [len([*week.iterdir()]) for week in tmp_path.iterdir()] == [4] * 4
