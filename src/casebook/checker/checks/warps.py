"""warp-misuse: a mask that does not match the lanes that really take part."""

from collections import defaultdict

import numpy as np

from casebook.checker.findings import Check, Findings
from casebook.checker.ir import operations as ops
from casebook.checker.machine.events import TaintUsed, WarpCall, WarpStuck, WaveEnded
from casebook.checker.machine.grid import WARP
from casebook.checker.machine.taint import Taint
from casebook.checker.machine.wave import Wave
from casebook.checker.sightings import Sighting, sighting
from casebook.checker.stops import Site

_MASK = "A mask must name exactly the lanes that make the call, and each must pass the same mask."
_EVERY_LANE = 2**32 - 1


class _Absent(Taint):
    """Taking an absent lane's value and throwing it away is common, and fine."""

    uses = frozenset({"index", "condition", "print", "store"})
    from_absent_lanes = is_made_up = True


class Warps(Check):
    taints = (_Absent(),)

    def __init__(self, findings: Findings) -> None:
        super().__init__(findings)
        # For each line, the mask that each thread last gave there, if it was not the full one.
        self._masks: dict[Wave, dict[Site, np.ndarray]] = defaultdict(dict)

    def on_warp_call(self, event: WarpCall) -> None:
        wave, name, site, threads, masks, *_ = event
        if name == "activemask":
            return
        if name == "mma_sync" and len(short := threads[event.present != _EVERY_LANE]):
            self.report(
                "warp-misuse",
                "error",
                site,
                f"{wave.thread(short[0])} multiplies matrices without the whole of its warp",
                "Each of the 32 lanes holds a part of each matrix. Launch whole warps, and let a "
                "warp return or branch only as a whole.",
                sighting(wave, short[0], site),
                count=len(short),
            )
        if site in self._masks[wave]:
            self._check_finished_lanes(event, self._masks[wave][site])
        elif (masks == _EVERY_LANE).all():
            return
        self._masks[wave].setdefault(site, np.full(len(wave.alive), _EVERY_LANE, np.int64))[
            threads
        ] = masks
        if len(left_out := np.flatnonzero(masks >> (threads & 31) & 1 == 0)):
            slot, mask = threads[left_out[0]], masks[left_out[0]]
            message = f"lane {slot % WARP} calls {self._calling(name, mask)}, which leaves it out"
            self._misuse(message, sighting(wave, slot, site), count=len(left_out))

    def on_warp_stuck(self, event: WarpStuck) -> None:
        doing = f"waits at line {event.other_site.line}"
        if event.other_call:
            doing = f"calls {self._calling(*event.other_call)}"
        self._misuse(
            f"lane {event.thread % WARP} calls {self._calling(event.name, event.mask)}, but lane "
            f"{event.other % WARP} {doing}",
            sighting(event.wave, event.thread, event.site),
            sighting(event.wave, event.other, event.other_site),
        )

    def on_taint_used(self, event: TaintUsed) -> None:
        wave, origin, at = event.wave, event.origin, event.positions[0]
        if origin.taint not in self.taints:
            return
        shuffle = origin.operation
        assert isinstance(shuffle, ops.WarpCall)
        (lane, mask), used = (each[at] for each in origin.operands), event.operation.site
        slot = (origin.threads[at] - wave.first) % len(wave.alive)
        if not wave.exists[slot - slot % WARP + lane]:
            why, fix = (
                "does not exist",
                "Launch whole warps, with a neutral value in the spare lanes",
            )
        elif mask >> lane & 1:
            why, fix = (
                "has finished",
                "Keep idle lanes from returning, and give them a neutral value",
            )
        else:
            why, fix = "is not in the mask", "Have that lane make the call, and name it in the mask"
        self.report(
            "warp-misuse",
            "error",
            shuffle.site,
            f"{self.language.warp_prefix}{shuffle.function} gives lane {slot % WARP} the value of "
            f"lane {lane}, which {why}; line {used.line} uses the result",
            f"The value is undefined. {fix}, or ignore what comes from it.",
            sighting(wave, slot, shuffle.site),
            others=[used],
            count=len(event.positions),
        )

    def on_wave_ended(self, event: WaveEnded) -> None:
        self._masks.pop(event.wave, None)

    def _check_finished_lanes(self, event: WarpCall, earlier: np.ndarray) -> None:
        """A mask may name lanes that have finished, unless they made this very call without us."""
        wave, name, site, threads, masks, present, _ = event
        named = (masks & ~present) * (masks >> (threads & 31) & 1)
        short = np.flatnonzero(named)
        lanes, callers = np.arange(WARP), threads[short, None]
        others = callers - callers % WARP + lanes
        spurned = (named[short, None] >> lanes & 1 == 1) & (
            earlier[others] >> callers % WARP & 1 == 0
        )
        if len(pairs := np.argwhere(spurned & ~wave.alive[others])):
            at, lane = pairs[0]
            slot, other = callers[at, 0], others[at, lane]
            self._misuse(
                f"lane {slot % WARP} calls {self._calling(name, masks[short[at]])}, but lane "
                f"{lane} calls it with mask {earlier[other]:#010x}",
                sighting(wave, slot, site),
                sighting(wave, other, site),
            )

    def _calling(self, name: str, mask: int) -> str:
        if name == "mma_sync":
            return "for a matrix product, which takes the whole warp"
        return f"{self.language.warp_prefix}{name} with mask {mask:#010x}"

    def _misuse(self, message: str, *sightings: Sighting, count: int = 1) -> None:
        sites = [each.site for each in sightings]
        self.report(
            "warp-misuse", "error", sites[0], message, _MASK, *sightings, others=sites, count=count
        )
