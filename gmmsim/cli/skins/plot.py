"""Writing a figure, and printing its caption if the figure has none."""

import logging
import os
import warnings
from typing import Any

import gmmsim

log = logging.getLogger(__name__)


def plot(*stores: str, output: os.PathLike[str], **keywords: Any) -> None:
    with warnings.catch_warnings(record=True) as caught:
        figure = gmmsim.plot(*stores, output=output, **keywords)
    for message in dict.fromkeys(str(each.message) for each in caught):
        log.warning("%s", message)  # such as a glyph that the font lacks
    print(f"figure: {output}")
    if keywords.get("caption") is False:
        print(f"caption: {figure.get_label()}.")
