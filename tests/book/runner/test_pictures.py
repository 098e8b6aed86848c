"""Figures and explorers must look like what their words say."""

import re

import pytest

from casebook.book.bench import Bench
from casebook.book.draw import figures, renderer
from casebook.cases.assumed_lockstep import pictures as lockstep
from casebook.cases.barrier_in_a_branch import pictures as barrier


@pytest.fixture
def panels_only(monkeypatch):
    monkeypatch.setattr(figures, "figure", lambda panels, **_: panels)


def test_all_four_rows_of_the_tile_are_drawn_as_read(panels_only):
    run = Bench("barrier_in_a_branch", "cpu").check("fixed", tiles=1)
    assert barrier.how_it_works(run)[1].roles == ("read",) * 128


def test_a_race_that_the_barriers_table_does_not_show_is_explained():
    explorer = barrier.explorer(Bench("barrier_in_a_branch", "cpu"))
    assert "over the maxima" in explorer.at(variant="before").sentence


@pytest.mark.parametrize("room", [figures.NARROW, figures.WIDE])
def test_each_fold_is_drawn_to_one_scale(room, panels_only):
    steps = lockstep.how_it_works(Bench("assumed_lockstep", "cpu").check("fixed"))
    paths = [part["attributes"] for part in renderer.picture(steps, room)["children"]]
    boxes = "".join(path["d"] for path in paths if "data-role" in path)
    assert len(set(re.findall(r"h([\d.]+)v", boxes))) == 1


def test_a_slider_keeps_its_length_as_it_moves(html, open_page):
    page = open_page(html / "chapters/wrong_stream.html", width=320)
    slider, lengths = page.locator("casebook-explorer input[type=range]"), set()
    for step in range(4):
        slider.fill(str(step))
        lengths.add(slider.bounding_box()["width"])
    assert len(lengths) == 1
