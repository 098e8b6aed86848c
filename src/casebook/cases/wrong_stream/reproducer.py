"""Unpack each layer's 4-bit weights and multiply by them, after bitsandbytes' dequantizeBlockwise.

python wrong_stream.py --stream non-blocking --backlog 5
"""

import argparse
from collections.abc import Callable
from typing import Any

import numpy as np
from cuda.bindings import driver
from numba import cuda

Array = Any
Stream = Any
ROWS, COLUMNS = 8, 16
BLOCKSIZE = 64  # weights that share a scale
THREADS = 64
STREAMS = ("default", "blocking", "non-blocking")


@cuda.jit
def unpack(packed: Array, scales: Array, weights: Array) -> None:
    i = cuda.grid(1)
    if i < len(packed):
        scale = scales[2 * i // BLOCKSIZE]
        weights[2 * i] = (packed[i] // 16 - 8) * scale
        weights[2 * i + 1] = (packed[i] % 16 - 8) * scale


@cuda.jit
def multiply(weights: Array, x: Array, out: Array, layer: int) -> None:
    row, total = cuda.threadIdx.x, 0.0
    for column in range(COLUMNS):
        total += weights[row * COLUMNS + column] * x[column]
    out[layer, row] = total


def dequantize(packed: Array, scales: Array, weights: Array) -> None:
    blocks = -(-len(packed) // THREADS)  # a division that rounds up
    unpack[blocks, THREADS](packed, scales, weights)  # FAULT: no stream


def forward(model: list[Any], weights: Array, x: Array, out: Array, stream: Stream) -> None:
    for layer, (packed, scales) in enumerate(model):
        dequantize(packed, scales, weights)
        multiply[1, ROWS, stream](weights, x, out, layer)  # CALLER: PyTorch


@cuda.jit
def earlier_work(milliseconds: int) -> None:
    for _ in range(milliseconds):
        cuda.nanosleep(1_000_000)


def checked(status: Any, result: Any = None) -> Any:
    if status != driver.CUresult.CUDA_SUCCESS:
        raise RuntimeError(status.name)
    return result


def new_stream(kind: str) -> Stream:
    if kind == "non-blocking":  # as PyTorch's are; numba makes only blocking ones
        flag = driver.CUstream_flags.CU_STREAM_NON_BLOCKING
        return cuda.external_stream(int(checked(*driver.cuStreamCreate(flag))))
    return cuda.stream() if kind == "blocking" else cuda.default_stream()


def captured(work: Callable[[], None], stream: Stream) -> Callable[[], None]:
    """Record the work as a CUDA graph, and return a function that replays it. It needs a GPU."""
    mode = driver.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_GLOBAL
    with cuda.defer_cleanup():
        checked(*driver.cuStreamBeginCapture(int(stream), mode))
        work()
        graph = checked(*driver.cuStreamEndCapture(int(stream)))
    ready = checked(*driver.cuGraphInstantiate(graph, 0))
    return lambda: checked(*driver.cuGraphLaunch(ready, int(stream)))


def main(
    stream: str = "non-blocking",
    layers: int = 3,
    backlog: int = 0,
    graph: bool = False,
    repeats: int = 1,
) -> dict[str, Any]:
    """`backlog` is the milliseconds of work that the caller's stream has yet to do."""
    if stream not in STREAMS:
        raise ValueError(f"the streams are: {', '.join(STREAMS)}")
    if layers < 1 or repeats < 1 or backlog < 0:
        raise ValueError("layers and repeats are at least 1, and backlog at least 0")
    size = ROWS * COLUMNS
    byte = np.arange(layers * size // 2, dtype=np.int64).reshape(layers, -1)
    packed = (byte * byte % 251).astype(np.uint8)
    scales = np.arange(1, layers * size // BLOCKSIZE + 1, dtype=np.float32).reshape(layers, -1)
    x = np.arange(1, COLUMNS + 1, dtype=np.float32)
    codes = np.stack([packed // 16, packed % 16], axis=-1).reshape(layers, -1) - 8.0
    expected = (codes * scales.repeat(BLOCKSIZE, axis=1)).reshape(layers, ROWS, COLUMNS) @ x

    model = [(cuda.to_device(p), cuda.to_device(s)) for p, s in zip(packed, scales, strict=True)]
    blank = np.zeros((layers, ROWS), np.float32)
    weights, x, out = map(cuda.to_device, (np.zeros(size, np.float32), x, blank))
    forward(model, weights, x, out, 0)  # a first launch is slow, and would hide the race
    cuda.synchronize()
    callers = new_stream(stream)

    def eager() -> None:
        forward(model, weights, x, out, callers)

    step, wrong = captured(eager, callers) if graph else eager, 0
    for _ in range(repeats):
        out.copy_to_device(blank)
        cuda.synchronize()
        if backlog:
            earlier_work[1, 1, callers](backlog)
        step()
        cuda.synchronize()
        got = out.copy_to_host()
        wrong += not np.array_equal(got, expected)
    return {"got": got, "expected": expected, "wrong": wrong, "tried": repeats}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stream", choices=STREAMS, default="non-blocking")
    parser.add_argument("--layers", type=int, default=3)
    parser.add_argument("--backlog", type=int, default=0)
    parser.add_argument("--graph", action="store_true")
    parser.add_argument("--repeats", type=int, default=1)
    result = main(**vars(parser.parse_args()))
    for layer, (got, expected) in enumerate(zip(result["got"], result["expected"], strict=True)):
        print(f"layer {layer}: got {got[0]:g}, expected {expected[0]:g}")
    print(f"wrong runs: {result['wrong']} of {result['tried']}")
