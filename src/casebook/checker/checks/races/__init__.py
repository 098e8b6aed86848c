"""race: two threads touch one item, at least one changes it, and nothing orders them.

    shadow, log     who has touched each cell
    conflicts       which pairs of those accesses are unordered
    ordering        the order that barriers give, and `exchanges`, that of shuffles and votes
    handoffs        the order that `releases` of threads' `pasts` give, kept in vector `clocks`
    decisions       what a strong read's result decides, from the `dependence` graph and its `loops`
    waits           a strong read's test, and `awaited`, the version of its item that it waits for
    messages        which strong accesses are meant to be in order
    verdicts        all of those rules together, and `lone`, a short way for one thread
    agreement       races between stores of one value
    check           listens to the machine, and `wording` reports

tests/checker/ir/races/oracle.py has the same rules in their slowest and plainest form.
"""

from casebook.checker.checks.races.check import Races

__all__ = ["Races"]
