"""The chapter's account of the recorded runs of CUB."""

from typing import Any

from casebook.book.bench import Bench
from casebook.book.draw import tables
from casebook.book.draw.scene import Tag
from casebook.hardware.upstream.study import Results
from casebook.report.markup import Html, paragraph

# By path: the width and the number of keys that send CUB down it.
INPUTS = {
    "single tile": (32, 4864),
    "multi-pass": (16, 4865),
    "onesweep": (32, 4865),
    "segmented": (32, 100),
}


def outcome(row: dict[str, Any]) -> Tag:
    if row["status"] != "no error":
        return Tag(row["status"], "fault")
    return tables.wrong_count(row["wrong"])


def _is_right(row: dict[str, Any]) -> bool:
    return outcome(row).role == "right"


def compare(bench: Bench, results: Results) -> Html:
    sorts = results.tables["sorts"]
    old, new = dict.fromkeys(row["cub"] for row in sorts)
    rows = []
    for path, (key_bits, n) in INPUTS.items():
        for call in ("", ", double buffer"):
            wanted = {
                "key_bits": key_bits,
                "n": n,
                "overwrite": bool(call),
                "segmented": path == "segmented",
            }
            theirs = [outcome(results.one("sorts", cub=cub, end=0, **wanted)) for cub in (old, new)]
            if path != "segmented":
                assert tables.outcome(bench.check(f"shipped, {path}{call}")).role == theirs[0].role
            rows.append([path + call, *theirs])
    inputs = "; ".join(
        f"{n:,} keys of {bits} bits for {path}" for path, (bits, n) in INPUTS.items()
    )

    assert all(map(_is_right, results.rows("sorts", cub=new) + results.rows("sorts", end=8)))
    at_zero, at_five = ([*map(outcome, results.rows("sorts", end=end))] for end in (0, 5))
    assert at_zero == at_five
    assert {row["status"] for row in sorts} == {"no error", "invalid argument"}
    silent = {
        row["key_bits"]
        for row in results.rows("sorts", segmented=False, status="no error")
        if row["wrong"]
    }
    table = tables.table(
        ["Path and call", f"CUB {old}", f"CUB {new}"],
        rows,
        caption=f"`SortPairs` on bits [0, 0). We used {inputs}. Recorded by "
        "`casebook record --upstream --all empty_bit_range`:",
        where=results.where,
    )
    alike = paragraph(
        f"CUB {old} shows all three outcomes, on the same calls as our reproducer. A single extra "
        "item is enough to take a call off the single-tile path, and so to break it. The silent "
        f"failure happened with keys of {' and '.join(map(str, sorted(silent)))} bits. With the "
        "version of CUDA that we used, the refused launch gives `cudaErrorInvalidValue`, whose "
        "message is “invalid argument”, and not the report's `cudaErrorInvalidConfiguration`."
    )
    further = paragraph(
        "The table's last two rows are for `DeviceSegmentedRadixSort`, which sorts many separate "
        "parts of one array, and which we do not reproduce. It fails silently even on small "
        f"inputs. We recorded {len(sorts)} sorts in all. Those on another empty range, [5, 5), "
        "came out just as those on [0, 0) did. Every sort on a range with bits in it was right, "
        f"and so was every sort by CUB {new}."
    )
    return table + alike + further
