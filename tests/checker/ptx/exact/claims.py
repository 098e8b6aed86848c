"""What is kept of a kernel's results on a GPU, and how closely the checker's must agree.

Nearly all must agree bit for bit, so a digest is enough. Of an approximate function, a sample of
the results is kept, and the checker's must lie within the error that the function is allowed.
"""

import base64
import hashlib
import math
import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .operands import FLOATS, numbers, width

_SAMPLE = 128


class Bound(NamedTuple):
    """A result may miss by the largest of these. The checker's own rounding is allowed for."""

    ulps: int = 4
    absolute: float = 0
    relative: float = 0
    domain: Callable = lambda *operands: True  # outside which CUDA promises nothing


_TRANSCENDENTAL = (
    r"(__|h2?)?(a?(sin|cos|tan)|exp|log(?!b)|erf|r?cbrt|[lt]gamma|r?norm|[jy][01n]|cyl|r?hypot|pow"
    r"|rsqrt|fdividef)"
)
_BOUNDS = {
    r"(sin|cos)\.approx|__(sin|cos)f": Bound(absolute=2**-21, domain=lambda x: abs(x) <= math.pi),
    r"__tanf": Bound(absolute=2**-19, domain=lambda x: abs(x) <= 1),  # a quotient of those two
    r"lg2\.approx|__log": Bound(absolute=2**-21.41),
    r"tanh\.approx\.f32|__tanhf": Bound(relative=2**-11),
    # It is ex2(y * lg2(x)), so the logarithm's error grows with y.
    r"__powf": Bound(relative=2**-15, domain=lambda x, y: (abs(y) <= 8) & (abs(x) <= 2**15)),
    r"\w+\.approx\.ftz\.f64": Bound(relative=2**-19),  # only the upper word is worked out
    r"\w+\.approx\S*f16|h2?(sin|cos|tan|exp|log|rsqrt)": Bound(ulps=1),
    r"\w+\.(approx|full)": Bound(ulps=3),
    _TRANSCENDENTAL: Bound(),  # the library's own steps, of which some are approximate
}


def bound(unit, kernel):
    """None if it is exact."""
    name = kernel.name
    if "--use_fast_math" in unit.flags:  # where each function is its intrinsic
        name = "sqrt.approx" if name.startswith("sqrt") else f"__{name}"
    return next((each for pattern, each in _BOUNDS.items() if re.match(pattern, name)), None)


def kept(unit, kernel, results):
    if bound(unit, kernel):
        sample = _sampled(results[0]).astype(f"<u{width(kernel.results[0]) // 8}")
        return base64.b64encode(sample.tobytes()).decode()
    return hashlib.sha256(_specified(kernel, results).tobytes()).hexdigest()[:12]


def agrees(unit, kernel, results, recorded):
    if not (allowed := bound(unit, kernel)):
        return kept(unit, kernel, results) == recorded
    kind = kernel.results[0]
    bits = np.frombuffer(base64.b64decode(recorded), f"<u{width(kind) // 8}").astype(np.uint64)
    exponent, fraction = FLOATS[kind.removesuffix("x2")]
    given = zip(kernel.arguments()[0], kernel.operands, strict=True)
    with np.errstate(all="ignore"):
        ours, theirs = (numbers(each, kind).astype(float) for each in (_sampled(results[0]), bits))
        size = np.minimum(abs(ours), abs(theirs))
        ulp = 2 ** (np.maximum(np.floor(np.log2(size)), 2 - 2 ** (exponent - 1)) - fraction)
        room = np.maximum(allowed.ulps * ulp, allowed.absolute + allowed.relative * size)
        is_near = (
            (abs(ours - theirs) <= room) | (ours == theirs) | np.isnan(ours) & np.isnan(theirs)
        )
        operands = [numbers(_sampled(row), own) for row, own in given if own in FLOATS]
        return bool(np.all(is_near, where=allowed.domain(*operands)))


def _sampled(row):
    return row[:: len(row) // _SAMPLE]


def _specified(kernel, results):
    """PTX does not say which NaN comes of a float64's arithmetic, or of a conversion."""
    results, converts = results.copy(), re.match(r"cvt\.|b?f16\(\$f64", kernel.name)
    with np.errstate(all="ignore"):
        for row, kind in zip(results, kernel.results, strict=True):
            if kind == "f64" or (converts and kind in FLOATS):
                row[np.isnan(numbers(row, kind))] = 2**64 - 1
        if ".tf32." in kernel.name:
            results[:, np.isnan(numbers(kernel.arguments()[0][0], "f32"))] = 0
    return results
