"""Every memory access of a run. Only the checker can make one; hardware gives no trace."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal, NamedTuple

Space = Literal["global", "shared", "local", "const"]
Operation = Literal["read", "write", "atomic"]


@dataclass(frozen=True)
class Buffer:
    """One allocation. A shared or local array is one Buffer, though each owner has a copy."""

    id: int
    name: str  # the variable, or the kernel parameter through which it was first passed
    space: Space
    dtype: str
    shape: tuple[int, ...]
    size: int  # in items
    itemsize: int
    address: int  # in bytes on the model's heap; 0 unless global
    reserved: int  # bytes, slack included


class Access(NamedTuple):
    launch: int  # position in Run.launches
    block: int  # linear, x fastest
    thread: int  # linear within the block; its warp is thread // 32
    phase: int  # block barriers passed so far
    operation: Operation
    buffer: int  # a Buffer's id
    # Items from the start of the buffer: negative or past its size if it strayed.
    index: int  # type: ignore[assignment]
    value: int | float | complex  # what was read or stored
    file: str
    line: int
    fault: str | None  # the kind of finding that this access raised
    name: str = ""  # of the array, as the source spells it
    subscript: tuple[
        int, ...
    ] = ()  # as the source gave it: an index for each axis, even if negative


# As `Access._make`, in half the time, for the many rows of a trace.
as_access: Callable[[tuple[Any, ...]], Access] = partial(tuple.__new__, Access)


class Witness(NamedTuple):
    """A thread at the moment of a finding."""

    launch: int
    block: int
    thread: int
    phase: int | None  # None for the earlier side of a race, if the checker no longer has it
    file: str
    line: int
    access: Access | None = None  # its phase and its value are meaningless without `phase`


class Barrier(NamedTuple):
    """The block barrier that ended `phase`."""

    launch: int
    block: int
    phase: int
    file: str
    line: int


@dataclass
class Trace:
    """Accesses in the order they ran, for example `trace.select("window", operation="read")`."""

    buffers: dict[int, Buffer] = field(default_factory=dict)
    accesses: list[Access] = field(default_factory=list)
    barriers: list[Barrier] = field(default_factory=list)
    # By launch: the id of the buffer behind each array parameter.
    arguments: dict[int, dict[str, int]] = field(default_factory=dict)
    # Accesses left out once the trace was full. A finding's first access is always kept.
    dropped: int = 0
    # For each of Run.findings: the thread that it names, then any other that it involves.
    witnesses: list[tuple[Witness, ...]] = field(default_factory=list)

    def buffer(self, name: str, launch: int | None = None) -> Buffer:
        """The first buffer with this name, or the one passed as this parameter of `launch`."""
        if launch is not None and name in self.arguments.get(launch, {}):
            return self.buffers[self.arguments[launch][name]]
        for buffer in self.buffers.values():
            if buffer.name == name:
                return buffer
        known = ", ".join(sorted({buffer.name for buffer in self.buffers.values()}))
        raise KeyError(f"the trace has no buffer named {name!r}; it has: {known}")

    def select(self, buffer: str | Buffer | None = None, **fields: object) -> list[Access]:
        """The accesses to `buffer` whose other fields have the given values."""
        if unknown := fields.keys() - set(Access._fields):
            raise TypeError(f"an access has no field {min(unknown)!r}")
        if isinstance(buffer, str):
            launch = fields.get("launch")
            buffer = self.buffer(buffer, launch if isinstance(launch, int) else None)
        if buffer is not None:
            fields["buffer"] = buffer.id
        found = list(self.accesses)
        for name, value in fields.items():
            at = Access._fields.index(name)
            found = [access for access in found if access[at] == value]
        return found
