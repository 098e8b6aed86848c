import math
from collections.abc import Mapping

import numpy as np

from casebook.book.bench import Bench
from casebook.book.case import wrong_items
from casebook.book.draw import figures, tables
from casebook.book.draw.explorer import Choice, Explorer, Slider
from casebook.book.draw.scene import Arrow, Box, Cells, Diagram, Scene, Tag
from casebook.cases.nan_from_padding import LEFTOVERS
from casebook.model.run import Run
from casebook.report.markup import Html

HEAD, PAGE = 8, 16  # as in the reproducer
LENGTHS = (16, 17, 24, 31, 32)
OLD_FLOATS = "old float32"
_CONTENTS: Mapping[str, float | None] = {OLD_FLOATS: None, **LEFTOVERS}
_TIMES = "\N{MULTIPLICATION SIGN}"


def spelt(value: float, digits: str = "g") -> str:
    return "NaN" if math.isnan(value) else format(value, digits)


def values_read(run: Run) -> np.ndarray:
    """What the kernel loaded from the cache of values: a row for each thread, in its order."""
    assert run.trace is not None
    loads = [one for one in run.trace.accesses if one.name == "values"]
    return np.array([[one.value.real for one in loads if one.thread == i] for i in range(HEAD)])


def nans(run: Run) -> list[int]:
    return [int(at) for at in np.flatnonzero(np.isnan(run.outputs["got"]))]


def pages() -> Html:
    words = ["The", "cat", "sat", "on", "the", "mat"]
    homes = {2: words[:4], 0: words[4:]}
    boxes = [
        Box(
            f"{page}.{slot}",
            slot,
            page,
            *((homes[page][slot], "a") if slot < len(homes[page]) else ("?", "slack")),
        )
        for page in homes
        for slot in range(4)
    ]
    boxes.append(Box("other", 0, 1, "free, or another text's", "idle", width=4))
    return figures.figure(
        [
            Diagram(
                "A text of six tokens, whose table is [2, 0]",
                boxes,
                columns=[f"slot {slot}" for slot in range(4)],
                rows=[f"page {page}" for page in range(3)],
            )
        ],
        caption="A toy cache with four slots in a page. The text begins in page 2 and goes on in "
        "page 0, whose last two slots are padding.",
        alt="Page 2 holds the words The cat sat on. Page 0 holds the mat, and two unused slots.",
        where="derived",
        legend={"a": "a token's key and value", "slack": "padding", "idle": ""},
    )


def mechanism() -> Html:
    weights, values = (0.75, 0.25, 0.0, 0.0), (4.0, 8.0, 999.0, math.nan)
    products = [weight * value for weight, value in zip(weights, values, strict=True)]
    boxes, arrows = [Box("sum", 0, 3, spelt(sum(products)), "wrong", width=4)], []
    for slot, (weight, value, product) in enumerate(zip(weights, values, products, strict=True)):
        role, spoilt = "a" if weight else "slack", math.isnan(product)
        boxes += [
            Box(f"value {slot}", slot, 0, spelt(value), role),
            Box(f"weight {slot}", slot, 1, f"{_TIMES} {weight:g}", role),
            Box(f"product {slot}", slot, 2, spelt(product), "fault" if spoilt else role),
        ]
        arrows += [
            Arrow(f"value {slot}", f"weight {slot}"),
            Arrow(f"weight {slot}", f"product {slot}"),
            Arrow(f"product {slot}", "sum", role="fault" if spoilt else "data"),
        ]
    rows = ["value", "weight", "product", "sum"]
    return figures.figure(
        [Diagram("A page with two tokens and two slots of padding", boxes, arrows, rows=rows)],
        caption=f"The sum should be {sum(products[:2]):g}. A weight of 0 removes the 999, but not "
        "the NaN.",
        alt="Four values are each multiplied by a weight and added. The last is NaN, and although "
        "its weight is 0, the sum is NaN.",
        where="derived",
        legend={"a": "a token", "slack": "padding", "fault": "0 times NaN", "wrong": ""},
    )


def two_halves(number: float) -> Html:
    whole = np.array([number], "<f4")
    halves, bits = whole.view("<f2"), whole.view("<u2")
    boxes, arrows = [Box("whole", 0, 0, f"{number:g}", width=2)], []
    for column, half in enumerate((1, 0)):
        role = "data" if np.isfinite(halves[half]) else "wrong"
        boxes += [
            Box(f"bits {half}", column, 1, f"{bits[half]:04x}"),
            Box(f"half {half}", column, 2, spelt(float(halves[half]), ".4g"), role),
        ]
        arrows += [Arrow("whole", f"bits {half}"), Arrow(f"bits {half}", f"half {half}")]
    rows = ["float32", "its bits", "float16"]
    return figures.figure(
        [Diagram("One float32, read as two float16 numbers", boxes, arrows, rows=rows)],
        caption="The bits are in hexadecimal. The lower half, on the right, holds only the "
        "number's last digits.",
        alt=f"The float32 {number:g} splits into two halves, and the second is a float16 NaN.",
        where="derived",
        legend={"wrong": ""},
    )


def explorer(bench: Bench) -> Explorer:
    def scene(contents: str, length: int) -> Scene:
        run = bench.check(length=length, leftover=_CONTENTS[contents])
        last, padding = values_read(run)[:, -PAGE:], -length % PAGE
        is_bad = ~np.isfinite(last)
        assert nans(run) == wrong_items(run) == np.flatnonzero(is_bad.any(axis=1)).tolist()
        roles = [
            "fault" if bad else "a" if slot < PAGE - padding else "slack"
            for row in is_bad
            for slot, bad in enumerate(row)
        ]
        if not padding:
            sentence = "The last page is full. There is no padding, so the output is right."
        elif not is_bad.any():
            sentence = "All of the padding is finite, so zero removes it, and the output is right."
        elif is_bad.sum() == padding * HEAD:
            sentence = "None of the padding is finite, so every number of the output is NaN."
        else:
            sentence = (
                f"{is_bad.sum()} of the {padding * HEAD} numbers in the padding "
                f"{'is' if is_bad.sum() == 1 else 'are'} not finite, so the output has NaN in "
                f"{len(nans(run))} of its {HEAD} numbers."
            )
        got = run.outputs["got"]
        return Scene(
            sentence,
            [
                Cells(
                    "The last page of values, with a row for each thread",
                    roles,
                    tips=[spelt(value, ".4g") for value in last.flat],
                    columns=PAGE,
                    rows=[str(i) for i in range(HEAD)],
                    ticks=False,
                ),
                Cells(
                    "Each thread's output",
                    ["wrong" if np.isnan(value) else "right" for value in got],
                    [spelt(value, ".2f") for value in got],
                ),
            ],
        )

    return Explorer(
        "When does the padding reach the output?",
        [Choice("contents", "Left in memory", [*_CONTENTS]), Slider("length", "Tokens", LENGTHS)],
        scene,
        opening={"contents": OLD_FLOATS, "length": 17},
        presets={
            "the reproducer": {"contents": OLD_FLOATS, "length": 17},
            "cleared memory": {"contents": "0", "length": 17},
            "a full page": {"contents": "NaN", "length": 16},
        },
        alt="With 17 tokens, the last page has one token and 15 slots of padding. Two of its rows "
        "hold a NaN, and those two numbers of the output are NaN.",
        where=bench.check("shipped"),
        caption="The shipped code. Each column of the page is one slot.",
        legend={"a": "a token", "slack": "finite padding", "fault": "NaN or infinity"},
    )


def sweep(bench: Bench) -> Html:
    def outcome(variant: str, leftover: float | None) -> Tag:
        wrong = len(wrong_items(bench.check(variant=variant, length=17, leftover=leftover)))
        return tables.verdict(not wrong, f"{wrong} of {HEAD} NaN" if wrong else "")

    return tables.table(
        ["Left in memory", "Shipped", "Fixed"],
        [
            [name, outcome("shipped", leftover), outcome("fixed", leftover)]
            for name, leftover in _CONTENTS.items()
        ],
        caption="The output for a text of 17 tokens.",
        where=bench.check("fixed"),
    )
