"""Runs the kernels on a GPU, and writes recording.json. From the repository's root:

    python -m tests.checker.ptx.exact.record [--raw results.npz] [UNIT ...]

With units, such as library.cu, it keeps what was recorded of the others. `--raw` also saves every
result by its kernel's name, for finding out why the checker disagrees.
"""

import argparse
import json
from pathlib import Path

import numpy as np

from . import claims, forms, generator, library
from .card import Card

RECORDING = Path(__file__).with_name("recording.json")
UNITS = {unit.name: unit for unit in (*forms.units(), *generator.units(), *library.units())}


def load():
    """By unit: where it ran, and what is kept of each kernel, by the kernel's fingerprint."""
    return json.loads(RECORDING.read_text())["units"] if RECORDING.exists() else {}


def save(unit, where, results):
    pairs = zip(unit.kernels, results, strict=True)
    kept = {unit.fingerprint(kernel): claims.kept(unit, kernel, each) for kernel, each in pairs}
    units = load() | {unit.name: {**where, "kernels": kept}}
    current = {name: units[name] for name in UNITS if name in units}
    RECORDING.write_text(json.dumps({"version": 1, "units": current}, indent=0) + "\n")


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("units", nargs="*")
    parser.add_argument("--raw")
    given = parser.parse_args()
    if unknown := set(given.units) - UNITS.keys():
        parser.error(f"there is no unit {min(unknown)}. They are {', '.join(UNITS)}")
    card, chosen, raw = Card(), [UNITS[name] for name in given.units or UNITS], {}
    for unit, results in zip(chosen, card.results(chosen), strict=True):
        save(unit, card.where(), results)
        raw |= {f"{unit.name} {k.name}": r for k, r in zip(unit.kernels, results, strict=True)}
    if given.raw:
        np.savez_compressed(given.raw, **raw)


if __name__ == "__main__":
    main()
