"""What the cases declare about themselves, as cards and lists."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any, get_args

from casebook.book import contents, course
from casebook.book.case import Case, Symptom
from casebook.book.markup import render
from casebook.model.run import Kind
from casebook.report.markup import Html

Parts = Mapping[str, Sequence[Case]]  # by caption


def card(case: Case) -> Html:
    """For the top of a chapter. Most of it is folded, so that the story starts on a phone too."""
    return _draw("card", case=case, **_place_on_path(case))


def onward(case: Case) -> Html:
    """For the end of a chapter: where the path goes next."""
    return _draw("onward", case=case, **_place_on_path(case))


def start() -> Html:
    return _draw("start", first=contents.path()[0])


def path() -> Html:
    steps = groupby(contents.path(), lambda case: case.difficulty)
    return _draw("path", levels={difficulty: list(cases) for difficulty, cases in steps})


def gallery(parts: Parts) -> Html:
    return _draw("gallery", parts=parts)


def checklist(parts: Parts) -> Html:
    return _draw("checklist", parts=parts)


def weeks(mysteries: Mapping[str, str]) -> Html:
    """`mysteries` are titles by name, with the easiest first."""
    return _draw("weeks", weeks=course.weeks(mysteries))


def lessons(parts: Parts) -> Html:
    return _draw("lessons", parts=parts)


def leads(cases: Sequence[Case], symptom: Symptom) -> Html:
    if symptom not in get_args(Symptom):
        raise ValueError(f"there is no symptom {symptom!r}")
    rows = [(lead, case) for case in cases for lead in case.leads if lead.symptom == symptom]
    return _draw("leads", rows=rows)


def chapters(cases: Sequence[Case], kind: Kind) -> Html:
    """The chapters in which this kind of finding is made."""
    return _draw("chapters", cases=[case for case in cases if kind in case.kinds])


def _place_on_path(case: Case) -> dict[str, Any]:
    steps = contents.path()
    at = [step.chapter for step in steps].index(case.chapter)
    return {"step": at + 1, "steps": len(steps), "following": next(iter(steps[at + 1 :]), None)}


def _draw(template: str, **values: Any) -> Html:
    drawn = render(f"cards/{template}.html", minutes=contents.minutes, **values)
    return drawn + Html("", ("book/draw/cards.css",))
