"""The orders in which the checker can run threads, as the command and the page describe them."""

# The values of `--interleave`. Threads that run together run in step.
INTERLEAVINGS = {
    "blocks": "many blocks at a time",
    "warps": "one block at a time",
    "lanes": "one warp at a time",
    "none": "one thread at a time",
}
# The values of `--queries`: the first answer to a query of an event or a stream.
QUERIES = ("busy", "done")


def warp_order(typed: str) -> str | tuple[int, ...]:
    """Warp numbers, with commas or spaces between them. A word is left for the checker to judge."""
    numbers = typed.replace(",", " ").split()
    return tuple(map(int, numbers)) if numbers and all(map(str.isdecimal, numbers)) else typed
