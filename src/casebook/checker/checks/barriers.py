"""divergent-barrier: threads that should meet at one barrier, and do not."""

from collections.abc import Sequence
from types import FrameType

from casebook.checker.state import Site, is_ours, now, site_at, site_of
from casebook.checker.threads import Block, Thread

_BRANCH = "Every thread must reach the same barrier: move it out of the branch or the uneven loop."


def calls(frame: FrameType | None) -> list[tuple[str, int]]:
    """Where a thread is, innermost first. Device functions are inlined, so callers count."""
    places = []
    while frame and not is_ours(frame.f_code.co_filename):
        places.append((frame.f_code.co_filename, frame.f_lineno))
        frame = frame.f_back
    return places


def check_same(waiting: Sequence[Thread]) -> None:
    first = waiting[0]
    expected = calls(first.frame)
    for other in waiting:
        if (found := calls(other.frame)) != expected:
            # Blame the point at which their paths part.
            pairs = zip(reversed(expected), reversed(found), strict=False)
            here, there = next(
                (pair for pair in pairs if pair[0] != pair[1]), (expected[0], found[0])
            )
            now.session.report(
                "divergent-barrier",
                "error",
                site_at(*min(here, there)),
                f"{first} waits at line {here[1]}, while {other} waits at line {there[1]}",
                _BRANCH,
                [site_at(*place) for place in (here, there, expected[0], found[0])],
                thread=other,
            )
            return


def check_all_came(block: Block, site: Site) -> None:
    if block.alive < len(block.threads):
        gone = next(thread for thread in block.threads if thread.finished)
        now.session.report(
            "divergent-barrier",
            "warning",
            site,
            f"{gone} finished without reaching this barrier, as did "
            f"{len(block.threads) - block.alive - 1} more of its block",
            "Current cards count a finished thread as arrived, but CUDA does not promise it. "
            "Guard the work and not the barrier.",
            thread=gone,
        )


def report_left_grid(gone: Thread, waiting: Thread) -> None:
    now.session.report(
        "divergent-barrier",
        "error",
        site_of(waiting.frame),
        f"{gone} finished without reaching this grid barrier, where the others may wait for ever",
        "Every thread of the grid must call sync(). Guard the work and not the barrier.",
        thread=gone,
    )
