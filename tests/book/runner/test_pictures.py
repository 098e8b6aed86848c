"""Figures and explorers must look like what their words say."""

import pytest

from casebook.book.bench import Bench
from casebook.book.draw import figures
from casebook.cases.assumed_lockstep import pictures as lockstep
from casebook.cases.barrier_in_a_branch import pictures as barrier
from casebook.cases.partial_warp_shuffle import pictures as shuffle


@pytest.fixture
def panels_only(monkeypatch):
    monkeypatch.setattr(figures, "figure", lambda panels, **_: panels)


def test_all_four_rows_of_the_tile_are_drawn_as_read(panels_only):
    run = Bench("barrier_in_a_branch", "cpu").check("fixed", tiles=1)
    (tile,) = barrier.how_it_works(run)
    assert [arrow.start for arrow in tile.arrows] == [f"row {row}" for row in range(4)]


def test_a_race_that_the_barriers_table_does_not_show_is_explained():
    explorer = barrier.explorer(Bench("barrier_in_a_branch", "cpu"))
    assert "over the maxima" in explorer.at(variant="before").sentence


def test_each_fold_keeps_the_whole_sum(panels_only):
    (fold,) = lockstep.how_it_works()
    sums = [sum(int(box.text) for box in fold.boxes if box.row == row) for row in range(4)]
    assert sums == [sum(lockstep.TOY_VALUES)] * 4


@pytest.mark.parametrize("threads", range(1, 9))
def test_the_toy_butterfly_has_a_sum_only_with_whole_warps(threads):
    norm = shuffle.butterfly("", list(range(threads))).boxes[-1].text
    assert norm.endswith("undefined" if threads % 4 else f"= {sum(range(threads))}")


def test_the_others_overwrite_the_tile_that_warp_0_reads(panels_only):
    (steps,) = barrier.out_of_step(Bench("barrier_in_a_branch", "cpu").check("shipped"))
    texts = {box.name: box.text.split() for box in steps.boxes}
    (clash,) = (arrow for arrow in steps.arrows if arrow.role == "fault")
    assert (texts[clash.start], texts[clash.end]) == (
        ["fills", "tile", "1"],
        ["reads", "tile", "0"],
    )


def test_a_slider_keeps_its_length_as_it_moves(html, open_page):
    page = open_page(html / "chapters/wrong_stream.html", width=320)
    slider, lengths = page.locator("casebook-explorer input[type=range]"), set()
    for step in range(4):
        slider.fill(str(step))
        lengths.add(slider.bounding_box()["width"])
    assert len(lengths) == 1
