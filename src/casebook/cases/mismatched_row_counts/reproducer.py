"""Multiply a few tokens by one expert's matrix, after ik_llama.cpp's mul_mat_vec_q.

python mismatched_row_counts.py --tokens 2 --expert 255
"""

import argparse
from typing import Any

import numpy as np
from numba import cuda

Array = Any
WIDTH = 32  # of a row, and of a block: each thread has one column


@cuda.jit(device=True)
def warp_sum(value: Any) -> Any:
    for distance in (16, 8, 4, 2, 1):
        value += cuda.shfl_xor_sync(0xFFFFFFFF, value, distance)
    return value


@cuda.jit
def multiply(weights: Array, expert: int, inputs: Array, out: Array) -> None:
    tokens, rows = out.shape
    rows_per_block = 1 if tokens == 1 else 2  # FAULT: the host counts otherwise for 2 or 3 tokens
    first, column = rows_per_block * cuda.blockIdx.x, cuda.threadIdx.x
    for row in range(first, first + rows_per_block):
        for token in range(tokens):
            total = warp_sum(weights[expert, row, column] * inputs[token, column])
            if column == 0 and row < rows:
                out[token, row] = total


def launch(weights: Array, expert: int, inputs: Array, out: Array) -> None:
    tokens, rows = out.shape
    rows_per_block = 1 if tokens < 4 else 2
    blocks = (rows + rows_per_block - 1) // rows_per_block
    multiply[blocks, WIDTH](weights, expert, inputs, out)


def small_numbers(count: int, period: int) -> Array:
    return (np.arange(count, dtype=np.int32) % period - period // 2).astype(np.float32)


def main(
    tokens: int = 2, expert: int = 255, experts: int = 256, rows: int = 64, wait: bool = False
) -> dict[str, Any]:
    """`wait` waits for the kernel straight after its launch."""
    if not (1 <= tokens <= 8 and 0 <= expert < experts <= 4096 and 1 <= rows <= 256):
        raise ValueError(
            "tokens is 1 to 8, rows 1 to 256, experts 1 to 4,096, and expert 0 to experts - 1"
        )
    weights = small_numbers(experts * rows * WIDTH, 11).reshape(experts, rows, WIDTH)
    inputs = small_numbers(tokens * WIDTH, 7).reshape(tokens, WIDTH)
    d_inputs = cuda.to_device(inputs)
    d_out = cuda.device_array((tokens, rows), np.float32)
    d_next = cuda.device_array((tokens, rows), np.float32)  # stands for another GPU's memory
    d_weights = cuda.to_device(weights)  # last, so that no array of ours comes after it

    launch(d_weights, expert, d_inputs, d_out)
    if wait:
        cuda.synchronize()
    d_next.copy_to_device(d_out)
    cuda.synchronize()
    return {"got": d_next.copy_to_host(), "expected": inputs @ weights[expert].T}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tokens", type=int, default=2)
    parser.add_argument("--expert", type=int, default=255)
    parser.add_argument("--experts", type=int, default=256)
    parser.add_argument("--rows", type=int, default=64)
    parser.add_argument("--wait", action="store_true")
    result = main(**vars(parser.parse_args()))
    right = result["got"] == result["expected"]
    print(f"{right.sum()} of {right.size} results are right")
