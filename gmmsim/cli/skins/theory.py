"""Printing theory's answers."""

from typing import Any

import gmmsim
from gmmsim.cli.output import print_json


def theory(*overrides: str, json: bool = False, **keywords: Any) -> None:
    found = gmmsim.theory(*overrides, **keywords)
    if json:
        print_json(found)
    else:
        print(found.text)
