"""Operands for each type, as bits: every pair of edge values, and then seeded random ones."""

import functools
import itertools
import random

import numpy as np

FLOATS = {"f16": (5, 10), "bf16": (8, 7), "f32": (8, 23), "f64": (11, 52)}  # exponent, fraction
# Integers that count bits, from the least to the most.
RANGES = {"pred": (0, 1), "bit": (0, 31), "nth": (-12, 12), "order": (0, 5), "scale": (-300, 300)}
AMOUNTS = [0, 1, 2, 7, 8, 15, 16, 17, 24, 31, 32, 33, 63, 64, 65, 255, 256, 257, 65536, 2**31, -1]


def width(kind):
    """In bits, of the register that holds it."""
    if kind.endswith("x2"):
        return 2 * width(kind[:-2])
    digits = kind.lstrip("subf")
    return int(digits) if digits.isdigit() else 32


@functools.cache
def _edges(kind):
    if kind in RANGES:
        return sorted({*RANGES[kind], 0, 1})
    if kind == "amount":
        return AMOUNTS
    if kind.endswith("x2"):
        lanes = _edges(kind[:-2])
        return [low % 2**16 | lanes[-3 * at % len(lanes)] << 16 for at, low in enumerate(lanes)]
    if kind not in FLOATS:
        top, small = 1 << width(kind) - 1, [0, 1, 2, 3, 127, 128, 255, 256, 32767, 32768, 65535]
        large = [2**23, 2**24 + 1, 2**31, 2**32 - 1, 2**53 + 1, 0x807F80FF_7F8000FF]
        return [*small, *large, -1, -2, -128, -129, -32769, top - 1, top, top + 1]
    exponent, fraction = FLOATS[kind]
    unit, sign = 1 << fraction, 1 << exponent + fraction
    one, infinity = (2 ** (exponent - 1) - 1) * unit, sign - unit
    both = [0, 1, unit - 1, unit, one, one + unit + unit // 4, infinity - 1, infinity]
    near_one = [one - unit, one - 2, one - 1, one + 1, one + unit // 2, one + unit + unit // 2]
    nans = [infinity + unit // 2, sign + infinity + unit // 2 + 5, infinity + 1, sign - 1]
    others = [unit // 2, unit + 1, one - (fraction + 1) * unit, infinity - 2 * unit + 1]
    return [*both, *(sign + each for each in both), *near_one, *nans, *others]


def _random(kind, rng, spread):
    if kind in RANGES:
        return rng.randint(*RANGES[kind])
    if kind == "amount":
        return rng.randrange(rng.choice([33, 33, 70, 300]))
    if kind.endswith("x2"):
        low, high = (_random(kind[:-2], rng, spread) % 2**16 for _ in range(2))
        return high << 16 | low
    if kind not in FLOATS:
        length = rng.choice([width(kind), rng.randint(1, width(kind))])
        return _short(rng, length) * rng.choice([1, -1])
    exponent, fraction = FLOATS[kind]
    bias = 2 ** (exponent - 1) - 1
    power = min(max(bias + rng.randint(-min(spread, bias), min(spread, bias)), 0), 2 * bias)
    return (rng.getrandbits(1) << exponent | power) << fraction | _short(rng, fraction)


def _short(rng, length):
    """Often with a tail of zeros or ones, so that a result is at or beside a tie."""
    bits, tail = rng.getrandbits(length), rng.randint(0, length)
    if rng.random() < 0.4:
        return bits
    return ((bits >> tail << tail) + rng.choice([0, 0, 0, 1, -1])) % 2**length


@functools.cache
def table(kinds, count):
    """A row of `count` for each kind. Edges come first."""
    rng, edges = random.Random(" ".join(kinds)), [_edges(kind) for kind in kinds]
    rows = [[*pair, *map(rng.choice, edges[2:])] for pair in itertools.product(*edges[:2])]
    rows = rows if len(rows) <= count // 2 else rng.sample(rows, count // 2)
    while len(rows) < count:
        spread = rng.choice([1, 3, 8, 18, 30, 66, 155, 1023])
        rows.append([_random(kind, rng, spread) for kind in kinds])
    bits = [[n % 2 ** width(kind) for n, kind in zip(row, kinds, strict=True)] for row in rows]
    columns = np.array(bits, np.uint64).T.copy()
    if kinds[:3] in (("f32",) * 3, ("f64",) * 3, ("f16",) * 3):  # where a * b + c nearly cancels
        a, b = (numbers(each[-count // 16 :], kinds[0]) for each in columns[:2])
        with np.errstate(all="ignore"):
            columns[2, -count // 16 :] = (-a * b).view(f"u{a.itemsize}")
    return columns


def numbers(bits, kind):
    """The floats that these bits hold. A bfloat16 is given as a float32."""
    if kind.endswith("x2"):
        return np.stack([numbers(bits >> shift & 0xFFFF, kind[:-2]) for shift in (0, 16)], -1)
    if kind == "bf16":
        return numbers(bits << 16, "f32")
    size = width(kind) // 8
    return bits.astype(f"u{size}").view(f"f{size}")
