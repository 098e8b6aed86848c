"""Every kernel that the checker is held to, each as a plain program with a `main()`."""

import hashlib
import re
import textwrap
from pathlib import Path

import numpy as np

from . import generator

HERE = Path(__file__).parent
RECORDING = HERE / "recording.jsonl"
FORMAT = 1
SEEDS = range(260)
KINDS = re.search(r'KINDS = "(.*)"', (HERE / "probe.py").read_text())[1].split()

IMPORTS = """\
import cmath, collections, enum, math, operator
import numba, numpy as np
from numba import cuda, njit, literal_unroll, prange
from numba import int8, int16, int32, int64, uint8, uint16, uint32, uint64, float32, float64
from numba.cuda import libdevice
from numba.types import float16
from probe import about, show
"""


def _array(dtype, *items):
    return f"np.array({list(items)}, np.{dtype})"


# A kernel is given those that it names.
INPUTS = {
    "flags": _array("bool_", 1, 0, 0, 1, 1, 1, 0, 0),
    "i8": _array("int8", 0, 1, -1, 127, -128, 37, -90, 6),
    "i16": _array("int16", 3, -32768, 32767, 0, -2, 2049, -777, 300),
    "i32": _array("int32", -7, 2**31 - 1, 5, -(2**31), 2**24 + 1, 0, 100000, -1),
    "i64": _array("int64", 2**53 + 1, -3, 2**32 + 2, 9, -(2**40) - 1, 2**31, 0, -(2**60) - 7),
    "u8": _array("uint8", 255, 2, 0, 128, 7, 200, 1, 77),
    "u16": _array("uint16", 5, 65535, 32768, 1, 0, 4097, 60000, 12),
    "u32": _array("uint32", 2**31, 0, 2**32 - 1, 6, 2**24 + 3, 3000000019, 1, 70000),
    "u64": _array("uint64", 4, 2**63 + 1, 1, 2**64 - 1, 2**53 + 3, 0, 2**32, 11),
    "f16": _array("float16", 0.1, -2.5, 3.5, 99.9, 1.0, -0.7, 17.3, 0.5),
    "f32": _array("float32", 1.5, 0.1, -7.3, 2.5, 88.8, 0.001, -1.0, 33.333),
    "f64": _array("float64", -0.5, 12.7, 0.1, -99.9, 4.5, 3.0, 1e-3, 64.25),
    "a": _array("int32", 5, -6, 7, 100000),
    "f": _array("float32", 2.7, -0.1, 3.5, 16777216.0),
    "h": _array("float16", 0.1, 2.5, -3.0, 1000.0),
    "u": _array("uint64", 3, 2**63 + 1, 0, 2**64 - 1),
    "m": _array("float64", [0.1, 1.5, -2.0, 3.0], [4.0, 5.5, 6.0, 1e10]),
    "r": 'np.array([(1, 2.5), (-3, 0.1)], np.dtype([("k", "i4"), ("v", "f4")]))',
    "one": "np.int32(1)",
    "n": "np.int64(3)",
}


def _entries(file):
    """A line that begins with `| ` goes on from the one before."""
    text = re.sub(r"(?m)^(#.*)?\n", "", (HERE / file).read_text())
    return [entry.replace("\n| ", "\n") for entry in re.split(r"\n(?!\| )", text.strip())]


def _named(name, text):
    return re.search(rf"(?<![\w.\"]){name}\b(?!\")", text)


_DEFINITIONS = {
    re.search(r"(?m)^(?:def |class )?(\w+)(?: =|\(|:)", entry)[1]: entry
    for entry in _entries("definitions.txt")
}


def _program(before, body, threads):
    names = [name for name in INPUTS if _named(name, body)]
    arguments = "".join(f"\n        {name}={INPUTS[name]}," for name in names)
    return f"""{IMPORTS}
{before}

@cuda.jit
def kernel({", ".join(["out", *names])}):
{textwrap.indent(body, "    ")}

def arguments():
    return dict(
        out=np.zeros(({min(threads, 8)}, 65), np.int64),{arguments}
    )

def main():
    given = arguments()
    kernel[1, {threads}](*given.values())
    fresh = arguments()
    return {{name: x for name, x in given.items() if x.tobytes() != fresh[name].tobytes()}}
"""


def generated(seed):
    return _program(*generator.body(seed), threads=32)


def corner(body, threads=1):
    before = "\n".join(text for name, text in _DEFINITIONS.items() if _named(name, body))
    return _program(before, body, threads)


def corners():
    return {body.replace("\n", " | "): corner(body) for body in _entries("corners.txt")}


def everything():
    """Each program's source, by its name."""
    return corners() | {f"seed {seed}": generated(seed) for seed in SEEDS}


def fingerprint(source):
    return hashlib.sha256((source + (HERE / "probe.py").read_text()).encode()).hexdigest()[:12]


def _spelt(kind, values):
    return " ".join([kind, *(str(np.dtype(kind.lstrip("~")).type(value)) for value in values)])


def observed(outputs):
    """What `main()` returned, as text: a type, marked ~ if it may be inexact, and the values."""
    rows = outputs.get("out", np.zeros((1, 1), np.int64))
    shown = []
    for at in range(rows[:, 0].max()):
        code, bits = rows[0, 2 * at + 1], rows[:, 2 * at + 2].copy()
        kind = KINDS[abs(code) - 1]
        values = bits.view(np.float64) if kind.startswith("float") else bits.astype(kind)
        shown.append(_spelt("~" * int(code < 0) + kind, values))
    for name, array in outputs.items():
        if name != "out":
            columns = [array[field] for field in array.dtype.names or ()] or [array]
            shown += [_spelt(column.dtype.name, column.flat) for column in columns]
    return shown
