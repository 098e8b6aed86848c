"""misaligned: an access whose address is not a multiple of its size."""

import numpy as np

from casebook.checker.findings import Check
from casebook.checker.ir.operations import Subscript
from casebook.checker.machine.events import Misaligned
from casebook.checker.sightings import Item, first_of


class Alignment(Check):
    def on_misaligned(self, event: Misaligned) -> None:
        wave, access = event
        dtype, stored = access.operation.dtype, access.region.allocation.dtype
        by_subscript = isinstance(access.operation.address, Subscript)
        if by_subscript and stored.names and not stored.isalignedstruct:
            return  # a packed record's fields are read a byte at a time
        needed = dtype.itemsize // (2 if dtype.kind == "c" else 1)
        vector = getattr(access.operation.address, "alignment", 0)
        needed = vector or needed
        offsets = wave.offsets(access)
        if len(bad := np.flatnonzero(offsets % needed)):
            access = access.take(bad)
            item = Item.of(access)
            kind = self.language.type_name(str(dtype))
            what = f"the {vector}-byte vector from" if vector else f"the {kind}"
            self.report(
                "misaligned",
                "error",
                access.site,
                f"{what} {item} is at byte {offsets[bad[0]]:,} of its {access.region.space} "
                f"memory, which is not a multiple of {needed}",
                "A GPU stops with a misaligned address. Round the "
                f"{'view' if by_subscript else 'data'}'s start up to {needed} bytes.",
                first_of(wave, access),
                item=item,
                count=len(bad),
                accesses=access.numbered(),
            )
