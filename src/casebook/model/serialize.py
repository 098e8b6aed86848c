"""A Run as JSON, for recordings and for `casebook check --json`.

The trace and the sources are left out. `clean`, `unchecked` and `partial` are there for readers
of the JSON, and are worked out again on the way back.
"""

import base64
import io
import math
import zlib
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np

from casebook.model.run import (
    Finding,
    Launch,
    Run,
    SanitizerPass,
    UntriedAnswer,
    UnusedIgnore,
    Where,
)

FORMAT = 1
_READABLE_ITEMS = 32  # a longer array is compressed


def to_json(run: Run) -> dict[str, Any]:
    """Plain lists, dicts, strings and finite numbers. Outputs keep every bit."""
    return {
        "format": FORMAT,
        "program": run.program,
        "parameters": plain(run.parameters),
        "where": plain(asdict(run.where)),
        "ending": run.ending,
        "error": run.error,
        "clean": run.clean,
        "unchecked": run.unchecked,
        "partial": run.partial,
        "findings": [plain(asdict(finding)) for finding in run.findings],
        "unseen": list(run.unseen),
        "ignored": [plain(asdict(finding)) for finding in run.ignored],
        "unused_ignores": [asdict(unused) for unused in run.unused_ignores],
        "untried_answers": [asdict(untried) for untried in run.untried_answers],
        "sanitizer": [asdict(attempt) for attempt in run.sanitizer],
        "launches": [plain(asdict(launch)) for launch in run.launches],
        "outputs": {name: _pack(np.asarray(array)) for name, array in run.outputs.items()},
    }


def from_json(data: Mapping[str, Any]) -> Run:
    """The reverse of `to_json`. Raises ValueError for anything that it did not write."""
    found = data.get("format") if isinstance(data, Mapping) else None
    if found != FORMAT:
        raise ValueError(f"this casebook reads runs in format {FORMAT}, not {found!r}")
    try:
        return Run(
            program=data["program"],
            where=Where(**data["where"]),
            parameters=data["parameters"],
            outputs={name: _unpack(array) for name, array in data["outputs"].items()},
            launches=tuple(Launch(**_with_tuples(launch)) for launch in data["launches"]),
            findings=tuple(Finding(**_with_tuples(finding)) for finding in data["findings"]),
            ending=data["ending"],
            error=data["error"],
            sanitizer=tuple(SanitizerPass(**attempt) for attempt in data["sanitizer"]),
            unseen=tuple(data.get("unseen", ())),
            ignored=tuple(Finding(**_with_tuples(found)) for found in data.get("ignored", ())),
            unused_ignores=tuple(UnusedIgnore(**one) for one in data.get("unused_ignores", ())),
            untried_answers=tuple(UntriedAnswer(**one) for one in data.get("untried_answers", ())),
        )
    except (KeyError, TypeError, AttributeError, EOFError, zlib.error) as error:
        raise ValueError(f"this is not a whole run: {type(error).__name__}: {error}") from error


def plain(value: Any) -> Any:
    """`value` in JSON's own types. What JSON cannot hold, such as NaN, becomes its `repr`."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if value is None or isinstance(value, str | int):
        return value
    return value if isinstance(value, float) and math.isfinite(value) else repr(value)


def _with_tuples(fields: Mapping[str, Any]) -> dict[str, Any]:
    def frozen(value: Any) -> Any:
        return tuple(map(frozen, value)) if isinstance(value, list) else value

    return {name: frozen(value) for name, value in fields.items()}


def _pack(array: np.ndarray) -> dict[str, Any]:
    packed = {"dtype": str(array.dtype), "shape": list(array.shape)}
    if array.size <= _READABLE_ITEMS and array.dtype.kind in "biuf" and np.isfinite(array).all():
        return {**packed, "values": array.ravel().tolist()}
    if array.dtype.hasobject:
        raise ValueError("an output must be an array of numbers, not of Python objects")
    stream = io.BytesIO()
    np.save(stream, array, allow_pickle=False)
    return {**packed, "npy": base64.b64encode(zlib.compress(stream.getvalue(), 9)).decode()}


def _unpack(packed: Mapping[str, Any]) -> np.ndarray:
    if "values" in packed:
        return np.array(packed["values"], packed["dtype"]).reshape(packed["shape"])
    stream = io.BytesIO(zlib.decompress(base64.b64decode(packed["npy"])))
    array: np.ndarray = np.load(stream, allow_pickle=False)
    return array
