"""What the chapters on races show, a reader can get from the command too."""

import pytest

from casebook import cli
from casebook.book.bench import Bench
from casebook.book.case import load_case
from casebook.cases.reused_reduction_buffer import pictures
from casebook.hardware.flags import as_flags


@pytest.fixture
def check(tmp_path, capsys):
    def run(name, variant, *words):
        program = tmp_path / "program.py"
        program.write_text(load_case(name).source(variant), encoding="utf-8")
        return cli.main(["check", str(program), *words]), "".join(capsys.readouterr())

    return run


@pytest.mark.slow
def test_the_command_takes_an_order_as_the_softmax_explorer_writes_it(check):
    explorer = pictures.explorer(Bench("reused_reduction_buffer", "cpu"))
    _, slider = explorer.controls
    for order in slider.values:
        wrong = "wrong" in explorer.at(order=order).panels[-1].roles
        status, said = check(pictures.CASE.name, "shipped", "--warp-order", slider.text(order))
        assert status == 1 and f"wrong rows: {int(wrong)} of 1" in said


@pytest.mark.parametrize(
    ("variant", "wrong"), [("shipped", 1), ("stalled", 1), ("fixed", 0), ("stalled_fixed", 0)]
)
def test_the_softmax_menu_has_an_order_that_shows_the_fault(variant, wrong, check):
    flags = as_flags(pictures.CASE.menu[variant].order, ",")
    status, said = check(pictures.CASE.name, variant, *flags)
    assert status == wrong and f"wrong rows: {wrong} of 1" in said


def test_the_menu_says_why_no_order_shows_a_stale_read(check):
    status, said = check("missing_reader_fence", "stalled", "--strict", "--interleave", "none")
    assert status == 1 and "wrong runs: 0 of 1" in said
    assert "no caches" in load_case("missing_reader_fence").menu["stalled"].note


def test_a_flag_gives_the_warning_of_two_trues(check):
    status, said = check("colliding_adds", "fixed", "--", "--matrix", "two trues")
    assert status == 0 and "warning" in said and "same value" in said
