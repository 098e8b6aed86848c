"""The CUDA runtime and Thrust of the installed toolkit: which calls tell of a refused launch."""

from pathlib import Path
from typing import Any

from casebook.hardware.upstream import UpstreamError
from casebook.hardware.upstream.study import Study
from casebook.hardware.upstream.workshop import Workshop

_FOLDER = Path(__file__).parent


def _measure(shop: Workshop) -> dict[str, list[dict[str, Any]]]:
    driver = shop.compile(_FOLDER / "upstream_next_calls.cu", "the toolkit")
    calls = []
    for blocking in (False, True):
        result = shop.run([driver], env={"CUDA_LAUNCH_BLOCKING": str(int(blocking))})
        if result.pop("ending") != "finished":
            raise UpstreamError(f"the driver stopped: {result.get('error', 'it timed out')}")
        calls += [{"call": call, "blocking": blocking, **said} for call, said in result.items()]
    return {"calls": calls}


STUDY = Study(_FOLDER, (), ("a GPU", "nvcc"), _measure)
