"""Run the book's programs on a GPU, and save the results for readers who have none."""

import argparse
import sys
from pathlib import Path

from casebook.commands import needs_dependencies, say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "names",
        nargs="*",
        metavar="NAME",
        help="only these: cases, corpus, gallery, hunt, mysteries",
    )
    add("--check", action="store_true", help="run nothing; exit with 1 if a recording is stale")
    add("--all", action="store_true", help="record the current ones again too")
    add("--upstream", action="store_true", help="build and record the real libraries instead")
    add("--backend", choices=("gpu", "cpu"), help="with --upstream: cpu runs them on the checker")
    add("--download", action="store_true", help="with --upstream: fill the cache, and stop")
    add("--cache", type=Path, metavar="DIR", help="for --upstream (default: ~/.cache/gpu-casebook)")


@needs_dependencies
def run(arguments: argparse.Namespace) -> int:
    from casebook.hardware.gpu import Unavailable
    from casebook.hardware.upstream import UpstreamError

    try:
        if (arguments.backend or arguments.download or arguments.cache) and not arguments.upstream:
            raise LookupError("--backend, --download and --cache go with --upstream")
        if arguments.check:
            return _check(arguments.names, arguments.upstream, arguments.backend)
        return _upstream(arguments) if arguments.upstream else _programs(arguments)
    except (LookupError, ValueError, OSError, Unavailable, UpstreamError) as error:
        print(f"casebook record: {error}", file=sys.stderr)
        return 2


def _check(names: list[str], only_upstream: bool, backend: str | None) -> int:
    from casebook.book import catalogue

    def problems(where: str, flags: str, lenient: bool) -> list[str]:
        studies = catalogue.studies(names, lenient, where) if backend in (None, where) else {}
        found = {name: study.problem() for name, study in studies.items()}
        return [f"{name} ({flags}): {problem}" for name, problem in found.items() if problem]

    stale = problems("gpu", "--upstream", not only_upstream)
    for name, recordings in ({} if only_upstream else catalogue.recordings(names)).items():
        stale += [f"{name}/{missing.name}: {missing.reason}" for missing in recordings.stale()]
    for name, typed in ({} if only_upstream else catalogue.transcripts(names)).items():
        stale += [f"{name}/{missing.name}: {missing.reason}" for missing in typed.stale()]
    if stale:
        stale.append("On a GPU, run `casebook record`, with --upstream for those marked so.")
    if on_checker := problems("cpu", "--upstream --backend cpu", backend is None):
        stale += [*on_checker, "For those, run `make libraries`, which needs no GPU."]
    say("\n".join(stale) or "Every recording is current.")
    return 1 if stale else 0


def _programs(arguments: argparse.Namespace) -> int:
    from casebook.book import catalogue
    from casebook.hardware.recorder import record

    failed = record(catalogue.recordings(arguments.names), everything=arguments.all, report=say)
    for name, typed in catalogue.transcripts(arguments.names).items():
        failed += [f"{name}/{one}" for one in typed.record(arguments.all, say)]
    say(f"Not recorded: {', '.join(failed)}" if failed else "Every recording is current.")
    return 1 if failed else 0


def _upstream(arguments: argparse.Namespace) -> int:
    from casebook import toolkit
    from casebook.book import catalogue
    from casebook.hardware.upstream import recorder

    studies = catalogue.studies(arguments.names, backend=arguments.backend or "gpu")
    cache = arguments.cache or toolkit.cache_folder()
    if arguments.download:
        recorder.download(studies, cache, say)
        return 0
    return 1 if recorder.record(studies, cache, arguments.all, say) else 0
