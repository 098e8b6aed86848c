"""The calls that copy and fill. `transfers.py` does the work."""

from dataclasses import replace
from typing import Any

from casebook.checker.frontends.cudart import misuse
from casebook.checker.frontends.cudart.api.allocation import symbol
from casebook.checker.frontends.cudart.api.capture import capture_of, submit
from casebook.checker.frontends.cudart.api.table import Extent, Int, Pitched, answers
from casebook.checker.frontends.cudart.api.transfers import (
    DEFAULT,
    ON_DEVICE,
    TO_DEVICE,
    TO_HOST,
    End,
    Fill,
    Shape,
    Transfer,
)
from casebook.checker.frontends.cudart.context import Call, CudaError, require


def _is_async(call: Call) -> bool:
    return call.name.endswith("Async") or call.name.startswith("cudaGraph")


def transfer(call: Call, target: End, source: End, shape: Shape, direction: int) -> Transfer:
    in_graph = call.name.startswith("cudaGraph")
    return Transfer(call.name, target, source, shape, direction, _is_async(call), in_graph)


def _submit(call: Call, work: Transfer | Fill, handle: int) -> None:
    """The plain form of each call has the arguments of its Async form, but for the stream."""
    stream = call.stream(handle if work.is_async else 0)
    if 0 in work.shape:
        return
    if capture := capture_of(call, stream):
        if not work.is_async:
            raise capture.fail("StreamCaptureUnsupported")
        if isinstance(work, Transfer):
            work.places(call)
            work = replace(work, in_graph=True)
        else:
            work.place(call)
    submit(call, stream, work)
    if isinstance(work, Transfer) and not capture:
        is_pageable = call.memory.place(work.target.address).kind == "pageable"
        if is_pageable or not work.is_async:
            call.waited()


@answers("cudaMemcpy", "cudaMemcpyAsync")
def memcpy(call: Call, target: int, source: int, size: int, direction: Int, stream: int) -> None:
    _submit(call, transfer(call, End(target), End(source), (1, 1, size), direction), stream)


@answers("cudaMemcpyPeer", "cudaMemcpyPeerAsync")
def memcpy_peer(
    call: Call, target: int, there: Int, source: int, here: Int, size: int, stream: int
) -> None:
    require(there == here == 0, "InvalidDevice")
    memcpy(call, target, source, size, Int(ON_DEVICE), stream)


@answers("cudaMemcpy2D", "cudaMemcpy2DAsync")
def memcpy_2d(
    call: Call,
    target: int,
    target_pitch: int,
    source: int,
    source_pitch: int,
    width: int,
    height: int,
    direction: Int,
    stream: int,
) -> None:
    _require_pitch(call, width, height, target_pitch, source_pitch)
    if height == 1 and 0 < (pitch := min(target_pitch, source_pitch)) < width:
        misuse.wider_than_pitch(call, width, pitch)
        raise CudaError("InvalidValue")
    ends = End(target, target_pitch), End(source, source_pitch)
    _submit(call, transfer(call, *ends, (1, height, width), direction), stream)


def _require_pitch(
    call: Call, width: int, rows: int, *pitches: int, error: str = "InvalidPitchValue"
) -> None:
    if rows > 1 and width > min(pitches):
        misuse.wider_than_pitch(call, width, min(pitches))
        raise CudaError(error)


def described_3d(call: Call, address: int) -> Transfer:
    given = call.get_struct(address, "cudaMemcpy3DParms")
    if given["srcArray"] or given["dstArray"]:
        raise call.unsupported(f"{call.name} with a cudaArray (textures and surfaces)")
    width, height, depth = given["extent"].tolist()

    def end(pointer: Any, position: Any) -> End:
        (start, pitch, _, rows), (x, y, z) = pointer.tolist(), position.tolist()
        _require_pitch(call, width, height * depth, pitch)
        require(depth <= 1 or height <= rows, "InvalidPitchValue")
        return End(start + x + (y + z * rows) * pitch, pitch, pitch * rows)

    ends = end(given["dstPtr"], given["dstPos"]), end(given["srcPtr"], given["srcPos"])
    return transfer(call, *ends, (depth, height, width), int(given["kind"]))


@answers("cudaMemcpy3D", "cudaMemcpy3DAsync")
def memcpy_3d(call: Call, parameters: int, stream: int) -> None:
    _submit(call, described_3d(call, parameters), stream)


def in_symbol(call: Call, variable: int, offset: int) -> End:
    return End((symbol(call, variable).pointer + offset) % 2**64)


@answers("cudaMemcpyToSymbol", "cudaMemcpyToSymbolAsync")
def to_symbol(
    call: Call, variable: int, source: int, size: int, offset: int, direction: Int, stream: int
) -> None:
    target = in_symbol(call, variable, offset)
    require(direction in (TO_DEVICE, ON_DEVICE, DEFAULT), "InvalidMemcpyDirection")
    _submit(call, transfer(call, target, End(source), (1, 1, size), direction), stream)


@answers("cudaMemcpyFromSymbol", "cudaMemcpyFromSymbolAsync")
def from_symbol(
    call: Call, target: int, variable: int, size: int, offset: int, direction: Int, stream: int
) -> None:
    source = in_symbol(call, variable, offset)
    require(direction in (TO_HOST, ON_DEVICE, DEFAULT), "InvalidMemcpyDirection")
    _submit(call, transfer(call, End(target), source, (1, 1, size), direction), stream)


def _fill(call: Call, target: End, value: int, shape: Shape, stream: int) -> None:
    _require_pitch(call, shape[2], shape[0] * shape[1], target.pitch, error="InvalidValue")
    _submit(call, Fill(call.name, target, shape, bytes([value % 256]), _is_async(call)), stream)


@answers("cudaMemset", "cudaMemsetAsync")
def memset(call: Call, target: int, value: Int, size: int, stream: int) -> None:
    _fill(call, End(target), value, (1, 1, size), stream)


@answers("cudaMemset2D", "cudaMemset2DAsync")
def memset_2d(
    call: Call, target: int, pitch: int, value: Int, width: int, height: int, stream: int
) -> None:
    _fill(call, End(target, pitch), value, (1, height, width), stream)


@answers("cudaMemset3D", "cudaMemset3DAsync")
def memset_3d(call: Call, target: Pitched, value: Int, extent: Extent, stream: int) -> None:
    (address, pitch, _, rows), (width, height, depth) = target, extent
    _fill(call, End(address, pitch, pitch * rows), value, (depth, height, width), stream)
