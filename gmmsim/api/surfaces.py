"""One smooth n* over all the numeric axes of a store."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from gmmsim.api.declaration import command
from gmmsim.api.reading import read_labelled
from gmmsim.api.rows import Rows, Summary, tabled
from gmmsim.errors import InputError
from gmmsim.reports.rows import best_row, factor_rows, n_star_row, surface_row
from gmmsim.reports.tables import surfaces as surface_tables
from gmmsim.reports.wording import Wording
from gmmsim.results.nodes import At, NStar, all_n_stars, best_along, n_stars_at
from gmmsim.results.reading import Reading
from gmmsim.results.snapshot import Results
from gmmsim.results.surfaces import surfaces_of
from gmmsim.store.media.location import Out


@command(like="boundary", without=["along"])
def surface(
    out: Out, *, at: At | Iterable[At] | None = None, best: str | None = None, **reading: Any
) -> Summary:
    """One smooth n* over all numeric axes, and its law.

    Args:
        at: Where to give n*, such as mu1=2,d=10. Several may be given. Default: each combination
            that was tried. In Python, also a mapping such as {"mu1": 2, "d": 10}.
        best: Find where along this axis n* is least, for each combination of the others.

    Returns:
        `points` are `Rows` of n*. `surfaces` has one entry for each combination of the settings
        that are not numbers. `law` is that of the only surface, and `check` that of the one that
        fits worst, whose `apart` lists the combinations at a kink or a step.
        Along an axis where n* turns, the law's factor has no `exponent`. With `best`,
        that key has `Rows` of the other settings, the place `at` with its 95% interval from `low`
        to `high`, `n_star` there, and `interior`, which is false at an end of the range.
    """
    results = read_labelled(out, Reading(along="n", **reading))
    if len({tally.values["n"] for tally in results.tallies}) < 2:
        raise InputError(
            "a surface needs trials at several n, and this store has "
            f"{'one' if results.tallies else 'none'}. Give problem.n a list of values, or auto."
        )
    surfaces = surfaces_of(results)
    if not any(each.axes for each in surfaces) and results.lead != "surface":
        raise InputError(
            "no numeric setting but n varies in this store, so there is no surface to fit. "
            "`gmmsim boundary` gives its n*."
        )

    asked = [at] if isinstance(at, str | Mapping) else list(at or ())
    n_stars = [found for each in asked for found in n_stars_at(results, each)]
    n_stars = n_stars or all_n_stars(results)
    described = [surface_row(each) for each in surfaces]
    checks = [each["check"] for each in described]
    found = Summary(
        points=n_stars_of(results, n_stars),
        law=described[0]["law"] if len(described) == 1 else None,
        check=min(checks, key=lambda check: (check["p_value"] is None, check["p_value"])),
        surfaces=described,
    )
    tables = [surface_tables.n_star_table(Wording(results), n_stars)] if asked or not best else []
    if best is not None:
        axis, bests = best_along(results, str(best))
        table = partial(surface_tables.best_table, axis=axis, bests=bests)
        found["best"] = tabled(map(best_row, bests), results, table)
        tables.append(table(Wording(results)))
    earlier = [replace(each, notes=()).as_text() for each in tables[:-1]]
    found.text = "\n\n".join([*earlier, surface_tables.as_text(results, tables[-1])])
    return found


def n_stars_of(results: Results, n_stars: list[NStar]) -> Rows:
    return tabled(
        map(n_star_row, n_stars), results, partial(surface_tables.n_star_table, n_stars=n_stars)
    )


def surface_laws(out: Out, **reading: Any) -> Rows:
    """The factors of each surface's law."""
    reading["along"] = "n"
    results = read_labelled(out, Reading(**reading))
    rows = [row for each in surfaces_of(results) for row in factor_rows(each)]
    if not rows:
        raise InputError("no law spans this store's settings. Name one of them with --by.")
    return tabled(rows, results, surface_tables.laws_table)
