"""overflow: an integer that lost bits and leads to an index, or a float16 that became infinite."""

from casebook.checker.findings import Check
from casebook.checker.machine.events import HalfOverflowed, WrapUsed
from casebook.checker.sightings import sighting


class Overflow(Check):
    def on_wrap_used(self, event: WrapUsed) -> None:
        wave, wrap, site, threads = event
        place = f"line {site.line}" + f" of {site.file}" * (site.file != wrap.site.file)
        self.report(
            "overflow",
            "warning",
            wrap.site,
            f"{wrap.before:,} does not fit in {wrap.dtype} and becomes {wrap.after:,}; {place} "
            "indexes with a value that wrapped here",
            "Keep it in 64 bits. If it is meant to wrap, say so with a mask.",
            sighting(wave, threads[0], site),
            others=[site],
            count=len(threads),
        )

    def on_half_overflowed(self, event: HalfOverflowed) -> None:
        wave, site, threads, value = event
        self.report(
            "overflow",
            "warning",
            site,
            f"{value:,.6g} becomes infinite, since float16 ends at 65,504",
            "Widen to float32 before the arithmetic, and not after it.",
            sighting(wave, threads[0], site),
            count=len(threads),
        )
