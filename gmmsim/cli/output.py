"""What several commands print."""

import json
import math
import shlex
from typing import Any


def print_json(content: Any) -> None:
    print(json.dumps(_finite(content), indent=2))


def point_to_report(out: str) -> None:
    print(f"`gmmsim report {shlex.quote(out)}` writes its report and figures anew.")


def _finite(value: Any) -> Any:
    """JSON has no NaN or infinity."""
    if isinstance(value, dict):
        return {key: _finite(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(each) for each in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
