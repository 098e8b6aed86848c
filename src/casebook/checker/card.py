"""The card that is modelled. Its numbers are what an H200 reports, or what was measured on one."""

NAME = "H200"
COMPUTE_CAPABILITY = (9, 0)

MEMORY_BYTES = 139 * 2**30
MOST_THREADS = 1024  # in a block
LARGEST_BLOCK = (1024, 1024, 64)
LARGEST_GRID = (2**31 - 1, 65535, 65535)
USUAL_SHARED_BYTES = 48 * 1024  # in a block, on any card, unless the kernel opts in to more
MOST_SHARED_BYTES = 227 * 1024
MOST_CONSTANT_BYTES = 64 * 1024
USUAL_HEAP_BYTES = 8 * 2**20  # from which kernels allocate, unless the host asks for another size

MULTIPROCESSORS = 132
THREADS_PER_MULTIPROCESSOR = 2048
BLOCKS_PER_MULTIPROCESSOR = 32
SHARED_BYTES_PER_MULTIPROCESSOR = 228 * 1024
RESERVED_SHARED_BYTES = 1024  # that the driver takes from each block


def resident_blocks(threads: int, shared_bytes: int) -> int:
    """How many such blocks the card holds at once. A kernel with many registers gets fewer."""
    warps = -(-threads // 32)
    return MULTIPROCESSORS * min(
        BLOCKS_PER_MULTIPROCESSOR,
        THREADS_PER_MULTIPROCESSOR // 32 // warps,
        SHARED_BYTES_PER_MULTIPROCESSOR // (shared_bytes + RESERVED_SHARED_BYTES),
    )
