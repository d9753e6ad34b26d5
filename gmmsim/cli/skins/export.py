"""Exporting to a file, or else to standard output."""

import os
import sys
from typing import Any

import gmmsim


def export(out: str, *, output: os.PathLike[str] | None = None, **keywords: Any) -> None:
    """
    Args:
        output: The file, whose ending picks the format. Default: standard output.
    """
    gmmsim.export(out, output or sys.stdout, **keywords)
