"""Reading a store that was left in format 1 in the middle of a drop.

There, a part's footer named the parts that it replaced. That says nothing once the part has been
copied or restored, so it counts only where this store's own last record is of an unfinished drop.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime

from gmmsim.store.parts import DamagedPart, Part
from gmmsim.store.runs import Run

_WRITTEN_AT = re.compile(r"trials/part-([0-9a-f]{16})-[0-9a-f]{8}\.parquet")


def half_dropped(parts: Sequence[Part], record_name: str, record: bytes) -> list[Part]:
    """The parts that such a drop had replaced and not yet removed. If unsure, none."""
    with suppress(ValueError, DamagedPart):
        last = Run.from_json(record)
        if last.command[:1] != ["drop"] or last.ended:
            return []
        stamp, nanoseconds, _ = record_name.removeprefix("runs/").split("-")
        began = int(datetime.fromisoformat(f"{stamp}Z").timestamp()) * 10**9 + int(nanoseconds)
        for part in parts:  # oldest first, so the first one since then is the drop's
            if (written := _WRITTEN_AT.fullmatch(part.name)) and int(written[1], 16) >= began:
                return [each for each in parts if each.name in part.footer.replaces]
    return []
