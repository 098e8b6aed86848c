"""The chapter's account of the recorded runs of vLLM's kernel."""

from typing import Any

from casebook.book.draw import tables
from casebook.book.draw.scene import Tag
from casebook.cases.nan_from_padding.pictures import OLD_FLOATS, PAGE
from casebook.cases.nan_from_padding.upstream import MENDED, RELEASES
from casebook.hardware.upstream.study import Results
from casebook.report.markup import Html

LENGTHS = range(1, 65)
_NAMES = {"0": "0", "60000": "60,000", "inf": "infinity", "nan": "NaN", "float32": OLD_FLOATS}


def _spoilt(run: dict[str, Any]) -> Tag:
    assert not run["wrong"] and all(length % PAGE for length in run["not finite"])
    count = len(run["not finite"])
    return tables.verdict(not count, f"{count} of {len(LENGTHS)}" if count else "none")


def sweeps(results: Results) -> Html:
    assert not any(run["not finite"] for run in results.rows("sweeps", release="0.1.5"))
    rows = []
    for run in results.rows("sweeps", release="0.1.4"):
        given = {cache: run[cache] for cache in ("keys", "values")}
        assert bool(run["not finite"]) == (run["values"] in ("inf", "nan", "float32"))
        runs = [results.one("sweeps", release=release, **given) for release in RELEASES]
        rows.append([_NAMES[run["keys"]], _NAMES[run["values"]], *map(_spoilt, runs)])
    return tables.table(
        ["Keys' padding", "Values' padding", *RELEASES],
        rows,
        caption="How many of the lengths from 1 to 64 give an output that is not finite, in each "
        "release of vLLM. A multiple of 16 never does, and every finite output is right. The "
        "command `casebook record --upstream --all nan_from_padding` repeats these runs.",
        where=results.where,
    )


def reuse(results: Results) -> Html:
    small, large = runs = results.rows("reuse")
    assert small["not finite"] and large["zeros"] == large["bytes"] // 2
    return tables.table(
        ["Bytes", "float16 numbers", "Zeros", "Not finite"],
        [
            [f"{n:,}" for n in (run["bytes"], run["bytes"] // 2, run["zeros"], run["not finite"])]
            for run in runs
        ],
        caption="What `cudaMalloc` handed back, just after the same program had freed as many "
        "bytes of float32 numbers. The small allocation still held old data, and the large one had "
        "been cleared.",
        where=results.where,
    )


def machine_code(results: Results) -> Html:
    digests = {row["build"]: row["sha256"] for row in results.rows("machine code")}
    assert digests["0.1.4"] != digests["0.1.5"] == digests[MENDED]
    assert not any(run["findings"] for run in results.rows("memcheck"))
    names = {"0.1.4": "0.1.4", "0.1.5": "0.1.5, with `<=`", MENDED: "0.1.5, with `<`"}
    return tables.table(
        ["vLLM's kernel", "Checksum of its machine code"],
        [[names[build], f"`{digest[:12]}`"] for build, digest in digests.items()],
        caption="The float16 kernel for keys and values of 128 numbers, and pages of 16 slots. "
        "The last two builds are the same, byte for byte.",
        where=results.where,
    )
