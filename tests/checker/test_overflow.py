"""Integers that wrap on the way to an index, and the many that wrap by design."""

import pytest

TABLES = (
    "table = np.ones(256, np.int32)\nlong = np.ones(1024, np.int32)\nsome = np.ones(300, np.int32)"
)
HUGE = "n = np.int64(a[i]) * 2**40 + i\n"
BIG = "n = (i + 1) * 2**31\n"
KEY_SCHEDULE = """
    j = 0
    for n in range(256):
        S[{n}] = n
    for n in range(256):
        j = np.uint8(j + S[{n}] + a[n % 64])
        S[{n}], S[{j}] = S[{j}], S[{n}]
    n = 0
    for _ in range(260):
        n = np.uint8(n + 1)
        j = np.uint8(j + S[{n}])
        b[i] ^= S[{k}]
"""


def rc4(declaration, place):
    key = f"np.uint8(S[{place.format('n')}] + S[{place.format('j')}])"
    indices = {"n": place.format("n"), "j": place.format("j"), "k": place.format(key)}
    return f"    S = cuda.{declaration}" + KEY_SCHEDULE.format(**indices)


BY_DESIGN = {
    "splitmix64": """
        z = uint64(i + 1) * uint64(0x9E3779B97F4A7C15)
        z = (z ^ z >> uint64(30)) * uint64(0xBF58476D1CE4E5B9)
        b[i] = a[(z ^ z >> uint64(31)) % uint64(63)]
    """,
    "FNV-1a": """
        h = uint64(0xCBF29CE484222325)
        for c in a[:9]:
            h = (h ^ uint64(c + i)) * uint64(0x100000001B3)
        b[i] = a[h % uint64(63)]
    """,
    "Fibonacci hashing": "b[i] = a[uint64(i) * uint64(11400714819323198485) >> uint64(58)]",
    "a string's hash": "h = i\nfor c in a:\n    h = h * 31 + c\nb[i] = a[abs(h) % 63]",
    "djb2": "h = 5381\nfor c in a:\n    h = (h << 5) + h + c\nb[i] = a[h % 63]",
    "a generator, as a fraction": """
        s = uint64(i)
        for _ in range(3):
            s = s * uint64(6364136223846793005) + uint64(1442695040888963407)
            b[i] += a[int(s / 2.0**64 * 64)]
    """,
    "a generator whose factor is data": HUGE + "b[i] = a[int(uint64(n * (n + 1)) * 2.0**-64 * 63)]",
    "its top bits by division": HUGE + "b[i] = a[uint64(n * n) // uint64(2**58)]",
    "universal hashing": HUGE + "b[i] = a[(n * (n + 7) + 3) % (2**61 - 1) % 63]",
    "a hash that waits in memory": HUGE
    + "c = cuda.local.array(1, np.int64)\nc[0] = n * n\nb[i] = a[c[0] % 63] + a[c[0] & 63]",
    "a remainder by hand": "h = i * 6364136223846793005\nb[i] = a[h - h // 63 * 63]",
    "a range by a high product": "b[i] = a[uint64(uint32(i * 2654435761)) * 64 >> 32]",
    "a spatial hash": "b[i] = a[(int32(i * 73856093) ^ int32(t * 19349663)) % 63]",
    "a division by an inverse": "b[i] = a[uint32(3 * i * 0xAAAAAAAB)]",
    "a checksum": HUGE + "b[i] = n * n * n",
    "a bitboard": "m = (np.int64(a[i]) << 62 | 1) << i % 8\nb[i] = a[cuda.ffs(m) - 1]",
    "adding an unsigned minus one": "b[i] = a[(uint64(a[i]) + uint64(a[i] - 2)) // uint64(2)]",
    "a sum that wraps back": "n = np.int64(a[i]) * (2**63 - 2)\nb[i] = a[n + i - n]",
    "a uint32 below 0 and back": "left = uint32(i - 1)\nb[i] = a[uint32(left + 1)]",
    "a uint32 that stays below 0 for a while": "j = uint32(i - 9)\nfor _ in range(9):\n"
    "    j = uint32(j + 1)\nb[i] = a[j]",
    "an unsigned difference that is added back": "d = uint32(uint32(a[i]) - uint32(9))\n"
    "b[i] = a[uint32(d + uint32(i + 8))]",
    "a negative step in a uint32": "step = uint32(int32(-a[i]))\nb[i] = a[uint32(i + 1 + step)]",
    "adding a uint32's minus one": "b[i] = a[uint32(uint32(i + 1) + uint32(0xFFFFFFFF))]",
    "a uint32 over the top and back": "base = uint32(2**32 - 9 * a[i])\nj = uint32(base + i)\n"
    "b[i] = a[uint32(j - np.int64(base))]",
    "by constants": "j = uint32(i + 0xFFFFFFF0)\nb[i] = a[uint32(j + 16)]",
    "a uint16 below 0 and back": "j = np.uint16(i - 9)\nb[i] = a[np.uint16(j + 9)]",
    "large, but it fits": HUGE + "b[i] = a[n * 2**22 // (3 * 2**60)]",
    "the largest that fits": "n = (np.int64(a[i]) << 62) - 1\nb[i] = a[(n + n + 1) // n]",
    "RC4": rc4("local.array(256, np.uint8)", "{}"),
    "RC4, with padded rows": rc4("shared.array((64, 260), np.uint8)", "t, {}"),
    "RC4, with its tables end to end": rc4("shared.array(16384, np.uint8)", "t * 256 + {}"),
    "RC4, with its tables interleaved": rc4("shared.array(16384, np.uint8)", "{} * 64 + t"),
    "a ring of 256": "head = np.uint8(250 + a[i])\nfor _ in range(9):\n"
    "    head = np.uint8(head + 1)\n    b[i] += table[head]",
    "a ring with a signed counter": "head = int32(2**31 - 3 * a[i])\nfor _ in range(9):\n"
    "    head = int32(head + 1)\n    b[i] += a[head % len(a)]",
    "the distance between two counters": "tail = uint32(2**32 - 3 * a[i])\n"
    "head = uint32(tail + 9)\nb[i] = a[uint32(head - tail)]",
    "an oscillator's phase": "b[i] = table[np.uint16(i * 5000) >> 8]",
    "a permutation of a thread's index": "b[i] = table[np.uint8(i * 37)]",
    "a CRC": "crc = uint32(-a[i])\ncrc = table[np.uint8(crc ^ i)] ^ crc >> 8\nb[i] = crc",
    "the bytes of a word": "w = a[i] * 259\nfor _ in range(4):\n    b[i] += some[np.uint8(w)]\n"
    "    w >>= 8",
    "the low byte of a long word": "b[i] = 70000\nx = some[np.uint8(b[i])]",
    "tickets for a ring": "if t == 0:\n    a[0] = 2**31 - 9\ncuda.syncthreads()\n"
    "x = b[cuda.atomic.add(a, 0, 1) % 64]",
    "atomic.inc": "x = b[cuda.atomic.inc(a.view(uint32), 0, 9)]",
    "an unsigned counter that goes down": "x = b[cuda.atomic.add(a.view(uint32), i, -1)]\n"
    "x = b[a[i]]",
    "an atomic checksum": "cuda.atomic.add(a, 0, 2**30)",
    "a wrap after the last turn": "if t < 2:\n    x = b[cuda.atomic.add(a, 0, 2**30) // 2**29]",
    "a counter that is set again": "cuda.atomic.add(a, 0, 2**30)\ncuda.syncthreads()\n"
    "cuda.atomic.exch(a, 0, 5)\ncuda.syncthreads()\nb[i] = b[i] + table[a[0]]",
}
FAULTS = {
    "a product, then a quotient": HUGE + "b[i] = a[n * 10**9 // 10**18 * 0]  # ?overflow",
    "a product that wraps to a good index": "b[i] = a[np.int64(a[i]) * 2**32 * 2**32]  # ?overflow",
    "unsigned": HUGE + "b[i] = a[uint64(n) * uint64(10**9) // uint64(10**18)]  # ?overflow",
    "a uint32 that stays wrapped": "base = uint32(2**32 - a[i])\n"
    "b[i] = a[uint32(base + i + 1)]  # ?overflow",
    "one that wraps twice": "base = uint32(a[i] * 2**31)\n"
    "j = uint32(base + base + i)  # ?overflow\n"
    "b[i] = a[uint32(j + base + base)]  # ?overflow",
    "one that came back, and wraps again": "j = uint32(uint32(i - 1) + 1)\n"
    "b[i] = a[uint32(j + a[i] * 2**32)]  # ?overflow",
    "a midpoint": "n = np.int64(a[i]) << 62\nb[i] = a[abs((n + n) // 2) // 10**17]  # ?overflow",
    "a difference": "n = np.int64(a[i]) << 62\nb[i] = a[(-n - n - n) // 10**18]  # ?overflow",
    "a shift": HUGE + "b[i] = a[(n << 24) // 10**9]  # ?overflow",
    "a power": "b[i] = a[abs(10 ** (a[i] + 19)) // 10**18]  # ?overflow",
    "by way of a float": HUGE + "b[i] = a[int(abs(n * n / 1e18))]  # ?overflow",
    "by way of a complex number": HUGE + "b[i] = a[int(abs(n * n / 1e18j))]  # ?overflow",
    "the start of a slice": HUGE + "b[i] = a[abs(n * n) // 10**18 :][0]  # ?overflow",
    "64 bits, by way of memory": HUGE + "c = cuda.local.array(1, np.int64)\n"
    "c[0] = n * n  # ?overflow\nb[i] = a[abs(c[0]) // 10**18]  # ?overflow",
    "by way of a shuffle": HUGE + "x = n * n  # ?overflow\n"
    "b[i] = a[abs(cuda.shfl_xor_sync(-1, x, 1)) // 10**18]  # ?overflow",
    "a remainder that is no mask": BIG + "b[i] = a[int32(n) % 63]  # ?overflow",
    "an odd stride is no hash": "b[i] = a[int32(a[i] * 6700417 * 641)]  # ?overflow",
    "nor is a partner's offset": "b[i] = a[int32((i ^ 1) * 2**32)]  # ?overflow",
    "nor a flat index by Horner's rule": "at = 0\nfor _ in range(3):\n"
    "    at = int32(at * 2**16 + a[i] * (at == 0))  # ?overflow\nb[i] = a[at]  # ?overflow",
    "a label in a byte": "b[i] = 290\nc = cuda.local.array(1, np.uint8)\n"
    "c[0] = b[i]  # ?overflow\nx = some[c[0]]  # ?overflow",
    "a byte that counts past a longer table": "b[i] = long[np.uint8(a[i] + 255)]  # ?overflow",
    "what an atomic returns": "x = b[abs(cuda.atomic.add(a, 0, 2**30)) // 10**8]  # ?overflow",
    "what atomics leave": "cuda.atomic.add(a, 0, 2**26)  # ?overflow\ncuda.syncthreads()\n"
    "b[i] = table[a[0]]  # ?overflow",
    "atomics that go down, in shared memory": "s = cuda.shared.array(64, np.int64)\ns[t] = 0\n"
    "cuda.syncthreads()\ncuda.atomic.sub(s, 0, 2**58)  # ?overflow\ncuda.syncthreads()\n"
    "b[i] = a[s[0]]  # ?overflow",
    "a wrap that an atomic passes on": "cuda.atomic.exch(b, i, int32(i * 2**32))  # ?overflow\n"
    "x = a[b[i]]  # ?overflow",
}


@pytest.mark.parametrize("body", BY_DESIGN.values(), ids=BY_DESIGN)
def test_a_wrap_by_design_is_clean(check, body):
    check(body, before=TABLES)


@pytest.mark.parametrize("options", [{}, {"interleave": "none"}, {"order": 1}], ids=str)
@pytest.mark.parametrize("body", FAULTS.values(), ids=FAULTS)
def test_a_wrap_that_leads_to_an_index(check, body, options):
    check(body, before=TABLES, options=options)


@pytest.mark.parametrize(
    ("access", "mark"),
    [
        ("a[np.uint8(i)]", "?overflow"),
        ("a[np.uint8(t) + 256 * a[0]]", "?overflow"),
        ("a[np.uint8(cuda.blockIdx.x * cuda.blockDim.x + t)]", "?overflow"),
        ("a[:256][np.uint8(i)]", ""),
        ("a[np.uint16(i)]", ""),
        ("a[np.uint8(i & 255)]", ""),
    ],
)
def test_a_narrowed_thread_index(check, access, mark):
    check(f"b[i] = {access}  # {mark}", "[1, 512]", size=512)


def test_the_message_has_the_operands_of_a_thread_that_indexes(check):
    body = "n = (np.int64(a[i]) * 2**40 + i) * 10**9  # ?overflow\nif i == 7:\n"
    (found,) = check(body + "    b[0] = a[abs(n) // 10**18]  # ?overflow").findings
    assert found.message.startswith("1,099,511,627,783 * 1,000,000,000 does not fit in int64")
    assert found.thread == (7, 0, 0) and "divide before you multiply" in found.cause
