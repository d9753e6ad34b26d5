"""Listing the studies under their topics."""

from typing import Any

import gmmsim


def studies(**keywords: Any) -> None:
    descriptions = gmmsim.studies(**keywords)
    width = max(map(len, descriptions)) + 2
    sections = (
        "\n".join([topic, *(f"  {name:<{width}}{descriptions[name]}" for name in names)])
        for topic, names in sorted(descriptions.topics.items())
    )
    print("\n\n".join(sections))
