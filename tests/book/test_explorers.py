"""What an explorer must go on showing as a reader works it."""

from itertools import combinations, product

import pytest

from casebook.book.bench import Bench
from casebook.book.draw.scene import Cells
from casebook.cases.empty_bit_range import PATHS
from casebook.cases.empty_bit_range import pictures as sort_pictures
from casebook.cases.negative_padding_index import pictures as halo_pictures
from casebook.cases.non_monotonic_grid import pictures as grid_pictures


@pytest.fixture(scope="module")
def grid_explorer():
    return grid_pictures.explorer(Bench("non_monotonic_grid", "cpu"))


@pytest.fixture(scope="module")
def grid_page(grid_explorer, tmp_path_factory):
    file = tmp_path_factory.mktemp("explorer") / "grid.html"
    file.write_text(f'<meta charset="utf-8">{grid_explorer._repr_html_()}', encoding="utf-8")
    return file


@pytest.fixture(scope="module")
def sort_explorer():
    return sort_pictures.explorer(Bench("empty_bit_range", "cpu"))


def test_the_leaf_returns_when_the_dataset_does(grid_explorer, grid_page, open_page):
    page = open_page(grid_page)
    sentence = page.locator(".cb-sentence")
    opening = sentence.inner_text()
    assert "past the end" in opening

    page.get_by_role("slider", name="Dataset rows").press("Home")
    assert page.get_by_role("spinbutton", name="Leaf rows").input_value() == "50"
    assert sentence.inner_text() == grid_explorer.at(dataset=50).sentence

    page.get_by_role("spinbutton", name="Dataset rows").fill("200")
    page.keyboard.press("Enter")
    assert sentence.inner_text() == opening


@pytest.mark.parametrize(
    ("label", "typed", "kept", "why"),
    [
        ("Dataset rows", "1000000", "100000", "from 50 to 100,000, so 1000000 became 100,000."),
        ("Dataset rows", "300.7", "301", "a whole number from 50 to 100,000, so 300.7 became 301."),
        ("Dataset rows", "", "200", "so it stays at 200."),
        ("Leaf rows", "-7", "50", "so -7 became 50."),
        ("Leaf rows", "5000", "200", "cannot exceed Dataset rows, so 5,000 is held at 200."),
    ],
)
def test_a_typed_number_changes_only_with_a_reason(label, typed, kept, why, grid_page, open_page):
    row = open_page(grid_page).get_by_role("group", name=label, exact=True)
    box, note = row.get_by_role("spinbutton"), row.get_by_role("status")
    box.fill(typed)
    box.press("Enter")
    assert box.input_value() == kept and note.text_content().endswith(why)
    box.fill("180")
    box.press("Enter")
    assert box.input_value() == "180" and not note.text_content()


TEXTS_AT = """([dataset, leaf]) => {
    const explorer = document.querySelector("casebook-explorer");
    explorer.set({ dataset, leaf });
    return [...explorer.querySelectorAll("text")].map((text) => {
        const { left, top, right, bottom } = text.getBoundingClientRect();
        return [text.textContent, [left, top, right, bottom]];
    });
}"""


def overlap(a, b):
    return a[0] < b[2] and b[0] < a[2] and a[1] < b[3] and b[1] < a[3]


@pytest.mark.parametrize("width", [320, 760])
def test_a_plots_labels_stay_apart_and_in_sight(width, grid_page, open_page):
    page = open_page(grid_page, width=width)
    sizes = [50, 100, 101, 120, 140, 160, 161, 200, 230, 321, 1000, 50_000, 81_000, 100_000]
    for leaf, dataset in [*combinations(sizes, 2), *zip(sizes, sizes, strict=True)]:
        texts = page.evaluate(TEXTS_AT, [dataset, leaf])
        for label in ("leaf", "dataset", "capacity"):
            box = dict(texts)[label]
            assert box[0] >= 0 and box[2] <= width
            hit = [text for text, other in texts if overlap(box, other)]
            assert hit == [label], (dataset, leaf)


def titles(scene):
    return [panel.title for panel in scene.panels if isinstance(panel, Cells)]


@pytest.mark.parametrize("path", PATHS)
def test_the_fixs_copy_is_drawn(path, sort_explorer):
    assert titles(sort_explorer.at(path=path, fixed=True)) == [
        "The fix's copy: from the input buffer",
        "to the output buffer",
        "The caller reads the output buffer",
    ]


@pytest.mark.parametrize(("bits", "passes"), [((0, 1), 1), ((4, 9), 2), ((4, 16), 3)])
def test_every_pass_is_drawn_under_its_own_number(bits, passes, sort_explorer):
    scene = sort_explorer.at(bits=bits)
    drawn = [title.partition(":")[0] for title in titles(scene) if title.startswith("Pass")]
    assert drawn == [f"Pass {number + 1}" for number in range(passes)]
    assert f"after {passes} pass" in scene.sentence


def test_a_refused_launch_has_no_result(sort_explorer):
    for bits, overwrite in product([(0, 0), (4, 4)], (False, True)):
        scene = sort_explorer.at(path="onesweep", bits=bits, overwrite=overwrite)
        assert "refused" in scene.sentence and not titles(scene)


@pytest.mark.parametrize(
    ("tile", "block", "before"), [(64, 1, 62), (32, 2, 62), (32, 1, 94), (128, 1, 0)]
)
def test_the_halos_fix_puts_a_zero_for_each_stray_read(tile, block, before):
    explorer = halo_pictures.explorer(Bench("negative_padding_index", "cpu"))
    shipped, fixed = (explorer.at(tile=tile, block=block, fixed=on) for on in (False, True))
    inside = ("a",) * (126 - before)
    assert shipped.panels[0].roles[:126] == ("fault",) * before + inside
    assert fixed.panels[0].roles[:126] == ("data",) * before + inside
    assert (f"{before} zeros" in fixed.sentence) == bool(before)
