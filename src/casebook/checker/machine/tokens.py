"""The numbers that stand for why a value is tainted. `taint.py` says how they spread."""

from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np

from casebook.checker.stops import Site

UNSET, UNKNOWN, ABSENT = 2**20, 2**21, 2**22


class Wrap(NamedTuple):
    site: Site
    dtype: np.dtype
    before: int  # the first that did not fit
    after: int


class Tokens:
    """The wraps and the unset variables that tokens stand for. They outlast a launch."""

    def __init__(self) -> None:
        self._tokens: dict[Hashable, np.int64] = {}
        self.by_token: dict[int, Any] = {}

    def token(self, cause: Wrap | str) -> np.int64:
        key = cause[:2] if isinstance(cause, Wrap) else cause
        if key not in self._tokens:
            self._tokens[key] = token = np.int64(
                len(self._tokens) + (1 if isinstance(cause, Wrap) else UNSET)
            )
            self.by_token[int(token)] = cause
        return self._tokens[key]
