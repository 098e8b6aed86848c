"""Hand-offs made only of atomics need fences too, and atomics that hand nothing off need none."""

from itertools import product

import pytest

FENCE = "cuda.threadfence()"
ORDERS = [{}, {"interleave": "none"}, {"order": 1}, {"order": 2}]
every_order = pytest.mark.parametrize("options", ORDERS, ids=str)
FLAG, DATA = "cuda.atomic.add(b, 0, 0)", "cuda.atomic.add(a, 0, 0)"

# Each has a place for the writer's fence, for the reader's, and for a mark.
MESSAGES = {
    "a flag": f"""
        if i == 0:
            cuda.atomic.exch(a, 0, 9)  MARK
            GIVE
            cuda.atomic.exch(b, 0, 1)
        if i == 63:
            while not {FLAG}: pass
            TAKE
            b[1] = {DATA}  MARK
    """,
    "the last to count reads the total": f"""
        cuda.atomic.add(a, 0, i)  MARK
        GIVE
        if cuda.atomic.add(b, 0, 1) == 63:
            TAKE
            b[1] = {DATA}  MARK
    """,
    "the last block takes the totals, by a ticket in shared memory": """
        s = cuda.shared.array(1, int32)
        cuda.atomic.add(a, t, i)  MARK
        GIVE
        cuda.syncthreads()
        if t == 0: s[0] = cuda.atomic.add(b, 0, 1)
        cuda.syncthreads()
        if s[0] == 3:
            TAKE
            b[1 + t] = cuda.atomic.exch(a, t, 0)  MARK
    """,
    "a total is cleared before the others add to it": f"""
        if i == 0:
            cuda.atomic.exch(a, 0, 0)  MARK
            GIVE
            cuda.atomic.max(b, 0, 1)
        while not {FLAG}: pass
        TAKE
        x = cuda.atomic.add(a, 0, 1)  MARK
        print(x)
    """,
    "a lock round a read and a write": f"""
        if t == 0:
            while cuda.atomic.cas(b, 0, 0, 1): pass
            TAKE
            x = {DATA}  MARK
            cuda.atomic.exch(a, 0, 2 * x)  MARK
            GIVE
            cuda.atomic.exch(b, 0, 0)
    """,
}


@every_order
@pytest.mark.parametrize("name", MESSAGES)
def test_a_message_of_atomics_needs_both_fences(check, name, options):
    for give, take in product((FENCE, "pass"), repeat=2):
        mark = "" if give == take == FENCE else "# ?race"
        body = MESSAGES[name].replace("GIVE", give).replace("TAKE", take).replace("MARK", mark)
        for found in check(body, "[4, 16]", options=options).findings:
            assert "out of order" in found.cause and "threadfence" in found.cause


NO_MESSAGE = {
    "independent counters": f"""
        cuda.atomic.add(a, 0, 1)
        cuda.atomic.add(b, 0, 1)
        print({FLAG} + {DATA})
    """,
    "a histogram that is told to stop": f"""
        for n in range(4):
            if {FLAG} > 100: break
            print(cuda.atomic.add(a, (i + n) % 8, 1))
            cuda.atomic.add(b, 0, 1)
    """,
    "a queue of work, with a best value so far": f"""
        while (job := cuda.atomic.add(b, 0, 1)) < 200:
            if a[1 + job % 60] * job > {DATA}: cuda.atomic.max(a, 0, job)
        print({DATA})
    """,
    "a bound that prunes": f"""
        cuda.atomic.add(a, 0, 1)
        cuda.atomic.max(b, 0, i)
        if {FLAG} > 5: print({DATA})
    """,
    "a test that every value passes": f"""
        cuda.atomic.add(a, 0, 1)
        if cuda.atomic.add(b, 0, 1) < 1000: print({DATA})
    """,
    "a hash table with a size": f"""
        for key in range(1 + i % 5, 20, 5):
            slot = key % 7
            while (found := cuda.atomic.cas(b, slot, 0, key)) != 0 and found != key: slot += 1
            if found == 0: cuda.atomic.add(a, 0, 1)
            cuda.atomic.exch(a, 1 + slot, i)
            print({DATA}, cuda.atomic.add(a, 1 + slot, 0))
    """,
    "a forest of links": """
        cuda.atomic.exch(b, i, i // 2)
        up = cuda.atomic.add(b, 63 - i, 0)
        if up: print(cuda.atomic.add(b, up, 0))
    """,
    "a lock round atomics that only add": """
        while cuda.atomic.cas(b, 0, 0, 1): pass
        print(cuda.atomic.add(a, 0, 1))
        cuda.atomic.exch(b, 0, 0)
    """,
    "a flag that is read again": f"""
        cuda.atomic.add(b, 0, 1)
        while {FLAG} < 64: pass
        print({FLAG})
    """,
    "a look-back, with status and value in one word": """
        if t == 0:
            for column in range(2):
                cuda.atomic.exch(b, i + column, 1)
            for column in range(2):
                for back in range(i - 16, -1, -16):
                    word = cuda.atomic.add(b, back + column, 0)
                    while not word: word = cuda.atomic.add(b, back + column, 0)
                    a[i] += word
    """,
    "a barrier does the ordering": """
        if t == 0:
            cuda.atomic.exch(a, i, 9)
        cuda.syncthreads()
        if t == 0: cuda.atomic.exch(b, i, 1)
        while not cuda.atomic.add(b, i - t, 0): pass
        print(cuda.atomic.add(a, i - t, 0))
    """,
}


@every_order
@pytest.mark.parametrize("name", NO_MESSAGE)
def test_atomics_that_mean_no_order(check, name, options):
    check(NO_MESSAGE[name], "[4, 16]", options=options)
