import math
from collections.abc import Iterator, Sequence

import numpy as np

from casebook.cases.narrow_product.lab_cpp import CPP
from casebook.cases.narrow_product.reach import Reach
from casebook.checker.listener import Listener
from casebook.checker.machine import events
from casebook.lab import demands
from casebook.lab.description import (
    Description,
    Expose,
    Fix,
    Predict,
    Reproduce,
    Trial,
    random_values,
)
from casebook.lab.outgrowing import past_the_launch
from casebook.report.markup import plural

_STARTER = """\
import numpy as np
from numba import cuda


@cuda.jit
def last_pixels(video, pixels, out):
    frame = cuda.grid(1)
    if frame < len(out):
        start = np.int64(np.int16(frame * pixels))
        out[frame] = video[start + pixels - 1]


def main(video):
    frames, pixels = video.shape
    out = np.zeros(frames)
    last_pixels[-(-frames // 32), 32](video.ravel(), pixels, out)
    return {"out": out}


if __name__ == "__main__":
    print(main(np.arange(50_000.0).reshape(5, 10_000))["out"])
"""

_SOLUTION = """\
@@
-        start = np.int64(np.int16(frame * pixels))
+        start = np.int64(frame) * pixels
"""

_NEAR_MISS = """\
@@
-        start = np.int64(np.int16(frame * pixels))
+        start = np.int64(np.uint16(frame * pixels))
"""


def _trial(random: np.random.Generator, frames: int, pixels: int) -> Trial:
    video = random_values(random, frames, pixels)
    return Trial(f"{frames:,} frames of {plural(pixels, 'pixel')}", {"video": video}, video[:, -1])


def _trials(random: np.random.Generator) -> Iterator[Trial]:
    # Each frame has a prime number of pixels, so that an offset can be told from other numbers.
    for frames, pixels in ((4, 101), (50, 1009), (70, 1009), (3, 65_537)):
        yield _trial(random, frames, pixels)


def _sized_trials(random: np.random.Generator, frames: int) -> Iterator[Trial]:
    yield _trial(random, frames, 1)


def _further(random: np.random.Generator, seen: Sequence[demands.Launches]) -> Iterator[Trial]:
    """A frame's number may be cut down too, before it is multiplied."""
    every = [launch for launches in seen for launch in launches]
    types = [dtype for launch in every for _, dtype in launch.narrowed]
    if any(launch.is_optimised for launch in every) or any(one.itemsize < 4 for one in types):
        yield _trial(random, 65_537, 1)
    yield from past_the_launch(_sized_trials)(random, seen)


def _not_from_the_video(seen: demands.Launches, arguments: demands.Arguments) -> str | None:
    reads = [each for launch in seen for each in launch.touches.values() if not each.writes]
    if any(each.pairs()[1].max() >= arguments["video"].size - 1 for each in reads):
        return None
    return "no kernel read as far as the end of the video"


def _narrow_offset(seen: demands.Launches, arguments: demands.Arguments) -> str | None:
    """No trial can hold 2**31 pixels, so this looks at the types that the offsets went through."""
    pixels = arguments["video"].shape[1]

    def is_offset(number: int) -> bool:
        """Of a frame's first pixel or its last. Below 2**16, a trial's own answer tells."""
        return 1 < pixels < number and number >= 2**16 and number % pixels in (0, pixels - 1)

    for launch in seen:
        for (line, dtype), largest in launch.narrowed.items():
            # nvcc makes casts of its own, as for a quick division of numbers that fit.
            if is_offset(largest) and not launch.is_optimised:
                return f"line {line} put the offset {largest:,} into {dtype}"
        for name, items in launch.arrays:
            if items.dtype.kind in "iu" and items.itemsize < 8 and is_offset(int(items.max())):
                kind = f"a {8 * items.itemsize}-bit integer" if launch.is_optimised else items.dtype
                return f"“{name}” holds the offset {items.max():,} as {kind}"
    return None


class _LargerFrames(Listener):
    """Tells each kernel that a frame has more pixels, and notes the furthest item that it seeks."""

    def __init__(self, pixels: int, told: int) -> None:
        self._pixels, self._told, self.furthest = pixels, told, -1
        self.is_lost = False

    def on_launch_began(self, event: events.LaunchBegan) -> None:
        for values in (event.values, event.program.registers):
            for at, value in enumerate(values):
                if isinstance(value, np.integer) and value == self._pixels:
                    values[at] = np.int64(self._told).astype(value.dtype)

    def on_out_of_bounds(self, event: events.OutOfBounds) -> None:
        access = event.indexed  # by subscript, or in C++ by pointer
        items = access.axes[0] if access.axes else access.cells * access.unit // access.itemsize
        self.furthest = max(self.furthest, int(np.max(items)))

    def on_invalid_pointer(self, _: events.InvalidPointer) -> None:
        """Pinned and managed arrays have the host's addresses, so a far one names no array."""
        self.is_lost = True


def _index_too_narrow(rerun: demands.Rerun, frames: int, pixels: int) -> str | None:
    """For a kernel that seeks no pixel past the video's end, as with a guard on its offset."""
    rerun(reach := Reach(frames * pixels - 1, pixels))
    if reach.lines and (items := max(reach.lines.values())) < 10**10:
        bits = round(math.log2(max(items, 1)))
        return f"line {min(reach.lines)} reads the video at an offset that has only {bits} bits"
    return None


def _falls_short(rerun: demands.Rerun, arguments: demands.Arguments) -> str | None:
    """A mask or a remainder cuts an offset short with no cast, so this asks for a large offset."""
    frames, pixels = arguments["video"].shape

    def furthest(told: int) -> int | None:
        rerun(listener := _LargerFrames(pixels, told))
        return None if listener.is_lost else listener.furthest

    # A frame's size must still fit in 32 bits, and be unlike the program's other numbers. And if
    # a modest change does not move the last offset as it should, the kernel finds it another way.
    if frames < 50 or pixels < 1000:
        return None
    if furthest(2 * pixels) != frames * 2 * pixels - 1:
        return _index_too_narrow(rerun, frames, pixels)
    told = 10**10 // frames
    if (reached := furthest(told)) is None:
        return _index_too_narrow(rerun, frames, pixels)
    if reached == frames * told - 1:
        return None
    return (
        f"when told that a frame has {told:,} pixels, the kernel did not ask for the last pixel, "
        f"item {frames * told - 1:,}" + f", and got no further than {reached:,}" * (reached >= 0)
    )


_WHOLE_VIDEO = demands.Demand(
    "The kernel must be given the whole video, and find the pixels in it.", _not_from_the_video
)
_ANY_LENGTH = demands.Demand(
    "The offsets must be right for a video of any length, even one of ten billion pixels.",
    _narrow_offset,
    probe=_falls_short,
)

LAB = Description(
    Reproduce(
        text=(
            "Each block counts the matches in one row, which starts at the row's number times "
            "`size`. The real code keeps that product in 32 bits, and this model keeps it in 16, "
            "so that it *wraps* round to 0 at 65,536. Shorten the rows until every count is right. "
            "Then try `ones`, which makes all the rows alike."
        ),
        parameters={"rows": 6, "size": 16384, "ones": False},
    ),
    Predict(
        question=(
            "Ten rows have 8,192 items each, and row `r` has `r + 1` matches, counting rows from "
            "0. How many matches does the 16-bit model count for the last of them, row 9?"
        ),
        hint="Take 9 times 8,192, modulo 65,536. Which row starts there?",
        answer=2,
        explanation=(
            "73,728 wraps round to 8,192, which is the start of row 1. That row has 2 matches."
        ),
        measure=lambda bench: bench.check(trace=False, rows=10, size=8192).outputs["got"][9].item(),
    ),
    Fix(
        task=(
            "This program takes the last pixel of each frame of a video. Its `int16` stands for "
            "the 32-bit `int` of C++, so that the fault shows in a small video. A frame's "
            "*offset*, the place where it starts, is stored in 64 bits, and yet long videos come "
            "out wrong. Make it right for a video of any length."
        ),
        starter=_STARTER,
        hint=(
            "Bits that the product has lost do not come back when it is widened. Widen before you "
            "multiply."
        ),
        solution=_SOLUTION,
        near_miss=_NEAR_MISS,
        why_it_misses="An unsigned type only doubles the length at which the offset wraps:",
        data="video",
        trials=_trials,
        demands=(demands.launches(1), demands.share(32), _WHOLE_VIDEO, _ANY_LENGTH),
        further=_further,
        cpp=CPP,
    ),
    Expose(
        task=(
            "Go back to the reproducer, whose rows now have 1,000 items each. Find the fewest rows "
            "with which the 16-bit product wraps."
        ),
        hint=(
            "The product is the place where a row starts. It does not matter where the last row "
            "ends."
        ),
        explanation=(
            "The last of 67 rows starts at 66,000, which is past 65,535. With 66 rows, the last "
            "starts at 65,000."
        ),
        answer={"rows": 67},
        allowed={"rows": range(1, 201)},
        sought="a row whose start does not fit in 16 bits",
        given={"size": 1000},
        extreme="smallest",
    ),
)
