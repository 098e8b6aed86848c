"""race: two threads touch one item, at least one changes it, and nothing orders them.

`shadow` remembers who touched each cell, `conflicts` finds the pairs, `ordering` and `handoffs` say
which of them are ordered after all, and `check` listens and reports.
"""

from casebook.checker.checks.races.check import Races

__all__ = ["Races"]
