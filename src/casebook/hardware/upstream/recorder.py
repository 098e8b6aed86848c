"""`casebook record --upstream`."""

import time
from collections.abc import Callable, Mapping
from pathlib import Path

from casebook.hardware.upstream import UpstreamError, workshop
from casebook.hardware.upstream.on_checker import CheckedStudy, CheckerShop
from casebook.hardware.upstream.study import Study


def download(studies: Mapping[str, Study], cache: Path, report: Callable[[str], None]) -> None:
    for package in dict.fromkeys(p for study in studies.values() for p in study.packages):
        report(f"In the cache: {package.archive(cache)}")


def record(
    studies: Mapping[str, Study], cache: Path, everything: bool, report: Callable[[str], None]
) -> list[str]:
    """Returns the names of the studies that failed. Each keeps its earlier recording."""
    wanted = {name: study for name, study in studies.items() if everything or study.problem()}
    if not wanted:
        report("Every recording is current; --all records them again.")
        return []
    for study in wanted.values():
        study.require_readable()
    if absent := workshop.missing({need for study in wanted.values() for need in study.needs}):
        raise UpstreamError(f"this machine lacks {', '.join(absent)}")
    download(wanted, cache, report)
    failed = []
    for name, study in wanted.items():
        start = time.monotonic()
        report(f"{name}:")
        try:
            study.record(_shop(study, cache.resolve(), report))
            report(f"{name}: recorded in {time.monotonic() - start:.0f} s")
        except UpstreamError as error:
            report(f"{name}: NOT RECORDED: {error}")
            failed.append(name)
    return failed


def _shop(study: Study, cache: Path, report: Callable[[str], None]) -> workshop.Workshop:
    if isinstance(study, CheckedStudy):
        return CheckerShop(cache, report)
    return workshop.Workshop(cache, report, workshop.card()[2].replace(".", ""))
