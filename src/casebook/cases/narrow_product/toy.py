"""The product in four bits, which is small enough to draw whole."""

from casebook.book.draw import figures
from casebook.book.draw.scene import Arrow, Box, Diagram
from casebook.report.markup import Html

BITS, SIZE = 4, 4
BLOCKS = range(6)
STARTS = [block * SIZE % 2**BITS for block in BLOCKS]
ROWS_READ = [start // SIZE for start in STARTS]

_WHERE = f"derived, with a product of {BITS} bits"
_TIMES = "\N{MULTIPLICATION SIGN}"


def wrapping() -> Html:
    roles = ["right" if row == block else "wrong" for block, row in enumerate(ROWS_READ)]
    reads = ["read" if role == "right" else role for role in roles]
    diagram = Diagram(
        f"Six rows of {SIZE} items, and a product that wraps at {2**BITS}",
        [Box(f"product{b}", b, 0, f"{b}{_TIMES}{SIZE}") for b in BLOCKS]
        + [Box(f"start{b}", b, 1, STARTS[b], roles[b]) for b in BLOCKS]
        + [Box(f"row{r}", r, 2, r, "read" if r in ROWS_READ else "idle") for r in BLOCKS],
        [Arrow(f"product{b}", f"start{b}") for b in BLOCKS]
        + [Arrow(f"start{b}", f"row{ROWS_READ[b]}", role=reads[b]) for b in BLOCKS],
        rows=["product", "start", "row"],
    )
    return figures.figure(
        [diagram],
        caption=f"Blocks 4 and 5 should start at items {4 * SIZE} and {5 * SIZE}, which do not fit "
        f"in {BITS} bits. They start at {STARTS[4]} and {STARTS[5]} instead, and count rows "
        f"{ROWS_READ[4]} and {ROWS_READ[5]} again.",
        alt="Blocks 0 to 3 read their own rows. The arrows of blocks 4 and 5 go back to rows 0 "
        "and 1, and nothing reads rows 4 and 5.",
        where=_WHERE,
        legend={"wrong": "wrapped", "right": "fits", "read": "counted", "idle": "never read"},
    )


def widening() -> Html:
    block, wide = BLOCKS[-1], 2 * BITS
    product, wrapped = block * SIZE, STARTS[block]
    late = [
        f"multiply in {BITS} bits:\n{wrapped:0{BITS}b}",
        f"widen the product:\n{wrapped:0{wide}b}",
        f"start = {wrapped}",
    ]
    early = [
        f"widen the {block}:\n{block:0{wide}b}",
        f"multiply in {wide} bits:\n{product:0{wide}b}",
        f"start = {product}",
    ]
    diagram = Diagram(
        f"Two ways to put {block} {_TIMES} {SIZE} in a variable of {wide} bits",
        [
            Box(f"{verdict}{row}", column, row, text, verdict if text == steps[-1] else "data")
            for column, (verdict, steps) in enumerate({"wrong": late, "right": early}.items())
            for row, text in enumerate(steps)
        ],
        [Arrow(f"{way}{row}", f"{way}{row + 1}") for way in ("wrong", "right") for row in (0, 1)],
        columns=["as shipped", "with the fix"],
    )
    return figures.figure(
        [diagram],
        caption=f"In binary, {product} is {product:b}. Once its top bit has been dropped, widening "
        "cannot bring it back.",
        alt=f"Multiplying and then widening gives {wrapped}. Widening and then multiplying gives "
        f"{product}.",
        where=_WHERE,
    )
