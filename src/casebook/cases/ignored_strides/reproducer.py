"""Round a tensor to four bits and back, after bitsandbytes' quantize_4bit.

python ignored_strides.py --view stepped --batch 3 --rows 4
"""

import argparse
import math
from typing import Any, NamedTuple

import numpy as np
from numba import cuda, float32

Array = Any
BLOCK = 64  # values that share a scale, and threads in a block
COLUMNS = 6
VIEWS = {
    "whole": lambda x: x,
    "last": lambda x: x[-1:],
    "stepped": lambda x: x[:, ::2],
    "middle": lambda x: x[:, 1:3],
    "transposed": lambda x: x.swapaxes(1, 2),
    "repeated": lambda x: np.broadcast_to(x[-1:], x.shape),
}


class Tensor(NamedTuple):
    data: Array  # flat memory from the first value on, which stands for a C pointer
    shape: tuple[int, ...]
    strides: tuple[int, ...]  # for each axis, how many slots apart its neighbours are


@cuda.jit
def quantise_blocks(values: Array, count: int, codes: Array, scales: Array) -> None:
    sizes = cuda.shared.array(BLOCK, float32)
    i = cuda.grid(1)
    value = values[i] if i < count else float32(0)
    sizes[cuda.threadIdx.x] = abs(value)
    cuda.syncthreads()
    largest = float32(0)
    for other in range(BLOCK):
        largest = max(largest, sizes[other])
    if i < count:
        codes[i] = round(7 * value / largest) if largest > 0 else 0
    if cuda.threadIdx.x == 0:
        scales[cuda.blockIdx.x] = largest


def quantise(tensor: Tensor) -> tuple[Array, Array]:
    count = math.prod(tensor.shape)
    blocks = -(-count // BLOCK)
    codes, scales = cuda.device_array(count, np.int8), cuda.device_array(blocks, np.float32)
    quantise_blocks[blocks, BLOCK](tensor.data, count, codes, scales)  # FAULT: no strides
    return codes.copy_to_host(), scales.copy_to_host()


@cuda.jit
def gather(data: Array, shape: Any, strides: Any, packed: Array) -> None:
    i = cuda.grid(1)
    if i < len(packed):
        plane, row, column = i // (shape[1] * shape[2]), i // shape[2] % shape[1], i % shape[2]
        packed[i] = data[plane * strides[0] + row * strides[1] + column * strides[2]]


def contiguous(tensor: Tensor) -> Tensor:
    """The same values, side by side and in order. They are copied only if they must be."""
    planes, rows, columns = tensor.shape
    in_order = (rows * columns, columns, 1)
    axes = zip(tensor.shape, tensor.strides, in_order, strict=True)
    if all(size == 1 or stride == wanted for size, stride, wanted in axes):
        return tensor
    packed = cuda.device_array(planes * rows * columns, np.float32)
    gather[-(-len(packed) // BLOCK), BLOCK](tensor.data, tensor.shape, tensor.strides, packed)
    return Tensor(packed, tensor.shape, in_order)


def round_trip(tensor: Tensor) -> Array:
    codes, scales = quantise(tensor)
    return codes * np.repeat(scales.astype(np.float64), BLOCK)[: len(codes)] / 7


def round_trip_in_numpy(values: Array) -> Array:
    blocks = np.split(values.astype(np.float64).ravel(), range(BLOCK, values.size, BLOCK))
    return np.concatenate([np.rint(7 * b / abs(b).max()) * abs(b).max() / 7 for b in blocks])


def main(view: str = "stepped", batch: int = 3, rows: int = 4) -> dict[str, Any]:
    if view not in VIEWS or not 1 <= batch <= 64 or not 2 <= rows <= 64:
        raise ValueError(f"batch is 1 to 64, rows is 2 to 64, and view is one of {list(VIEWS)}")
    parent = np.random.default_rng(0).uniform(-1, 1, (batch, rows, COLUMNS)).astype(np.float32)
    part = VIEWS[view](parent)
    first = (part.ctypes.data - parent.ctypes.data) // parent.itemsize
    strides = tuple(stride // parent.itemsize for stride in part.strides)
    tensor = Tensor(cuda.to_device(parent.ravel())[first:], part.shape, strides)
    got, copy = round_trip(tensor), round_trip(contiguous(tensor))
    return {"got": got, "copy": copy, "expected": round_trip_in_numpy(part)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--view", choices=list(VIEWS), default="stepped")
    parser.add_argument("--batch", type=int, default=3, help="the parent's first axis")
    parser.add_argument("--rows", type=int, default=4, help="its second; the third has 6")
    result = main(**vars(parser.parse_args()))
    for label, name in (("the view", "got"), ("its contiguous copy", "copy")):
        wrong = np.count_nonzero(result[name] != result["expected"])
        print(f"{label}: {wrong} of {len(result[name])} values come back wrong")
