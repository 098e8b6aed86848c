"""Keep the best of some overlapping boxes, after torchvision's non-maximum suppression.

python half_precision_area.py --width 908 --height 666 --dtype float16
"""

import argparse
from typing import Any

import numpy as np
from numba import cuda

Array = Any
THREADS = 64
THRESHOLD = np.float32(0.2)


@cuda.jit(device=True)
def common_length(p: Array, q: Array, axis: int) -> Any:
    """A box is four numbers: the x and y where it starts, and the x and y where it ends."""
    start, end = max(p[axis], q[axis]), min(p[axis + 2], q[axis + 2])
    return max(start, end) - start


@cuda.jit(device=True)
def common_area(p: Array, q: Array) -> Any:
    across, down = common_length(p, q, 0), common_length(p, q, 1)
    return across * down  # FAULT: an area, in the type of a side


@cuda.jit(device=True)
def overlap(p: Array, q: Array) -> Any:
    """Intersection over union. What a box has in common with itself is its own area."""
    shared = common_area(p, q)
    covered = common_area(p, p) + common_area(q, q) - shared
    return shared / covered


@cuda.jit
def compare_boxes(boxes: Array, ratios: Array) -> None:
    box = cuda.grid(1)
    for later in range(box + 1, len(boxes)):
        ratios[box, later] = overlap(boxes[box], boxes[later])


def survivors(ratios: Array) -> Array:
    kept = np.ones(len(ratios), bool)
    for box in range(len(ratios)):
        if kept[box]:
            kept &= ~(ratios[box] > THRESHOLD)
    return kept


def exact_ratios(boxes: Array) -> Array:
    a, b = boxes.astype(np.float64)[:, None], boxes.astype(np.float64)[None]
    sides = np.minimum(a, b)[..., 2:] - np.maximum(a, b)[..., :2]
    both = sides.clip(0).prod(axis=2)
    areas = both.diagonal()
    return np.triu(both / (areas[:, None] + areas - both), 1).astype(np.float32)


def main(
    width: int = 908, height: int = 666, count: int = 37, shift: int = 1, dtype: str = "float16"
) -> dict[str, Any]:
    """The boxes come best first, each `shift` pixels to the right of the one before."""
    if min(width, height) < 1 or not 2 <= count <= 4096 or shift < 0:
        raise ValueError(
            "width and height are at least 1, count is 2 to 4,096, and shift at least 0"
        )
    if max(width + shift * (count - 1), height) > 2048:
        raise ValueError("the boxes must end by 2,048, up to which float16 holds every integer")
    if dtype not in ("float16", "float32"):
        raise ValueError("dtype is float16 or float32")
    boxes = np.array([[i * shift, 0, i * shift + width, height] for i in range(count)], dtype)
    on_device = cuda.to_device(np.zeros((count, count), np.float32))
    compare_boxes[-(-count // THREADS), THREADS](cuda.to_device(boxes), on_device)
    ratios = on_device.copy_to_host()
    expected = survivors(exact_ratios(boxes))
    return {"got": survivors(ratios), "expected": expected, "ratio": ratios[0, 1]}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--width", type=int, default=908)
    parser.add_argument("--height", type=int, default=666)
    parser.add_argument("--count", type=int, default=37)
    parser.add_argument("--shift", type=int, default=1)
    parser.add_argument("--dtype", choices=("float16", "float32"), default="float16")
    result = main(**vars(parser.parse_args()))
    print(f"overlap of the first two boxes: {result['ratio']:.3f}")
    print(f"boxes kept: {result['got'].sum()}, expected {result['expected'].sum()}")
