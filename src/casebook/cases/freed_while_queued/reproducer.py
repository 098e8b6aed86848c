"""Look up each request's last token on a second stream, after SGLang's resolve_future.

python freed_while_queued.py --value 1000 --backlog 50
"""

import argparse
from types import SimpleNamespace
from typing import Any

import numpy as np
from cuda.bindings import driver
from numba import cuda

Array = Any
Stream = Any
REQUESTS, ROWS = 4, 8
ROUNDING = 64  # items: 512 bytes
STREAMS = ("default", "forward")


class Pool:
    """The freed blocks of one stream, as PyTorch's caching allocator keeps them."""

    def __init__(self, stream: Stream) -> None:
        self.stream, self.blocks_made = stream, 0
        self.freed: list[tuple[Array, list[Any]]] = []  # each block, and events to wait for

    def take(self, count: int) -> Array:
        size = -(-count // ROUNDING) * ROUNDING  # rounded up
        for at, (block, events) in enumerate(self.freed):
            if len(block) == size and all(event.query() for event in events):
                return self.freed.pop(at)[0]
        self.blocks_made += 1
        return cuda.device_array(size, np.int64)


class Tensor:
    def __init__(self, count: int, pool: Pool) -> None:
        self.pool, self.block = pool, pool.take(count)
        self.other_streams: list[Stream] = []

    def record_stream(self, stream: Stream) -> None:
        self.other_streams.append(stream)

    def __del__(self) -> None:  # Python calls this when the last reference goes
        events = [event_in(stream) for stream in self.other_streams]
        self.pool.freed.insert(0, (self.block, events))


def event_in(stream: Stream) -> Any:
    """An event that is reached when the stream has done all that it has been given so far."""
    event = cuda.event(timing=False)
    event.record(stream)
    return event


@cuda.jit
def earlier_work(milliseconds: int) -> None:
    for _ in range(milliseconds):
        cuda.nanosleep(1_000_000)


@cuda.jit
def arange(indices: Array) -> None:
    indices[cuda.threadIdx.x] = 1 + cuda.threadIdx.x


@cuda.jit
def fill(other: Array, value: int) -> None:
    other[cuda.threadIdx.x] = value


@cuda.jit
def gather(table: Array, indices: Array, out: Array) -> None:
    row = indices[cuda.threadIdx.x]
    out[cuda.threadIdx.x] = table[row] if 0 <= row < len(table) else -1  # PyTorch asserts


def run_batch(batch: Any, table: Array, out: Array, default: Pool, forward: Pool) -> None:
    batch.indices = Tensor(REQUESTS, default)
    arange[1, REQUESTS, default.stream](batch.indices.block)
    event_in(default.stream).wait(forward.stream)  # the forward stream waits for the indices
    gather[1, REQUESTS, forward.stream](table, batch.indices.block, out)  # FAULT read: only queued
    batch.indices = None  # FAULT free: the block is back in the default stream's pool


def prepare_next(count: int, value: int, pool: Pool) -> None:
    other = Tensor(count, pool)
    fill[1, count, pool.stream](other.block, value)  # NEXT: any small tensor will do


def non_blocking_stream() -> Stream:
    """As PyTorch's are; numba makes only blocking ones."""
    status, handle = driver.cuStreamCreate(driver.CUstream_flags.CU_STREAM_NON_BLOCKING)
    if status != driver.CUresult.CUDA_SUCCESS:
        raise RuntimeError(status.name)
    return cuda.external_stream(int(handle))


def main(
    value: int = 1000,
    count: int = REQUESTS,
    stream: str = "default",
    backlog: int = 50,
    repeats: int = 1,
) -> dict[str, Any]:
    """The next tensor has `count` copies of `value`, and is made on `stream`.

    `backlog` is the milliseconds of work that the forward stream has yet to do.
    """
    if stream not in STREAMS:
        raise ValueError(f"the streams are: {', '.join(STREAMS)}")
    if not 1 <= count <= 1024 or repeats < 1 or backlog < 0:
        raise ValueError("count is from 1 to 1024, repeats at least 1, and backlog at least 0")
    tokens = np.arange(100, 100 + ROWS, dtype=np.int64)
    expected = tokens[1 : 1 + REQUESTS]
    table, out = cuda.to_device(tokens), cuda.device_array(REQUESTS, np.int64)
    default, forward = Pool(cuda.default_stream()), Pool(non_blocking_stream())

    earlier_work[1, 1](0)  # a kernel's first launch is slow, and would hide the race
    fill[1, REQUESTS](out, 0)
    arange[1, REQUESTS](out)
    gather[1, REQUESTS](table, cuda.to_device(np.zeros(REQUESTS, np.int64)), out)
    cuda.synchronize()

    batch, wrong = SimpleNamespace(), 0  # the batch stays alive throughout
    for _ in range(repeats):
        earlier_work[1, 1, forward.stream](backlog)
        run_batch(batch, table, out, default, forward)
        prepare_next(count, value, default if stream == "default" else forward)
        cuda.synchronize()
        got = out.copy_to_host()
        wrong += not np.array_equal(got, expected)
    blocks = default.blocks_made + forward.blocks_made
    return {"got": got, "expected": expected, "wrong": wrong, "tried": repeats, "blocks": blocks}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--value", type=int, default=1000)
    parser.add_argument("--count", type=int, default=REQUESTS)
    parser.add_argument("--stream", choices=STREAMS, default="default")
    parser.add_argument("--backlog", type=int, default=50)
    parser.add_argument("--repeats", type=int, default=1)
    result = main(**vars(parser.parse_args()))
    print("got     ", *result["got"])
    print("expected", *result["expected"])
    print(f"wrong runs: {result['wrong']} of {result['tried']}")
