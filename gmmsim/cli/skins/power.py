"""Putting a planned sample size into words."""

import math
import os
import sys
import textwrap
from contextlib import redirect_stdout
from dataclasses import fields
from typing import Any

import gmmsim
from gmmsim.api.plans import Power
from gmmsim.cli.output import print_json
from gmmsim.cli.skins.fit import components_table
from gmmsim.reports.tables.text_table import TextTable
from gmmsim.spec.numbers import written


def power(data: os.PathLike[str], *overrides: str, json: bool = False, **keywords: Any) -> None:
    with redirect_stdout(sys.stderr):  # Ray prints its news of lost nodes
        found = gmmsim.power(data, overrides=overrides, **keywords)
    paths = {name: str(path) for name in ("figure", "report") if (path := getattr(found, name))}
    if json:
        names = [each.name for each in fields(found) if each.name != "fit"]
        print_json({name: getattr(found, name) for name in names} | paths)
        return
    sections = [components_table(found.fit).as_text()] if found.fit else []
    notes = [note for note in found.fit.notes if note not in found.cautions] if found.fit else []
    sections += [textwrap.fill(each, 100) for each in (*notes, *_sentences(found), *found.cautions)]
    if found.curve:
        rows = [[_size(each["n"]), f"{each['power']:.0%}"] for each in found.curve]
        sections.append(
            TextTable("Power against n, from the fitted curve", ["n", "power"], rows).as_text()
        )
    if paths:
        sections.append("\n".join(f"{name}: {path}" for name, path in paths.items()))
    print("\n\n".join(sections))


def _sentences(found: Power) -> list[str]:
    aim = f"To {found.goal} in {100 * found.level:g}% of studies"
    if found.n_star is None:
        said = [f"{aim}, no sample size can be given: the answer is {found.status}."]
    else:
        interval = f"{_size(found.low)} to {_size(found.high)}"
        if_so = ", if the pilot's fit is the truth" if found.fit else ""
        said = [f"{aim}, you need about {_size(found.n_star)} observations ({interval}){if_so}."]
    if found.pilot_low is not None:
        said[0] += (
            f" The pilot itself allows anything from {_size(found.pilot_low)} "
            f"to {_size(found.pilot_high)}."
        )
    if found.pilot_too_small:
        said[0] += " The pilot is too small to plan from."
    if found.pilot_p_value is not None:
        said.append(f"On the pilot itself, that test gives p = {found.pilot_p_value:.2g}.")
    return said


def _size(n: float | None) -> str:
    return "unbounded" if n is None or not math.isfinite(n) else written(round(n))
