"""Device arrays give the values, and raise the kinds of error, that they did on a GPU."""

from pathlib import Path

from casebook.checker import cpu

CASES = Path(__file__).with_name("cases.py")


def outcomes(text):
    """Without the card's name, and without the words of each error."""
    return [line.partition(" | ")[0] for line in text.splitlines()[1:]]


def test_each_case_ends_as_it_did_on_the_gpu(capsys):
    run = cpu.run(CASES, trace=False)
    assert run.ending == "finished", run.error
    recorded = outcomes(CASES.with_suffix(".out").read_text())
    assert len(recorded) > 170 and outcomes(capsys.readouterr().out) == recorded


DERIVED = [
    *("m + 1", "h + m", "np.sin(m)", "divmod(m, 2)[1]", "np.add(m, 1, out=h)", "m[m >= 0]"),
    *("m.astype('f4')", "m.flatten()", "m.argsort()", "m.round()", "m.nonzero()[0]", "m.copy()"),
    *("np.array(m)", "np.asarray(m + 1)", "np.copy(m)", "np.where(m, m, 0)", "np.stack([m])[0]"),
    *(f"np.{name}(m)" for name in ["argsort", "around", "cumprod", "cumsum", "diff", "ones_like"]),
    *(f"np.{name}(m)" for name in ["nan_to_num", "sort", "unique", "zeros_like"]),
    *(
        f"np.{name}(m, 2)"
        for name in ["delete", "full_like", "partition", "repeat", "roll", "tile"]
    ),
    *("np.take(m, [1])", "np.clip(m, 0, 1)", "np.zeros_like(m, subok=False)", "np.append(m, 1)"),
]
LAUNCHES = """
class Marked(np.ndarray): pass
for text in {}:
    m, h = cuda.mapped_array(8, int), np.ones(8, int)
    m[:] = 1
    try:
        k[1, 1](eval(text), b)
    except TypeError:
        m = np.ones(8, int).view(Marked)
        assert type(eval(text)) is Marked, text
    else:
        m = np.ones(8, int).view(Marked)
        assert type(eval(text)) is np.ndarray, text
"""


def test_a_launch_is_refused_for_all_that_numpy_gives_a_mapped_arrays_class(check):
    """numba-cuda goes by the class, and finds no address in such an array."""
    check("pass", after=LAUNCHES.format(DERIVED))
