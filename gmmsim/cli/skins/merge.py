"""Saying what a merge added."""

from typing import Any

import gmmsim
from gmmsim.cli.output import point_to_report


def merge(*stores: str, output: str, **keywords: Any) -> None:
    merged = gmmsim.merge(stores, output, **keywords)
    print(
        f"{output} has {merged['trials']:,} trials: {merged['added']:,} were added, and "
        f"{merged['repeated']:,} repeated rows were left out."
    )
    point_to_report(output)
