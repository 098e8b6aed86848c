"""The chapter's account of the recorded runs of CuPy."""

from itertools import product

import numpy as np

from casebook.book.bench import Bench
from casebook.book.draw import tables
from casebook.cases.wrong_slot_cleared.pictures import ENDINGS
from casebook.hardware.upstream.study import Results
from casebook.model.run import agrees
from casebook.report.markup import Html

# CuPy's code, and the variant of our reproducer that should give the same numbers.
_VARIANTS = {"BSpline": "fixed", "NdBSpline": "shipped", "NdBSpline, mended": "fixed"}
_ENDINGS = {"zeros": "0, 0", "others": "3, 2"}
_LEFTOVERS = {"0": "0", "1e6": "a million", "nan": "NaN"}


def compare(bench: Bench, results: Results) -> Html:
    rows = []
    for ending, leftover in product(_ENDINGS, _LEFTOVERS):
        coefficients = ENDINGS[_ENDINGS[ending]]
        row: list[object] = [_LEFTOVERS[leftover], _ENDINGS[ending]]
        for code, variant in _VARIANTS.items():
            run = results.one("derivatives", code=code, ending=ending, leftover=leftover)
            got = np.array(run["got"], float)
            ours = bench.check(variant=variant, leftover=float(leftover), coefficients=coefficients)
            assert agrees(got, ours.outputs["got"]).all()
            right = bool(agrees(got, ours.outputs["expected"]).all())
            row.append(tables.verdict(right, f"{got[-1]:z,.0f}".replace("nan", "NaN")))
        rows.append(row)
    return tables.table(
        ["Left in memory", "Coefficients end in", *_VARIANTS],
        rows,
        caption=f"The second derivative just above 6, as CuPy {run['cupy']} gives it. It should be "
        "0. In every run, the answers at all eight points match our reproducer's. The command "
        "`casebook record --upstream --all wrong_slot_cleared` repeats these runs.",
        where=results.where,
    )
