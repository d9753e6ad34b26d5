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
    sections = [textwrap.fill(each, 100) for each in _sentences(found)]
    if found.fit:
        sections += [textwrap.fill(found.fit.summary, 100), components_table(found.fit).as_text()]
    notes = [note for note in found.fit.notes if note not in found.cautions] if found.fit else []
    sections += [textwrap.fill(each, 100) for each in (*notes, *found.cautions)]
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
    simulated = (
        f"about {_size(found.n_star)} observations ({_size(found.low)} to {_size(found.high)})"
    )
    if found.n_star is None and found.high is not None:
        simulated = f"at most {_size(found.high)} observations"
    if found.pilot_high == math.inf:
        said = [_open_range(found, aim)]
    elif found.n_star is None and found.high is None:
        said = [f"{aim}, no sample size can be given: the answer is {found.status}."]
    elif found.pilot_high is None:
        if_so = ", if the pilot's fit is the truth" if found.fit else ""
        said = [f"{aim}, you need {simulated}{if_so}."]
    else:
        allowed = f"from {_size(found.pilot_low)} to" if found.n_star else "up to"
        said = [
            f"{aim}, you need {simulated}, if the pilot's fit is the truth. The pilot allows "
            f"anything {allowed} {_size(found.pilot_high)}"
            + (", so it is too small to plan from." if found.pilot_too_small else ".")
        ]
    if (p := found.pilot_p_value) is not None:
        said.append(
            f"On the pilot itself, that test gives p {f'= {p:.2g}' if p > 1e-3 else '< 0.001'}."
        )
    return said


def _open_range(found: Power, aim: str) -> str:
    least = f" from {_size(found.pilot_low)} up" if found.pilot_low else ""
    advice = "To plan for groups that you expect, give a mixture file."
    if found.pilot_rows_needed:
        advice = (
            f"A pilot of about {found.pilot_rows_needed:,} rows would settle it, if the groups are "
            f"as far apart as they look; closer ones take more. {advice}"
        )
    return (
        f"{aim}, no sample size can be given. The pilot allows groups that cannot be told apart, "
        f"and so any size{least}. {advice}"
    )


def _size(n: float | None) -> str:
    return "unbounded" if n is None or not math.isfinite(n) else written(round(n))
