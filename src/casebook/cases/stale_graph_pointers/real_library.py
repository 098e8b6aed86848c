"""The chapter's account of the recorded runs of llama.cpp's backend."""

from itertools import product

from casebook.book.draw import tables
from casebook.cases.stale_graph_pointers.slots import right_slots
from casebook.hardware.upstream.study import Results
from casebook.model.run import Run
from casebook.report.markup import Html

_CODE = {"released": "As released", "graphs off": "Graphs off", "mended": "Mended"}


def compare(report: Run, results: Results) -> Html:
    """`report` is our program's run with 8-bit keys, at the driver's size."""
    ours = right_slots(report).tolist()
    rows = {keys: list[object]([f"`{keys}`"]) for keys in ("q8_0", "f16")}
    for keys, code in product(rows, _CODE):
        is_faulty = (keys, code) == ("q8_0", "released")
        for transposed in (True, False):
            run = results.one("caches", code=code, keys=keys, transposed=transposed)
            assert run["right"] == (ours if is_faulty else [True] * len(ours))
            assert run["key among values"] == is_faulty
        rows[keys].append(tables.verdict(all(run["right"]), str(sum(run["right"]))))
    return tables.table(
        ["Keys", *_CODE.values()],
        rows.values(),
        caption=f"How many of the {len(ours)} slots llama.cpp's backend leaves right, with "
        "8-bit keys (`q8_0`) or 16-bit ones (`f16`), and 16-bit values. Where it fails, the right "
        "slots are the same ones as in our program, and layer 1's last key lies at the address of "
        "layer 0's last value. llama.cpp has two layouts for its values, and both gave these "
        "results. `casebook record --upstream --all stale_graph_pointers` repeats the runs.",
        where=results.where,
    )
