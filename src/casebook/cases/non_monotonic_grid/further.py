"""What the checker finds in every training of LightGBM, put to a GPU in whole trainings."""

from pathlib import Path
from typing import Any

from casebook.hardware.upstream import lightgbm
from casebook.hardware.upstream.study import Study
from casebook.hardware.upstream.workshop import Workshop

ROWS, REPEATS, DELAY_MS = 120, 10, 20
# Smaller values become 0. The bin that FixHistogramKernel fills in is zero's, and else is empty.
ZEROS_BELOW = (0, 0.2)
SWITCHES: tuple[list[str], ...] = ([], ["DELAY"], ["DELAY", "WAIT"])

_FOLDER = Path(__file__).parent
# Just before and after the launch of FixHistogramKernel. The environment turns each on, so that
# one build serves, and with neither it does what the release does.
_EDITS: lightgbm.Edits = {
    "src/treelearner/cuda/cuda_histogram_constructor.cu": {
        17: "#include <unistd.h>",
        884: 'if (!need_fix_histogram_features_.empty()) { if (getenv("HISTOGRAM_DELAY"))'
        " CUDASUCCESS_OR_FATAL(cudaLaunchHostFunc("
        f"cuda_stream_, [](void*) {{ usleep({DELAY_MS * 1000}); }}, nullptr));",
        892: 'if (getenv("HISTOGRAM_WAIT"))'
        " CUDASUCCESS_OR_FATAL(cudaStreamSynchronize(cuda_stream_)); }",
    }
}


def _measure(shop: Workshop) -> dict[str, list[dict[str, Any]]]:
    built = lightgbm.build(shop, "with a delay", _EDITS)

    def train(zeros_below: float, switches: list[str], repeats: int, *tools: str) -> dict[str, Any]:
        settings: dict[str, Any] = {"rows": ROWS, "zeros_below": zeros_below}
        settings |= {"switches": switches, "repeats": repeats}
        return lightgbm.run(shop, built, _FOLDER / "further_training.py", settings, tools)

    return {
        "timing": [train(zeros, on, REPEATS) for zeros in ZEROS_BELOW for on in SWITCHES],
        "initcheck": [train(0, [], 1, "initcheck")],
    }


STUDY = Study(_FOLDER, (lightgbm.SOURCE,), lightgbm.NEEDS, _measure, "further")
