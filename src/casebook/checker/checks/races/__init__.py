"""race: two threads touch one item, at least one changes it, and nothing orders them.

    shadow, log     who has touched each cell
    conflicts       which pairs of those accesses are unordered
    ordering        the order that barriers and warp calls give
    handoffs        the order that releases and acquires give, kept in vector `clocks`
    decisions       what a strong read's result decides, and `waits`, what its test waits for
    agreement       races between stores of one value
    check           listens to the machine, and `wording` reports

tests/checker/ir/races/oracle.py has the same rules in their slowest and plainest form.
"""

from casebook.checker.checks.races.check import Races

__all__ = ["Races"]
