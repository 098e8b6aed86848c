"""The recorded runs of CUB on the checker."""

from typing import Any

from casebook.book.draw import libraries
from casebook.cases.empty_bit_range.real_library import INPUTS, outcome
from casebook.hardware.upstream.study import Results
from casebook.report.markup import Html, paragraph

_CALL = ("cub", "key_bits", "n", "begin", "end", "overwrite", "segmented")


def compare(checked: Results, on_gpu: Results) -> Html:
    def twin(run: dict[str, Any]) -> dict[str, Any]:
        return on_gpu.one("sorts", **{name: run[name] for name in _CALL})

    sorts = checked.tables["sorts"]
    old, new = dict.fromkeys(run["cub"] for run in sorts)
    for run in sorts:
        assert (run["status"], run["wrong"]) == (twin(run)["status"], twin(run)["wrong"])
        kinds = [one["kind"] for one in libraries.findings(run)]
        assert kinds == ["invalid-launch"] * (run["status"] != "no error")
        assert not (run["checker"]["unchecked"] and run["checker"]["launches"])
    assert all(outcome(run).role == "right" for run in checked.rows("sorts", cub=new))
    rows: list[list[Any]] = []
    empty = {}
    for path, (key_bits, n) in INPUTS.items():
        wanted = {"key_bits": key_bits, "n": n, "end": 0, "overwrite": False}
        empty[path] = run = checked.one("sorts", cub=old, **wanted)
        rows.append([path, outcome(run), outcome(twin(run))])
    assert [row[1].role for row in rows] == ["right", "wrong", "fault", "wrong"]
    (refused,) = libraries.findings(empty["onesweep"])
    assert "empty grid" in refused["message"]
    return libraries.table(
        ["Path", "Checker", "GPU"],
        rows,
        f"`SortPairs` of CUB {old} on bits [0, 0), with separate output arrays.",
        checked,
        on_gpu,
    ) + paragraph(
        f"The checker shows all three outcomes. We ran {len(sorts)} sorts on it, by both calls and "
        "both versions of CUB, and each gave the same status and the same number of wrong items "
        f"as on the GPU. So CUB {new} is right in every one. The checker's only finding is the "
        "`invalid-launch` of onesweep's empty grid. It has nothing to say of the wrong answers, "
        "which come from no bad access, so only a test of the result can catch those."
    )
