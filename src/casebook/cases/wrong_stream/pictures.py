from dataclasses import replace

import numpy as np

from casebook.book.bench import Bench
from casebook.book.draw import figures, panels, tables
from casebook.book.draw.explorer import Choice, Explorer, Slider
from casebook.book.draw.scene import Arrow, Box, Cells, Diagram, Scene, Table, Tag
from casebook.cases.wrong_stream import CALLERS
from casebook.model.run import Run
from casebook.report.markup import Html, plural

STREAMS = ("default", "blocking", "non-blocking")
# By how many layers the caller's stream trails the default stream.
LAGS = {-1: "one layer ahead", 0: "keeping pace", 1: "one layer behind", 2: "two layers behind"}

_BYTES_SHOWN = 4


def how_it_works(run: Run) -> Html:
    assert run.trace is not None
    reads = {a.index: int(a.value.real) for a in run.trace.select("packed", launch=0)}
    stores = [a for a in run.trace.select("weights", launch=0) if a.thread < _BYTES_SHOWN]
    packed = [f"0x{reads[index]:02x}" for index in range(_BYTES_SHOWN)]
    weights = _unpacked(run)[0, : 2 * _BYTES_SHOWN]
    return figures.figure(
        [
            replace(panels.values("packed: a thread for each byte", packed, "read"), ticks=False),
            panels.links(stores),
            panels.values("weights: the buffer that every layer reuses", weights, "write"),
        ],
        caption="Unpacking the first four bytes of a layer. Each hexadecimal digit is one 4-bit "
        "code. In our format, a weight is its code minus 8, times a scale, which here is 1.",
        alt="Four bytes each point to two of eight weights.",
        where=run,
    )


def _values(run: Run, name: str, launch: int) -> list[float]:
    assert run.trace is not None
    by_index = {a.index: a.value.real for a in run.trace.select(name, launch=launch)}
    return [by_index[index] for index in sorted(by_index)]


def _unpacked(run: Run) -> np.ndarray:
    """What each layer's `unpack` stores. Every second launch is one."""
    return np.array([_values(run, "weights", 2 * n) for n in range(len(run.outputs["got"]))])


def _sources(layers: int, lag: int) -> list[int]:
    """For each layer, the latest `unpack` before its `multiply`; -1 is the last pass's last."""
    return [min(layer + lag, layers - 1) for layer in range(layers)]


def outputs_at(run: Run, lag: int) -> np.ndarray:
    """What the launches of this run would give if the caller's stream trailed by `lag` layers."""
    weights, x = _unpacked(run), np.array(_values(run, "x", 1))
    return np.asarray(weights[_sources(len(weights), lag)].reshape(len(weights), -1, len(x)) @ x)


def one_stream(run: Run) -> Html:
    """Of the fixed program, whose layers each get their own weights."""
    layers = len(run.outputs["got"])
    kernels = [launch.kernel for launch in run.launches[: 2 * layers]]
    assert run.clean and kernels == ["unpack", "multiply"] * layers
    boxes, arrows = [], []
    for layer in range(layers):
        unpack, held, multiply = (f"{name} {layer}" for name in ("unpack", "held", "multiply"))
        boxes += [
            Box(unpack, 0, 2 * layer, f"unpack layer {layer}", "write"),
            Box(multiply, 0, 2 * layer + 1, f"multiply layer {layer}", "read"),
            Box(held, 1, 2 * layer, f"layer {layer}'s weights", height=2),
        ]
        arrows += [Arrow(unpack, held, role="write"), Arrow(held, multiply, role="read")]
    columns = ["the caller's stream", "the buffer"]
    return figures.figure(
        [Diagram("Three layers in one stream. Time runs down", boxes, arrows, columns)],
        caption="The stream runs its kernels in order, so each multiplication finds its own "
        "layer's weights in the buffer.",
        alt="In one stream, each layer's unpack fills the buffer, and its multiply reads it.",
        where=run,
    )


def two_streams(run: Run) -> Html:
    """The order in which the shipped program's launches run when the caller's stream is busy."""
    assert run.found("stream-race")
    layers = len(run.outputs["got"])
    boxes = [Box("busy", 2, 0, "still busy with earlier work", "idle", height=layers)]
    arrows = []
    for layer, source in enumerate(_sources(layers, lag=layers - 1)):
        unpack, held, multiply = (f"{name} {layer}" for name in ("unpack", "held", "multiply"))
        role = "read" if source == layer else "fault"
        rows = 1 + layers if layer == source else 1
        boxes += [
            Box(unpack, 0, layer, f"unpack layer {layer}", "write"),
            Box(held, 1, layer, f"layer {layer}'s weights", height=rows),
            Box(multiply, 2, layers + layer, f"multiply layer {layer}", role),
        ]
        arrows += [Arrow(unpack, held, role="write"), Arrow(f"held {source}", multiply, role=role)]
    columns = ["stream 0", "the buffer", "the caller's stream"]
    return figures.figure(
        [Diagram("The same launches in two streams. Time runs down", boxes, arrows, columns)],
        caption="Each stream keeps its own order, but neither waits for the other. The weights of "
        "layers 0 and 1 are overwritten before anything has read them.",
        alt="Stream 0 unpacks all three layers while the caller's stream is busy. All three "
        "multiplications then read layer 2's weights.",
        where="derived, for a caller whose stream is busy",
        legend={"fault": "gets another layer's weights"},
    )


def _timeline(sources: list[int], lanes: tuple[str, str]) -> Cells:
    """`lanes` names the stream of `unpack`, and that of `multiply`."""
    unpacks = [((layer, 0), lanes[0], "write", f"U{layer}") for layer in range(len(sources))]
    multiplies = [
        ((source, 1), lanes[1], "read" if source == layer else "fault", f"M{layer}")
        for layer, source in enumerate(sources)
    ]
    steps, rows = sorted(unpacks + multiplies, key=lambda step: step[0]), ("stream 0", "caller's")
    grid = [step[2:] if step[1] == row else ("idle", "") for row in rows for step in steps]
    roles, labels = zip(*grid, strict=True)
    title = "Launches in the order they run: U is unpack, M is multiply"
    return Cells(title, roles, labels, columns=len(steps), rows=rows, ticks=False)


def explorer(bench: Bench) -> Explorer:
    def scene(variant: str, stream: str, lag: int) -> Scene:
        run = bench.check(variant=variant, stream=stream)
        races, expected = run.found("stream-race"), run.outputs["expected"]
        lag = lag if races else 0
        sources, got = _sources(len(expected), lag), outputs_at(run, lag)
        callers = "stream 0" if stream == "default" else "caller's"
        lanes = (callers if variant == "fixed" else "stream 0", callers)
        rows = [
            [
                layer,
                f"layer {source}" if source >= 0 else "the last pass",
                tables.verdict((got[layer] == expected[layer]).all(), f"{got[layer, 0]:g}"),
            ]
            for layer, source in enumerate(sources)
        ]
        wrong = int((got != expected).any(axis=1).sum())
        if wrong:
            sentence = (
                f"Nothing orders the streams, and {plural(wrong, 'layer gets', 'layers get')}"
            )
            sentence += " another layer's weights."
        elif races:
            sentence = "Every layer is right, but only by luck: nothing orders the streams."
        elif lanes[0] == lanes[1]:
            sentence = "Every launch is in one stream, so this is the only order."
        else:
            sentence = "A blocking stream takes turns with stream 0, so this is the only order."
        table = Table("", ["Layer", "Uses the weights of", "First output"], rows)
        return Scene(sentence, [_timeline(sources, lanes), table])

    def shipped(stream: str, lag: int) -> dict[str, object]:
        return {"variant": "shipped", "stream": stream, "lag": lag}

    return Explorer(
        "Whose weights does each layer get?",
        [
            Choice("variant", "Code", ("shipped", "fixed")),
            Choice("stream", "Caller's stream", STREAMS),
            Slider("lag", "Caller's pace", LAGS),
        ],
        scene,
        opening=shipped("non-blocking", 2),
        presets={
            "a busy caller": shipped("non-blocking", 2),
            "right by luck": shipped("non-blocking", 0),
            "the library's tests": shipped("default", 2),
        },
        alt="All three unpacks run before any multiply, so every layer gets layer 2's weights.",
        where=bench.check("busy"),
        caption="The pace matters only where the checker finds that nothing orders the two "
        "streams. We then rearrange the launches ourselves, and work out the outputs from the "
        "weights that the checker saw.",
        legend={"idle": "", "write": "unpacks", "read": "multiplies", "fault": "wrong weights"},
    )


def how_often(bench: Bench) -> object:
    rows: list[list[str | Tag]] = []
    for caller in CALLERS:
        rows.append([caller])
        for run in bench.hardware(f"shipped, {caller}"), bench.cpp(f"shipped, {caller}"):
            if not isinstance(run, Run):
                return run
            wrong, tried = (int(run.outputs[name].item()) for name in ("wrong", "tried"))
            rows[-1].append(tables.verdict(not wrong, str(wrong)))
    return tables.table(
        ["Caller", "numba", "C++"],
        rows,
        caption=f"How many of {tried} runs of the shipped code were wrong. A race depends on "
        "timing, and our other experiments were using the same GPU, so the counts for numba and "
        "C++ need not agree.",
        where=bench.hardware_label("shipped, CUDA graph"),
    )
