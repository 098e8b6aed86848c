"""printf and assert in a kernel. As with CUDA's own, the host's C library does the formatting."""

import ctypes
import re
import sys
from functools import cache, lru_cache
from typing import Any

import numpy as np

from casebook.checker.frontends.ptx.builder import F64, I32, I64, U8
from casebook.checker.frontends.ptx.faults import DeviceFault
from casebook.checker.machine.calls import Callers
from casebook.checker.stops import NotModelled

MOST_ARGUMENTS = 32
_LONGEST = 2**16  # bytes of a string that is not a literal, and of one field
_CONVERSION = re.compile(rb"(%[-+ #0]*[\d*]*(?:\.[\d*]*)?[hlzjtL]*.?)", re.DOTALL)
_PARTS = re.compile(rb"%[-+ #0]*(\*|\d*)(?:\.(\*|\d*))?(h|ll?|)([cdiouxXpeEfgGaAs])")
_LITERALS = ("$str", "__unnamed_")  # how the compiler names them
_C_TYPES: dict[np.dtype, Any] = {I32: ctypes.c_int, I64: ctypes.c_longlong, F64: ctypes.c_double}


def printf(callers: Callers, formats: np.ndarray, buffers: np.ndarray) -> np.ndarray:
    """Gives the number of arguments that it took, or -1 for a null format."""
    count = len(formats)
    lines, taken = [b""] * count, np.full(count, -1, I32)
    given = np.flatnonzero(formats)
    by_format: dict[bytes, list[int]] = {}
    for at, text in zip(given.tolist(), _strings(callers, given, formats[given]), strict=True):
        by_format.setdefault(text, []).append(at)
    for text, positions in by_format.items():
        arguments = _Arguments(callers, chosen := np.array(positions), buffers[chosen])
        columns = [
            arguments.converted(piece) if number % 2 else [piece] * len(chosen)
            for number, piece in enumerate(_CONVERSION.split(text))
        ]
        for at, pieces in zip(positions, zip(*columns, strict=True), strict=True):
            lines[at] = b"".join(pieces)
        taken[chosen] = arguments.taken
    sys.stdout.write(b"".join(lines).decode(errors="replace"))
    return taken


def assertion_failed(
    callers: Callers, tests: np.ndarray, files: np.ndarray, lines: np.ndarray, functions: np.ndarray
) -> None:
    everyone, wave = np.arange(len(lines)), callers.wave
    texts = (
        [text.decode(errors="replace") for text in _strings(callers, everyone, each)]
        for each in (tests, files, functions)
    )
    rows = list(zip(map(wave.thread, callers.threads.tolist()), lines, *texts, strict=True))
    for thread, line, test, file, function in rows:
        block, own = (",".join(map(str, each)) for each in (thread.block_position, thread.position))
        sys.stderr.write(
            f"{file}:{line}: {function}: block: [{block}], thread: [{own}] "
            f"Assertion `{test}` failed.\n"
        )
    thread, _, test, _, _ = rows[0]
    fault = DeviceFault("cudaErrorAssert", f"the assertion `{test}` failed")
    fault.add_note(f"at {callers.site.file}:{callers.site.line} in {wave.program.name}, {thread}")
    raise fault


class _Arguments:
    """Of threads that have one format. Each lies in their buffer at a multiple of its size."""

    def __init__(self, callers: Callers, chosen: np.ndarray, buffers: np.ndarray) -> None:
        self._callers, self._chosen, self._buffers = callers, chosen, buffers
        self._offset = self.taken = 0

    def converted(self, conversion: bytes) -> list[bytes]:
        count = len(self._chosen)
        if conversion == b"%%" or self.taken >= MOST_ARGUMENTS:
            return [b"%" if conversion == b"%%" else conversion] * count
        if not (parts := _PARTS.fullmatch(conversion)):
            raise self._unmodelled(conversion)
        width, precision, size, kind = parts.groups()
        numbers = [self._number(width), self._number(precision)]
        if any(np.any(np.abs(each) > _LONGEST) for each in numbers) or (size and kind in b"cs"):
            raise self._unmodelled(conversion)
        starred = zip((width, precision), numbers, strict=True)
        columns = [each.tolist() for text, each in starred if text == b"*"]
        if kind == b"s":
            addresses = self._next(I64)
            most = None if precision is None else np.broadcast_to(numbers[1], count)
            columns.append(_strings(self._callers, self._chosen, addresses, most))
        else:
            is_long = kind == b"p" or size.startswith(b"l")
            dtype = F64 if kind in b"eEfgGaA" else I64 if is_long else I32
            columns.append([*map(_C_TYPES[dtype], self._next(dtype).tolist())])
            if dtype == F64:
                conversion = conversion.replace(size + kind, kind)
        return [_formatted(conversion, *row) for row in zip(*columns, strict=True)]

    def _number(self, text: bytes | None) -> Any:
        return self._next(I32) if text == b"*" else int((text or b"0")[:10])

    def _next(self, dtype: np.dtype) -> np.ndarray:
        start = -(-self._offset // dtype.itemsize) * dtype.itemsize
        self._offset, self.taken = start + dtype.itemsize, self.taken + 1
        return self._callers.read_to_print(self._chosen, self._buffers + start, dtype)

    def _unmodelled(self, conversion: bytes) -> NotModelled:
        text = conversion.decode(errors="replace")
        return NotModelled(f"the conversion {text!r} in a kernel's printf", self._callers.site)


def _strings(
    callers: Callers, chosen: np.ndarray, addresses: np.ndarray, most: np.ndarray | None = None
) -> list[bytes]:
    """What each points to. A literal needs no check, and any other is read a byte at a time."""

    @lru_cache(64)
    def literal(address: int) -> bytes | None:
        allocation, offset = callers.allocation_at(address)
        if allocation and (allocation.name or "").startswith(_LITERALS) and offset >= 0:
            text, end, _ = allocation.data[offset : allocation.size].tobytes().partition(b"\0")
            return text if end else None
        return None if address else b"(null)"

    known = [*map(literal, addresses.tolist())]
    texts, going = [text or b"" for text in known], np.flatnonzero([t is None for t in known])
    for offset in range(_LONGEST):
        if not len(going := going if most is None else going[most[going] != offset]):
            return texts
        found = callers.read_to_print(chosen[going], addresses[going] + offset, U8)
        going = going[found != 0]
        for at, byte in zip(going.tolist(), found[found != 0].tolist(), strict=True):
            texts[at] += bytes([byte])
    raise NotModelled(f"printing a string of over {_LONGEST:,} bytes", callers.site)


@cache
def _snprintf() -> Any:
    return ctypes.CDLL(None).snprintf


def _formatted(conversion: bytes, *values: Any) -> bytes:
    size = _snprintf()(None, ctypes.c_size_t(0), conversion, *values)
    buffer = ctypes.create_string_buffer(size + 1)
    _snprintf()(buffer, ctypes.c_size_t(size + 1), conversion, *values)
    return buffer.raw[:size]
