"""Fill a key/value cache by replaying recorded launches, after llama.cpp's use of CUDA graphs.

This only models the graph, as a list. The CUDA C++ program captures a real one.

python stale_graph_pointers.py --key-bits 8 --value-bits 16
"""

import argparse
from dataclasses import dataclass
from typing import Any

import numpy as np
from numba import cuda

Array = Any
WIDTH = 4  # numbers in one key, or in one value


@cuda.jit
def project(token: Array, layer: int, fresh: Array) -> None:
    """Stands for a layer's arithmetic. It leaves a key in `fresh`, and then a value."""
    i = cuda.threadIdx.x
    fresh[i] = 1 + (11 * token[0] + 2 * WIDTH * layer + i) % 127


@cuda.jit
def copy_8(source: Array, cache: Array, destination: int) -> None:
    i = cuda.threadIdx.x
    cache[destination + i] = source[i]


@cuda.jit
def copy_16(source: Array, cache: Array, destination: int) -> None:
    i = cuda.threadIdx.x
    cache[destination + 2 * i] = source[i] % 256
    cache[destination + 2 * i + 1] = source[i] // 256


@dataclass
class Copy:
    kernel: Any
    destination: int  # an address, which here is a count of bytes from the start of the cache


@dataclass
class Node:
    """A recorded launch. It keeps the arguments that it was recorded with."""

    kernel: Any
    threads: int
    arguments: list[Any]


def capture(copies: list[Copy], token: Array, fresh: Array, cache: Array) -> list[Node]:
    graph = []
    for layer, (key, value) in enumerate(zip(copies[::2], copies[1::2], strict=True)):
        graph.append(Node(project, 2 * WIDTH, [token, layer, fresh]))
        graph.append(Node(key.kernel, WIDTH, [fresh[:WIDTH], cache, key.destination]))
        graph.append(Node(value.kernel, WIDTH, [fresh[WIDTH:], cache, value.destination]))
    return graph


def patch(graph: list[Node], copies: list[Copy]) -> None:
    """Give each copy in the graph this token's destination."""
    destinations = []
    copy_kernel = None
    for copy in copies:
        destinations.append(copy.destination)
        if copy_kernel is None:  # FAULT: only the first copy's kernel is remembered
            copy_kernel = copy.kernel
    for node in graph:
        if node.kernel is copy_kernel:
            node.arguments[2] = destinations.pop(0)


def generate(sizes: list[int], starts: list[int], tokens: int, no_graph: bool) -> Array:
    """Row `r` of the cache begins at `starts[r]`, and has `sizes[r]` bytes for each number."""
    cache = cuda.to_device(np.zeros(starts[-1], np.uint8))
    token, fresh = cuda.device_array(1, np.int32), cuda.device_array(2 * WIDTH, np.int32)
    for position in range(tokens):
        token.copy_to_device(np.array([position], np.int32))
        copies = [
            Copy(copy_8 if size == 1 else copy_16, starts[row] + position * WIDTH * size)
            for row, size in enumerate(sizes)
        ]
        if position == 0 or no_graph:
            graph = capture(copies, token, fresh, cache)
        else:
            patch(graph, copies)
        for node in graph:
            node.kernel[1, node.threads](*node.arguments)
    return cache.copy_to_host()


def main(
    layers: int = 2,
    tokens: int = 4,
    key_bits: int = 8,
    value_bits: int = 16,
    no_graph: bool = False,
) -> dict[str, Any]:
    """The cache has a row of keys and a row of values for each layer, and a slot for each token."""
    if not (1 <= layers <= 32 and 1 <= tokens <= 64):
        raise ValueError("layers is 1 to 32, and tokens is 1 to 64")
    if not {key_bits, value_bits} <= {8, 16}:
        raise ValueError("keys and values have 8 or 16 bits")
    sizes = [key_bits // 8, value_bits // 8] * layers
    starts = [tokens * WIDTH * sum(sizes[:row]) for row in range(len(sizes) + 1)]
    rows = np.split(generate(sizes, starts, tokens, no_graph), starts[1:-1])
    got = np.array([row.view(f"u{size}") for row, size in zip(rows, sizes, strict=True)], np.int32)
    row, position, i = np.indices((len(sizes), tokens, WIDTH), np.int32)
    expected = 1 + (11 * position + WIDTH * row + i) % 127
    return {"got": got.reshape(expected.shape), "expected": expected}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--layers", type=int, default=2)
    parser.add_argument("--tokens", type=int, default=4)
    parser.add_argument("--key-bits", type=int, choices=(8, 16), default=8)
    parser.add_argument("--value-bits", type=int, choices=(8, 16), default=16)
    parser.add_argument("--no-graph", action="store_true")
    result = main(**vars(parser.parse_args()))
    right = (result["got"] == result["expected"]).all(axis=2)
    words = np.where(right, "right", np.where(result["got"].any(axis=2), "WRONG", "EMPTY"))
    for row, slots in enumerate(words):
        print(f"layer {row // 2} {'values:' if row % 2 else 'keys:  '}", *slots)
    print(f"slots that are right: {right.sum()} of {right.size}")
