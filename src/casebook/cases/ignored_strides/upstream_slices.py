"""Views and their copies, through the bitsandbytes in the folder that is given."""

import importlib
import json
import sys
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

sys.path.insert(0, sys.argv[1])
torch, library = map(importlib.import_module, ("torch", "bitsandbytes"))

SEEDS = 1000
VIEWS = {  # the reproducer's, but for the one that reads past its parent
    "whole": lambda x: x,
    "last": lambda x: x[-1:],
    "stepped": lambda x: x[:, ::2],
    "middle": lambda x: x[:, 1:3],
    "transposed": lambda x: x.swapaxes(1, 2),
}


def round_trip(tensor: Any) -> Any:
    return library.functional.dequantize_4bit(*library.functional.quantize_4bit(tensor)).flatten()


def as_stored(view: Any) -> Any:
    """As many slots as the view has values, from its first on."""
    return view.as_strided((view.numel(),), (1,))


def views() -> Iterator[dict[str, Any]]:
    parent = np.random.default_rng(0).uniform(-1, 1, (3, 4, 6)).astype(np.float32)
    for name, take in VIEWS.items():
        view = take(torch.from_numpy(parent).cuda())
        got = round_trip(view)
        yield {
            "view": name,
            "values": view.numel(),
            "differ": int((got != round_trip(view.contiguous())).sum()),
            "is_as_stored": torch.equal(got, round_trip(as_stored(view))),
        }


def report() -> Iterator[dict[str, Any]]:
    """The report's slice of normally distributed numbers, for which it gives no seed."""
    counts: Counter[tuple[int, bool, bool]] = Counter()
    for seed in range(SEEDS):
        parent = torch.randn(3, 4, 6, generator=torch.Generator().manual_seed(seed)).cuda()
        view = parent[:, ::2]
        got = round_trip(view)
        differ = int((got != round_trip(view.contiguous())).sum())
        same_scale = bool(view.abs().max() == as_stored(view).abs().max())
        counts[differ, same_scale, torch.equal(got, round_trip(as_stored(view)))] += 1
    for key, runs in sorted(counts.items()):
        yield dict(zip(("differ", "same_scale", "is_as_stored", "runs"), (*key, runs), strict=True))


if __name__ == "__main__":
    versions = {"release": library.__version__, "torch": torch.__version__}
    print("RESULT", json.dumps({**versions, "views": list(views()), "report": list(report())}))
