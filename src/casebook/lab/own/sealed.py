"""NAME.lab: a teacher's lab as data, with its trials worked out and none of its file's code."""

import base64
import io
import json
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from casebook.lab import cpp, demands, provenance
from casebook.lab.description import Cpp, Fix, Trial

SUFFIX = ".lab"
FORMAT = 1


class Worked(NamedTuple):
    trial: Trial
    altered: np.ndarray  # the right result once `provenance` has altered the data


@dataclass(frozen=True)
class Sealed:
    name: str
    title: str
    task: str
    starter: str
    question: str
    data: str
    most_launches: int
    most_items: int
    trials: Sequence[Worked]

    @property
    def fix(self) -> Fix:
        return Fix(
            task=self.task,
            starter=self.starter,
            hint="",
            solution="",
            near_miss="",
            why_it_misses="",
            data=self.data,
            trials=lambda _: (one.trial for one in self.trials),
            demands=(demands.launches(self.most_launches), demands.share(self.most_items)),
            reference=self._reference,
            cpp=Cpp(self.starter, "", "", "") if cpp.is_cpp(self.starter) else None,
        )

    def _reference(self, arguments: Mapping[str, Any]) -> np.ndarray:
        for trial, altered in self.trials:
            made = {**trial.arguments, self.data: provenance.altered(trial.arguments[self.data])}
            if all(_packed(made[name]) == _packed(arguments[name]) for name in made):
                return altered
        raise LookupError(f"{self.name}{SUFFIX} has no result for these arguments")


def text_of(lab: Sealed) -> str:
    trials = [
        {
            "label": trial.label,
            "arguments": {name: _packed(value) for name, value in trial.arguments.items()},
            "expected": _packed(trial.expected),
            "altered": _packed(altered),
        }
        for trial, altered in lab.trials
    ]
    stored = {field.name: getattr(lab, field.name) for field in fields(lab)}
    return json.dumps({"casebook lab": FORMAT, **stored, "trials": trials}, indent=1) + "\n"


def read(file: Path) -> Sealed:
    if not file.is_file():
        raise FileNotFoundError(
            f"{file} is not here. It comes from your teacher, and belongs beside the notebook; "
            "in Colab, upload it in the Files pane"
        )
    try:
        stored = json.loads(file.read_bytes())
        if (version := stored.pop("casebook lab")) == FORMAT:
            return Sealed(**{**stored, "trials": [_worked(one) for one in stored["trials"]]})
    except (ValueError, KeyError, TypeError, AttributeError, EOFError, zlib.error):
        raise ValueError(f"{file} is damaged, or is not a lab; get a new copy") from None
    raise ValueError(f"{file} has format {version!r}, which needs a newer gpu-casebook")


def _worked(stored: Mapping[str, Any]) -> Worked:
    arguments = {name: _unpacked(value) for name, value in stored["arguments"].items()}
    trial = Trial(stored["label"], arguments, _unpacked(stored["expected"]))
    return Worked(trial, _unpacked(stored["altered"]))


def _packed(value: Any) -> Any:
    if not isinstance(value, np.ndarray | np.generic):
        return repr(value) if isinstance(value, float) else value  # JSON has no NaN
    np.save(stream := io.BytesIO(), value, allow_pickle=False)
    kind = "array" if isinstance(value, np.ndarray) else "scalar"
    return {kind: base64.b64encode(zlib.compress(stream.getvalue())).decode()}


def _unpacked(stored: Any) -> Any:
    if not isinstance(stored, dict):
        return float(stored) if isinstance(stored, str) else stored
    ((kind, text),) = stored.items()
    array = np.load(io.BytesIO(zlib.decompress(base64.b64decode(text))), allow_pickle=False)
    return array if kind == "array" else array[()]
