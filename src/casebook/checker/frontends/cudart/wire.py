"""The other end of `standin.c`: its messages, and the process and thread that send them."""

import os
import socket
import struct
from typing import Any, NamedTuple

import numpy as np

HELPERS = (
    *("map", "protect", "print", "start", "catch_signals"),
    *("mmap", "munmap", "malloc", "free", "fflush"),
    *("stack_room", "heap_block", "heap_stray", "heap_freed"),
)
DIE, RETRY, STEP = range(3)  # the answers to a signal
REGISTERS = 6  # that hold arguments. The words after them are from the stack

_HEAD = struct.Struct("80s25Q")
_REPLY = struct.Struct("7Q")
REQUEST_BYTES = _HEAD.size + 96 * 8


class Gone(Exception):
    """The thread has ended, or its process has."""


class Unmapped(Exception):
    """The process has no memory at this address."""

    def __init__(self, address: int) -> None:
        self.address = address


class Request(NamedTuple):
    name: str  # of a function, or with @ of a message of the stand-in's own
    words: tuple[int, ...]
    frames: bytes  # return addresses, innermost first

    @classmethod
    def of(cls, message: bytes) -> "Request":
        head = _HEAD.unpack_from(message)
        frames = message[_HEAD.size : _HEAD.size + 8 * head[-1]]
        return cls(head[0].rstrip(b"\0").decode(), head[1:-1], frames)


class Process:
    def __init__(self, pid: int, memory: int, helpers: int, parent: "Process | None" = None):
        """`memory` is its /proc/PID/mem, opened. `helpers` is the address of casebook_helpers."""
        self.pid, self.memory, self.parent = pid, memory, parent
        table = self.read(helpers, 8 * len(HELPERS)).view(np.uint64).tolist()
        self.helpers: dict[str, int] = dict(zip(HELPERS, table, strict=True))

    def read(self, address: int, size: int) -> np.ndarray:
        self._transfer(os.preadv, address, data := np.empty(size, np.uint8))
        return data

    def write(self, address: int, data: Any) -> None:
        self._transfer(os.pwritev, address, data)

    def _transfer(self, call: Any, address: int, data: Any) -> None:
        rest = memoryview(data).cast("B")
        while len(rest):
            try:
                done = call(self.memory, [rest], address)
            except (OSError, OverflowError):
                raise Unmapped(address) from None
            if not done:
                raise Gone
            address, rest = address + done, rest[done:]

    def string(self, address: int) -> str:
        text = b""
        while b"\0" not in text:  # never past the end of a page, since the next may not be there
            at = address + len(text)
            text += self.read(at, 512 - at % 512).tobytes()
        return os.fsdecode(text.partition(b"\0")[0])


class Thread:
    """One that waits for an answer, and meanwhile does as it is told."""

    def __init__(self, process: Process) -> None:
        self.process = process
        self.last_error = "cudaSuccess"
        self.own_stream: Any = None  # its default stream, if it has one to itself
        self.capture_mode = 0
        self.is_callback = False

    def run(self, helper: str, *words: int) -> int:
        """Has it call one of HELPERS."""
        raise NotImplementedError


class Connected(Thread):
    def __init__(self, process: Process, link: socket.socket) -> None:
        super().__init__(process)
        self._link = link

    def receive(self) -> Request:
        return Request.of(self._receive(REQUEST_BYTES))

    def answer(self, result: int) -> None:
        self._send(0, result % 2**64)

    def run(self, helper: str, *words: int) -> int:
        self._send(self.process.helpers[helper], *words)
        while len(message := self._receive(REQUEST_BYTES)) != 8:
            self.answer(DIE)  # only a signal can come between
        return int.from_bytes(message, "little")

    def _send(self, *words: int) -> None:
        try:
            self._link.send(_REPLY.pack(*words, *[0] * (7 - len(words))), socket.MSG_NOSIGNAL)
        except OSError:
            raise Gone from None

    def _receive(self, size: int) -> bytes:
        try:
            if message := self._link.recv(size):
                return message
        except OSError:
            pass
        raise Gone
