"""The recorded trainings with LightGBM's five builds."""

from itertools import product
from typing import Any

from casebook.book.draw import tables
from casebook.cases.shared_buffer_oob.real_library import HEADER
from casebook.cases.shared_buffer_oob.upstream import BUILDS, OBJECTIVES, ROWS
from casebook.hardware.upstream.study import Results
from casebook.report.markup import Html, paragraph

ROUNDING = 1e-5
_NAMES = {"regression_l1": "L1", "quantile": "quantile"}
_FAULTS = {(HEADER, 501): "A", ("cuda_data_partition.cu", 67): "other"}


def shipped(results: Results) -> Html:
    rows = []
    for name, runs in _by_training(results).items():
        run = runs["shipped"]
        assert run["memcheck"]["status"] == "ran"
        blamed = [_FAULTS[found["file"], found["line"]] for found in run["memcheck"]["findings"]]
        # An aborted run reports no tree. The merged fix changes nothing before the leaves.
        largest = max(leaf["rows"] for leaf in runs["merged"]["leaves"])
        rows.append([name, _largest_gap(run), ", ".join(blamed) or "none", f"{largest:,}"])
    return tables.table(
        ["Objective, rows", "Gap", "Memcheck finds", "Largest leaf"],
        rows,
        caption="LightGBM as shipped. Fault A is the previous chapter's, at line 501 of "
        f"`{HEADER}`. The fault marked “other” is at line 67 of `cuda_data_partition.cu`, and has "
        "[a chapter of its own](non_monotonic_grid.ipynb).",
        where=results.where,
    )


def fixed(results: Results) -> Html:
    trainings = _by_training(results)
    from_cpu = [runs["merged"]["gap_from_cpu"] for runs in trainings.values()]
    assert min(from_cpu) > 0.1
    with_c, with_d, with_e = map(_largest_gap, list(trainings["quantile, 20,000"].values())[-3:])
    assert float(with_e) < float(with_c) < float(with_d)  # the gap that the chapter says grows
    return tables.table(
        ["Objective, rows", "Merged fix", "C fixed", "D fixed", "E fixed"],
        [
            [name, *(_largest_gap(run) for build, run in runs.items() if build != "shipped")]
            for name, runs in trainings.items()
        ],
        caption="The gap of each training. Each build also has the fixes to its left.",
        where=results.where,
    ) + paragraph(
        "The report of the crash says that with the merged fix, the GPU's predictions match the "
        "CPU's to within rounding. Our runs do not bear that out. With that fix alone, each of "
        f"these {len(from_cpu)} trainings has some prediction that is at least "
        f"{min(from_cpu):.2f} from the CPU's."
    )


def initial_scores(results: Results) -> Html:
    rows = []
    for size in ROWS[-3:]:
        runs = _builds(results, "regression_l1", size)
        cpu = runs["mended"]["cpu_initial"]
        scores = [runs[build]["cuda_initial"] for build in ("mended", "mended, and D")]
        verdicts = [tables.verdict(abs(score - cpu) < 0.01, f"{score:.3f}") for score in scores]
        rows.append([f"{size:,}", *verdicts, f"{cpu:.3f}"])
    return tables.table(
        ["Rows", "With fault D", "Fixed", "CPU"],
        rows,
        caption="The initial score of weighted L1 on CUDA, before and after fault D is fixed, "
        "beside the CPU's. Faults A to C are fixed in both CUDA builds.",
        where=results.where,
    )


def what_remains(results: Results) -> Html:
    before, runs = (results.rows("training", build=b, weighted=True) for b in list(BUILDS)[-2:])
    leaves = [leaf for run in runs for leaf in run["leaves"]]
    inner = [leaf for leaf in leaves if leaf["cuda_rule"] is not None]
    assert all(abs(leaf["value"] - leaf["cuda_rule"]) < ROUNDING for leaf in inner)
    unmended, mended = _gaps_at_the_ends(before), _gaps_at_the_ends(runs)
    assert len(unmended) == len(mended) and max(mended) < ROUNDING < min(unmended)
    assert all(run["same_tree_from_same_start"] for run in runs)
    other_trees = sum(not run["same_tree"] for run in runs)
    return paragraph(
        f"Some gaps remain with every fault fixed, so we looked at all {len(leaves)} leaves that "
        f"the last build made. In {len(mended)} of them the threshold falls on the first or the "
        "last row, which is where fault E strikes. With that fault, each of those leaves is off, "
        f"by up to {max(unmended):.1f}, and without it each holds NumPy's percentile. The "
        f"remaining gaps are all in the other {len(inner)} leaves, and they are there by design. "
        "The CUDA code interpolates between the two rows on either side of the threshold, and "
        f"those leaves match our own version of that rule to within {ROUNDING:.5f}."
    ) + paragraph(
        "LightGBM's CPU code interpolates by another rule, so it starts from a different initial "
        f"score, and in {other_trees} of these {len(runs)} trainings it then grows a different "
        "tree. Started from the CUDA code's initial score, the CPU grows the GPU's tree every time."
    )


def _gaps_at_the_ends(runs: list[dict[str, Any]]) -> list[float]:
    leaves = [leaf for run in runs for leaf in run["leaves"] if leaf["cuda_rule"] is None]
    return [abs(leaf["value"] - leaf["percentile"]) for leaf in leaves]


def _builds(results: Results, objective: str, rows: int) -> dict[str, dict[str, Any]]:
    return {
        build: results.one("training", build=build, objective=objective, rows=rows, weighted=True)
        for build in BUILDS
    }


def _by_training(results: Results) -> dict[str, dict[str, dict[str, Any]]]:
    return {
        f"{_NAMES[objective]}, {rows:,}": _builds(results, objective, rows)
        for objective, rows in product(OBJECTIVES, ROWS)
    }


def _largest_gap(run: dict[str, Any]) -> str:
    if run["ending"] != "finished":
        return str(run["ending"])
    return f"{max(abs(leaf['value'] - leaf['percentile']) for leaf in run['leaves']):.2f}"
