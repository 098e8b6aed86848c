from collections.abc import Iterator

import numpy as np

from casebook.lab.demands import launches, share
from casebook.lab.description import Trial
from casebook.mysteries.description import Mystery

_NEAR_MISS = """\
@@
     if cuda.laneid == WARP - 1:
-        subtotals[warp] = running
+        subtotals[warp] = running + (payments[first] if first < stop else 0)
"""


def _trials(random: np.random.Generator) -> Iterator[Trial]:
    for days in (7, 100, 365, 3000):
        payments = random.integers(-500, 2000, days, dtype=np.int64)
        yield Trial(f"{days:,} days", {"payments": payments}, np.cumsum(payments) - payments)


MYSTERY = Mystery(
    "ledger",
    "The books that will not balance",
    story=(
        "A housing trust works out the balance of each of its accounts on each morning, which is "
        "the sum of all the payments before that day. The accounts for rent and wages agree with "
        "the bank. The account for repairs does not, and the treasurer has checked every one of "
        "its payments twice."
    ),
    hints=(
        "Most days have no payment, and zeros can hide a fault. Give every day a payment of 1, "
        "so that the right balances are 0, 1, 2 and so on, and "
        "[find the fewest days](../chapters/hunt_shrink.ipynb) that go wrong.",
        "With 128 days, each thread has one day. Print the days on which the error grows. Whose "
        "payment goes missing each time?",
        "Print `subtotals` after the barrier, with 128 payments of 1. What should a warp's "
        "subtotal be? Then read the docstring of `sum_before` again.",
    ),
    faults=[["subtotals[warp] = running"]],
    bystanders={
        "return total - value": "The function does what its docstring says.",
        "running = sum_before(paid)": "That is just what each thread needs for its own days.",
        "running += subtotals[earlier]": "It adds up the right slots. Print what is in them.",
        "for earlier in range(warp):": "It visits the right slots. Print what is in them.",
        "if cuda.laneid == WARP - 1:": "The last lane is the right one to ask. You are very close.",
    },
    ending=(
        "`sum_before` gives each lane the sum of the lanes *before* it. The last lane passes that "
        "on as the subtotal of its whole warp, which leaves out its own days. So the later warps "
        "never hear of any payment that belongs to thread 31, 63 or 95. No rent or wages happened "
        "to fall on those threads' days. The barrier is in its place and every index is right, so "
        "neither the checker nor compute-sanitizer reported anything. An input of all ones shows "
        "the fault at once, since a "
        "wrong answer then says how many items were lost, and where."
    ),
    resembles={
        "lost_warp_total": (
            "a running total is right within each warp, and goes wrong where one warp hands over "
            "to the next"
        )
    },
    near_miss=_NEAR_MISS,
    why_it_misses=(
        "This is right for up to 128 days, where each thread has a single payment. A fix that was "
        "found on a small input has to be tried on the large one again:"
    ),
    data="payments",
    trials=_trials,
    demands=(launches(3), share(64)),
)
