"""Saying where a report and its figures were written."""

import sys
from typing import Any

import gmmsim


def report(out: str, **keywords: Any) -> int:
    written = gmmsim.report(out, **keywords)
    for figure in written.figures:
        print(f"figure: {figure}")
    print(f"report: {written.page}")
    for fault in written.faults:
        print(f"error: {fault}", file=sys.stderr)
    return 1 if written.faults else 0
