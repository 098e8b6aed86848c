import re

import pytest

from casebook import cli

FOUR = {"orders": 4}
FLOATS = "@cuda.jit\ndef total(x, out):\n    cuda.atomic.add(out, 0, x[cuda.grid(1)]){}"
SUM = (
    "out = np.zeros(1, np.float32)\ntotal[4, 64]({}.astype(np.float32), out)\nprint('sum', out[0])"
)
NOISY = "np.random.default_rng(0).random(256)"
STEADY = {
    "integer atomics": "cuda.atomic.add(b, i % 3, i)\ncuda.atomic.max(a, 0, i)",
    "a ticket that is thrown away": "if cuda.atomic.add(a, 0, 1) < 0:\n    b[0] = 1",
    "barriers and shuffles": "s = cuda.shared.array(16, int32)\ns[t] = i\ncuda.syncthreads()\n"
    "b[i] = cuda.shfl_xor_sync(0xFFFF, s[15 - t], 1)",
    "an update in place": "a[i] += i",
    "a lock": "while cuda.atomic.cas(b, 1, 0, 1):\n    pass\ncuda.threadfence()\nb[0] += i\n"
    "cuda.threadfence()\ncuda.atomic.exch(b, 1, 0)",
}


@pytest.mark.parametrize("body", STEADY.values(), ids=STEADY)
def test_a_result_that_no_order_changes_is_clean(check, body):
    check(body, "[4, 16]", options=FOUR)


def test_two_atomics_that_should_be_one(check):
    body = "if cuda.atomic.max(a, 0, i) < i:\n    cuda.atomic.exch(b, 0, i)"
    check(body, "[4, 64]")
    check(body + "  # ?order-dependent", "[4, 64]", options=FOUR)


def test_float_atomics_unless_every_sum_is_exact(check):
    check("pass", before=FLOATS.format(""), after=SUM.format("np.arange(256)"), options=FOUR)
    marked = FLOATS.format("  # ?order-dependent")
    run = check("pass", before=marked, after=SUM.format(NOISY), options=FOUR)
    assert "rounding" in run.findings[0].cause


def test_the_order_that_a_finding_names_can_be_replayed(program, tmp_path, capsys):
    (file := tmp_path / "p.py").write_text(
        program("pass", before=FLOATS.format(""), after=SUM.format(NOISY))
    )
    assert cli.main(["check", str(file), "--orders", "4"]) == 0
    printed, said = capsys.readouterr()
    usual, other, seed = re.search(
        r"ends as (\S+) in .* as (\S+) with --order (\d+)", said
    ).groups()
    assert printed == f"sum {usual}\n"
    cli.main(["check", str(file), "--order", seed])
    assert capsys.readouterr().out == f"sum {other}\n"


def test_a_fault_that_only_another_order_meets_is_reported_with_it(check):
    body = "if cuda.atomic.add(a, 0, 1) == 1 and i:\n    x = b[99]"
    check(body)
    assert "--order" in check(body + "  # !out-of-bounds", options=FOUR).findings[0].message


def test_a_race_is_not_also_called_order_dependent(check):
    check("b[0] = i  # !race", options=FOUR)


def test_reruns_leave_no_mark_on_the_output_the_memory_or_the_launches(check, capsys):
    run = check(
        "print(7)\ncuda.atomic.add(b, 0, 1)", "[1, 1]", after="assert b[0] == 1", options=FOUR
    )
    assert capsys.readouterr().out == "7\n" and len(run.launches) == 1


def test_an_order_that_never_ends_is_named(check):
    body = "if cuda.atomic.add(a, 0, 1) == 1 and i:\n    while True:\n        pass"
    assert "--order" in check(body, options={**FOUR, "steps": 9000}, ending="limit").error


@pytest.mark.parametrize(
    "options", [{"orders": -1}, {"order": -1}, {"order": 1, "interleave": "none"}]
)
def test_bad_options(check, options):
    with pytest.raises(ValueError, match="order"):
        check("pass", options=options)


@pytest.mark.parametrize(
    ("view", "index", "named"),
    [("b[2:]", "1", "v[1]"), ("b.reshape(8, 8)", "(2, 3)", "v[2, 3]"), ("b[::-1]", "0", "v[0]")],
)
def test_an_item_that_differs_is_named_as_its_line_names_it(check, view, index, named):
    body = f"v = {view}\ncuda.atomic.exch(v, {index}, t)  # ?order-dependent"
    (found,) = check(body, options={"orders": 3}).findings
    assert found.message.startswith(f"{named} ends as ")


def test_a_packed_field_that_differs_is_shown_with_its_own_values(check):
    body = "b[cuda.atomic.add(a, 0, 1)].y = 100 + t  # ?order-dependent"
    after = "k[1, 2](np.zeros(1, np.int32), np.zeros(2, [('x', 'u1'), ('y', 'f8')]))"
    (found,) = check(body, ".forall(0)", after=after, options=FOUR).findings
    assert "100.0 " in found.message and "101.0 " in found.message


def test_a_compare_and_swap_that_lost_tries_again_while_the_winner_works(check):
    body = (
        "while True:\n    readers = cuda.atomic.add(a, 0, 0)\n"
        "    if cuda.atomic.cas(a, 0, readers, readers + 1) == readers:\n        break\n"
        "cuda.threadfence()\n{}\ncuda.threadfence()\ncuda.atomic.sub(a, 0, 1)"
    )
    check(body.format("b[i + 1] = b[0]"), "[4, 1]", options=FOUR)
    check(body.format("b[0] += 1  # !race"), "[4, 1]", options=FOUR)
