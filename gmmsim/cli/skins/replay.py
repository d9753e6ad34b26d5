"""Printing a replayed row beside the stored one."""

from typing import Any

import gmmsim
from gmmsim.cli.output import print_json


def replay(out: str, trial_id: str, *, json: bool = False, **keywords: Any) -> int:
    found = gmmsim.replay(out, trial_id, **keywords)
    row, differing = found["row"], found["stored"]
    if json:
        print_json(found)
    else:
        for name, value in row.items():
            stored = f"   but stored: {differing[name]!s:.100}" if name in differing else ""
            print(f"{name:<20}{value!s:.100}{stored}")
        verdict = f"differs in {', '.join(differing)}" if differing else "matches the stored row"
        print(f"\nThe replay {verdict}.")
        for cause in filter(None, (found["libraries"], found["processor"])):
            print(cause)
    return 1 if differing or row["status"] != "ok" else 0
