"""overflow: an integer that wrapped and leads to an index, or a float16 that became infinite.

`wraps.py` says where an integer wraps and what forgives that, `intent.py` tells a wrap by design
from a slip, `widening.py` does both for an optimised program, and
 `check.py` words the findings.
"""

from casebook.checker.checks.overflow.check import Overflow

__all__ = ["Overflow"]
