"""A finding names the calls that led to it, and never those of another copy of its line."""

HELPERS = """
@cuda.jit(device=True)
def put(array, at):
    array[at] = cuda.threadIdx.x  # !{}
@cuda.jit(device=True)
def through(array, at):
    put(array, at)
"""


def called_from(run):
    lines = run.sources[run.program].split("\n")
    return [lines[line - 1].strip() for _, line in run.findings[0].calls]


def test_an_access_has_the_calls_of_the_copy_that_ran(check):
    run = check("through(a, t)\nthrough(b, t + 1)", before=HELPERS.format("out-of-bounds"))
    assert called_from(run) == ["put(array, at)", "through(b, t + 1)"]


def test_a_race_has_the_calls_that_all_copies_share(check):
    run = check("through(a, t)\nthrough(b, 0)", before=HELPERS.format("race"))
    assert called_from(run) == ["put(array, at)"]
