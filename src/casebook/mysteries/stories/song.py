from collections.abc import Iterator

import numpy as np

from casebook.lab.description import Trial
from casebook.mysteries.description import Mystery

_NEAR_MISS = """\
@@
-    energies = cuda.device_array(parts, samples.dtype)
+    energies = cuda.device_array(parts, np.uint32)
"""


def _trials(random: np.random.Generator) -> Iterator[Trial]:
    for volumes, length in (
        ([200, 900], 100),
        ([0, 2, 5000, 9000], 512),
        ([*range(0, 33_000, 1000)], 40),
        ([32_767, 20_000, 3], 2000),
    ):
        waves = np.sin(random.uniform(0, 7, (len(volumes), length)))
        samples = (np.array(volumes)[:, None] * waves).astype(np.int32)
        expected = 10 * np.log10(((samples / 32768) ** 2).mean(axis=1) + 1e-12)
        yield Trial(f"{len(volumes)} parts of {length:,} samples", {"samples": samples}, expected)


MYSTERY = Mystery(
    "song",
    "The chorus",
    story=(
        "A radio station measures how loud each part of a song is, so that it can even out the "
        "volume. It squares the samples of the sound, takes their mean, and turns that into "
        "decibels with a logarithm. The meter has worked on weeks of talk shows. On its first "
        "song, the level of the chorus is `nan`, which stands for “not a number”."
    ),
    hints=(
        "A NaN is [made in one place and noticed in another](../chapters/hunt_nan.ipynb). "
        "Ask the checker which "
        "operation made it, and from what value. Could a right program ever have that value?",
        "Follow the value back. Print `energy` in lane 0 at the end of `measure`, and print "
        "`energies.copy_to_host()` between the two launches.",
        "The kernel takes care to add up in 64 bits. How many bits has the place where it puts "
        "the sum, and which line chose that?",
    ),
    faults=[["energies = cuda.device_array(parts, samples.dtype)", "energies[part] = energy"]],
    bystanders={
        "levels[part] = 10 * math.log10(power + 1e-12)  # silence is -120": (
            "The NaN is made there, but from a value that was wrong already."
        ),
        "power = energies[part] / length / FULL_SCALE**2": "What it reads is wrong already.",
        "energy += sample * sample": "Print the sum that it comes to.",
    },
    ending=(
        "The samples are 32-bit integers, and `energies` was given the same type. Each sample "
        "fits with room to spare, but the squares of the chorus add up to more than 2³¹. The "
        "kernel gets that sum right, in 64 bits, and then the store keeps only the low 32. They "
        "read as a negative number, whose logarithm is NaN. The NaN was good luck. A still "
        "louder part can wrap round to a positive number, and get a level that is merely wrong."
    ),
    resembles={
        "half_precision_area": (
            "a result is kept in the type of its inputs, which holds each of them and not their "
            "product"
        )
    },
    near_miss=_NEAR_MISS,
    why_it_misses=(
        "An unsigned sum is never negative, so the NaN goes. But that buys only one more bit, "
        "and a louder part wraps round with no NaN to give it away:"
    ),
    data="samples",
    trials=_trials,
)
