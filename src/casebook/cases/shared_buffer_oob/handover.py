"""The explorer of fault C, in which a total is lost between one warp and the next."""

from casebook.book.bench import Bench
from casebook.book.case import wrong_items
from casebook.book.draw.explorer import Explorer, Slider
from casebook.book.draw.scene import Scene
from casebook.cases.shared_buffer_oob.pictures import running_weight
from casebook.report.markup import plural

EXPLORED = (8, 20, 31, 32, 33, 48, 64, 65, 100, 128, 200, 256, 257, 512, 700, 1000)


def explorer(bench: Bench) -> Explorer:
    def scene(n: int) -> Scene:
        run = bench.check(variant="merged", n=n, trace=False)
        wrong = wrong_items(run)
        got, expected = (run.outputs[name][-1] for name in ("got", "expected"))
        total = (
            "is right" if got == expected else f"comes out as {got:g}, and should be {expected:g}"
        )
        return Scene(
            f"With {plural(n, 'row')}, {plural(len(wrong), 'sum is', 'sums are')} wrong. "
            f"The total weight {total}.",
            [running_weight(run)],
        )

    return Explorer(
        "Which sums does the merged fix get wrong?",
        [Slider("n", "Rows in the leaf", EXPLORED)],
        scene,
        opening={"n": 100},
        alt="The running weight rises from 1 to 100, but drops to 1 at rows 32, 64 and 96.",
        where=bench.check("merged, 100"),
        caption="Every weight is 1. On the checker, the read outside the buffer gives 0.",
    )
