from markupsafe import Markup

from casebook.book.case import load_case
from casebook.book.draw import listings


def test_a_line_that_loses_only_its_mark_is_no_change():
    shown = listings.diff(load_case("non_monotonic_grid"), "fixed").body
    assert [tab.count("cb-added") for tab in shown.split("cb-in-cpp")] == [2, 1]
    assert "cb-lit" not in shown


def test_lines_cut_from_a_functions_end_are_named_for_it():
    assert "in clear_halos" in listings.diff(load_case("negative_padding_index"), "fixed").body


def test_a_change_shows_no_line_of_the_function_before():
    shown = listings.diff_of(load_case("empty_bit_range"), "fixed", "shipped").body
    lines = Markup(shown).striptags()
    assert lines.startswith("in copy_items") and "target" not in lines
