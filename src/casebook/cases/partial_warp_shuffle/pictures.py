from casebook.book.bench import Bench
from casebook.book.draw import figures
from casebook.book.draw.explorer import Choice, Explorer, Slider
from casebook.book.draw.scene import Arrow, Box, Cells, Diagram, Links, Scene
from casebook.model.run import Run
from casebook.report.markup import Html, plural

WARP = 32
DISTANCES = (16, 8, 4, 2, 1)
TOY_WARP = 4
TOY_DISTANCES = (2, 1)

_NUMBERS = ["" if lane % 2 else lane for lane in range(WARP)]  # all 32 would touch on a phone
_TIPS = [f"lane {lane}" for lane in range(WARP)]


def as_in_faiss(bench: Bench, variant: str, dimensions: int) -> Run:
    return bench.check(variant=variant, dimensions=dimensions, float4=True, trace=False)


def threads_of(run: Run) -> int:
    return run.launches[0].block[0]


def butterfly(title: str, squares: list[int]) -> Diagram:
    """`warp_sum` in warps of four, for a block whose threads start with these values."""
    threads = len(squares)
    lanes = range(-(-threads // TOY_WARP) * TOY_WARP)
    # For each lane, the sum of its defined values, and whether an undefined one has joined them.
    held = [(squares[n], False) if n < threads else (0, True) for n in lanes]
    boxes, arrows = [], []
    for row, distance in enumerate((0, *TOY_DISTANCES)):
        for n in lanes[:threads] if distance else ():
            role = "fault" if held[n ^ distance][1] else "data"
            arrows.append(Arrow(f"{row - 1}:{n ^ distance}", f"{row}:{n}", role=role))
        if distance:
            pairs = [(held[n], held[n ^ distance]) for n in lanes]
            held = [(mine[0] + theirs[0], mine[1] or theirs[1]) for mine, theirs in pairs]
        for n, (total, undefined) in enumerate(held):
            role = "slack" if n >= threads else "fault" if undefined else "data"
            text = "" if n >= threads else "?" if undefined else total
            boxes.append(Box(f"{row}:{n}", n, row, text, role))
    last = len(TOY_DISTANCES)
    firsts = lanes[::TOY_WARP]
    spoilt = any(held[n][1] for n in firsts)
    norm = " + ".join("?" if held[n][1] else str(held[n][0]) for n in firsts)
    norm += " is undefined" if spoilt else f" = {sum(held[n][0] for n in firsts)}"
    boxes.append(Box("norm", 0, last + 1, norm, "wrong" if spoilt else "right", width=len(lanes)))
    arrows += [Arrow(f"{last}:{n}", "norm", role="fault" if held[n][1] else "data") for n in firsts]
    rows = ["square", *(f"^ {distance}" for distance in TOY_DISTANCES), "norm"]
    return Diagram(title, boxes, arrows, [n % TOY_WARP for n in lanes], rows)


def how_it_works() -> Html:
    return figures.figure(
        [butterfly("Eight threads make two whole warps", [1, 4, 9, 1, 4, 9, 1, 4])],
        caption="Each column is a lane, and time runs down. In the row “^ 2”, for example, each "
        "lane's partner is `lane ^ 2`. A lane adds the value that its arrow brings to the value "
        "that it already holds.",
        alt="In each of two warps of four lanes, the lanes swap and add values at a distance of 2 "
        "and then of 1, until each holds its warp's sum. The two sums are then added.",
        where="derived, with warps of 4",
        legend={"right": ""},
    )


def missing_lanes() -> Html:
    squares = [1, 4, 9, 1, 4]
    return figures.figure(
        [butterfly("Five threads leave the second warp with one lane", squares)],
        caption="The second warp's only lane asks for the values of lanes 2 and 1, which were "
        f"never launched. The norm should be {sum(squares)}.",
        alt="The first warp sums its four values. The second warp's one lane takes two values from "
        "lanes that do not exist, so its sum and the norm are undefined.",
        where="derived, with warps of 4",
        legend={"slack": "no such lane", "fault": "holds an undefined value"},
    )


def blocks(bench: Bench, sizes: tuple[int, ...]) -> Html:
    """The lanes that the shipped code launches for each size."""
    roles, rows = [], []
    for size in sizes:
        run = as_in_faiss(bench, "shipped", size)
        threads = threads_of(run)
        roles += ["read"] * threads + ["slack"] * (-threads % WARP)
        rows += [str(size)] + ["+"] * ((threads - 1) // WARP)
    return figures.figure(
        [Cells("The lanes that each size launches", roles, rows=rows)],
        caption="Each row is a warp, labelled with the vector's dimensions. The row marked + is "
        "the second warp of the block above it.",
        alt="32, 40 and 64 dimensions launch 8, 10 and 16 lanes. 33 launches a whole warp and one "
        "more lane. Only 128 launches exactly one whole warp.",
        legend={"read": "a thread", "slack": "no such lane"},
        where=run,
    )


def explorer(bench: Bench) -> Explorer:
    def scene(variant: str, dimensions: int, distance: int) -> Scene:
        run = as_in_faiss(bench, variant, dimensions)
        threads = threads_of(run)
        present = (threads - 1) % WARP + 1
        # The trace holds no shuffles, so the spread of undefined values is worked out here.
        spoilt = before = set(range(present, WARP))
        for step in DISTANCES[: DISTANCES.index(distance) + 1]:
            before, spoilt = spoilt, spoilt | {lane ^ step for lane in spoilt}

        def lanes(title: str, undefined: set[int]) -> Cells:
            roles = [
                "slack" if n >= present else "fault" if n in undefined else "read"
                for n in range(WARP)
            ]
            return Cells(title, roles, _NUMBERS, _TIPS, ticks=False)

        pairs = [
            (n ^ distance, n, "fault" if n ^ distance in before else "read") for n in range(present)
        ]
        verdict = (
            "An undefined value reaches the sum."
            if run.found("warp-misuse")
            else "Every value in the sum is defined."
        )
        return Scene(
            f"{plural(dimensions, 'dimension')}: the block has {plural(threads, 'thread')}, and "
            f"its last warp has {plural(present, 'lane')}. Here lane 0 reads lane {distance}. "
            f"{verdict}",
            [
                lanes("The last warp's lanes before this shuffle", before),
                Links(pairs),
                lanes("and after it", spoilt),
            ],
        )

    return Explorer(
        "Which lanes does the butterfly read?",
        [
            Choice("variant", "Code", ("shipped", "fixed")),
            Slider("dimensions", "Dimensions", [*range(1, 67), 128]),
            Slider("distance", "Shuffle distance", DISTANCES),
        ],
        scene,
        opening={"variant": "shipped", "dimensions": 33, "distance": 16},
        presets={str(n): {"dimensions": n} for n in (32, 33, 40, 63, 64, 128)},
        alt="The only lane of the last warp takes its value from lane 16, which does not exist.",
        where=bench.check("shipped"),
        caption="An arrow carries a value to the lane that asks for it. We worked the arrows out "
        "from `lane ^ distance`. The block's size and the verdict come from a run.",
        legend={
            "slack": "no such lane",
            "fault": "holds an undefined value",
            "read": "holds a defined value",
        },
    )
