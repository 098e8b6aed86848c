"""`numba.cuda.testing`. The checker counts as a GPU, and not as numba's simulator."""

import functools
import unittest
from typing import Any

import numpy as np

from casebook.checker.frontends.numba.api import host
from casebook.checker.frontends.python.unmodelled import Unmodelled


class CUDATestCase(unittest.TestCase):
    FLOAT16_RTOL = np.finfo(np.float16).eps

    @functools.cached_property
    def random(self) -> np.random.RandomState:
        return np.random.RandomState(42)

    def __getattr__(self, name: str) -> Any:
        if name.startswith(("assertPrecise", "assertFileCheck")):
            return Unmodelled(f"CUDATestCase.{name}")
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")


class ForeignArray:
    def __init__(self, arr: Any) -> None:
        self._arr = arr
        self.__cuda_array_interface__ = arr.__cuda_array_interface__


def _keep(test: Any) -> Any:
    return test


_NEVER_SKIP = (
    "skip_on_cudasim skip_if_external_memmgr skip_under_cuda_memcheck skip_with_nvdisasm "
    "skip_on_arm skip_on_wsl2 skip_on_nvjitlink_13_1_sm_120"
)
_ALWAYS_SKIP = (
    "skip_unless_cudasim skip_unless_conda_cudatoolkit skip_without_nvdisasm "
    "skip_if_nvjitlink_missing"
)

CALLS: dict[str, Any] = {
    "CUDATestCase": CUDATestCase,
    "ForeignArray": ForeignArray,
    "unittest": unittest,
    "cc_X_or_above": lambda major, minor: host.Device.compute_capability >= (major, minor),
    "cudadevrt_missing": lambda: False,
    "xfail_unless_cudasim": unittest.expectedFailure,
    **dict.fromkeys(_NEVER_SKIP.split(), lambda reason: _keep),
    **dict.fromkeys(_ALWAYS_SKIP.split(), unittest.skip),
    **dict.fromkeys(("skip_if_cudadevrt_missing", "skip_on_standalone_numba_cuda"), _keep),
    **dict.fromkeys((f"skip_unless_cc_{cc}" for cc in (50, 53, 60, 75, 90)), _keep),
    **dict.fromkeys(
        ("skip_if_cuda_includes_missing", "skip_if_curand_kernel_missing"),
        unittest.skip("the checker has no CUDA headers"),
    ),
}
