from casebook.book.bench import Bench
from casebook.book.draw import figures, panels
from casebook.book.draw.explorer import Choice, Explorer, Slider
from casebook.book.draw.scene import Arrow, Box, Diagram, Scene
from casebook.model.run import Run
from casebook.report.markup import Html, plural


def how_it_works(run: Run) -> Html:
    return figures.figure(
        [panels.blocks(run, "out"), panels.memory(run, "out")],
        caption="Each block writes its own part of `out`.",
        alt="A row of blocks, above an array in which every item is written.",
        where=run,
    )


def mechanism(run: Run) -> Html:
    """`run` has only a few values, so that each thread can have an arrow."""
    assert run.trace is not None
    writes, count = run.trace.select("out"), len(run.outputs["got"])
    boxes = [Box(f"thread {t}", t, 0, t) for t in range(count + 1)]
    boxes += [Box(f"item {i}", i, 1, i, "data" if i < count else "slack") for i in range(count + 1)]
    arrows = [
        Arrow(f"thread {one.thread}", f"item {one.index}", role=panels.role_of([one]))
        for one in writes
    ]
    return figures.figure(
        [Diagram("Which thread writes which item", boxes, arrows, rows=["thread", "out"])],
        caption="An arrow goes from each thread that passes the guard to the item that it writes.",
        alt="A row of threads above a row of items, with an arrow for each write.",
        where=run,
        legend={"slack": "past the end"},
    )


def explorer(bench: Bench) -> Explorer:
    def scene(variant: str, n: int) -> Scene:
        run = bench.check(variant=variant, n=n)
        verdict = "shows" if bench.case.shows_fault(run) else "does not show"
        return Scene(
            f"With {plural(n, 'value')}, the fault {verdict} in `{variant}`.",
            [panels.memory(run, "out", launch=0)],
        )

    return Explorer(
        "Which items are written?",
        [Choice("variant", "Code", bench.case.variants), Slider("n", "Values", range(92, 101))],
        scene,
        opening={"variant": "shipped", "n": 100},
        presets={"Whole blocks": {"n": 96}},
        alt="The items of the output, marked by whether a thread wrote them.",
        where=bench.check(),
    )
