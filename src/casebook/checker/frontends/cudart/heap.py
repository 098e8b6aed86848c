"""What `heap.c` knows of the blocks that the program has from malloc."""

from pathlib import Path

from casebook.checker.frontends.cudart.wire import Thread


def block_at(thread: Thread, address: int) -> tuple[int, int] | None:
    """Its start and size. A pointer just past it counts, since the next begins with a header."""
    start = thread.run("heap_block", address, 0)
    if start and address - start <= (size := thread.run("heap_block", start, 1)):
        return start, size
    return None


def is_freed(thread: Thread, address: int) -> bool:
    """Only in the main heap. malloc gives its other pages back, and anything may then lie there."""
    if not thread.run("heap_freed", address) or block_at(thread, address):
        return False
    maps = Path(f"/proc/{thread.process.pid}/maps").read_bytes().splitlines()
    spans = [line.split()[0].split(b"-") for line in maps if line.endswith(b" [heap]")]
    return any(int(low, 16) <= address < int(high, 16) for low, high in spans)
