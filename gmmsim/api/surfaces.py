"""One smooth n* over all the numeric axes of a store."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

from gmmsim.api.declaration import command
from gmmsim.api.reading import read_labelled
from gmmsim.api.rows import Rows, Summary, tabled
from gmmsim.errors import InputError
from gmmsim.reports.tables import surfaces as surface_tables
from gmmsim.reports.wording import Wording
from gmmsim.results.nodes import nodes_at
from gmmsim.results.reading import Reading
from gmmsim.results.snapshot import Results
from gmmsim.results.surfaces import searched_as_surface, surfaces_of
from gmmsim.spec.settings import Value
from gmmsim.store.media.location import Out

Place = str | Mapping[str, Value]


@command(like="boundary", without=["along"])
def surface(out: Out, *, at: Place | Iterable[Place] | None = None, **reading: Any) -> Summary:
    """One smooth n* over all numeric axes, and its law.

    Args:
        at: Where to give n*, such as mu1=2,d=10. Several may be given. Default: each combination
            that was tried. In Python, also a mapping such as {"mu1": 2, "d": 10}.

    Returns:
        `points` are `Rows` of n*. `surfaces` has one entry for each combination of the settings
        that are not numbers. `law` is that of the only surface, and `check` that of the one that
        fits worst.
    """
    results = read_labelled(out, Reading(along="n", **reading))
    if len({tally.values["n"] for tally in results.tallies}) < 2:
        raise InputError(
            "a surface needs trials at several n, and this store has "
            f"{'one' if results.tallies else 'none'}. Give problem.n a list of values, or auto."
        )
    surfaces = surfaces_of(results)
    if not any(each.axes for each in surfaces) and not searched_as_surface(results):
        raise InputError(
            "no numeric setting but n varies in this store, so there is no surface to fit. "
            "`gmmsim boundary` gives its n*."
        )

    places = [at] if isinstance(at, str | Mapping) else list(at or ())
    points = [
        point
        for place in places
        for each in nodes_at(results, place)
        for point in surface_tables.n_stars_at(results, *each)
    ] or surface_tables.all_n_stars(results)
    described = [surface_tables.description(results, each) for each in surfaces]
    checks = [each["check"] for each in described]
    found = Summary(
        points=n_stars_of(results, points),
        law=described[0]["law"] if len(described) == 1 else None,
        check=min(checks, key=lambda check: (check["p_value"] is None, check["p_value"])),
        surfaces=described,
    )
    found.text = surface_tables.as_text(
        results, surface_tables.n_star_table(Wording(results), points)
    )
    return found


def n_stars_of(results: Results, points: list[dict[str, Any]]) -> Rows:
    return tabled(points, results, partial(surface_tables.n_star_table, rows=points))


def surface_laws(out: Out, **reading: Any) -> Rows:
    """The factors of each surface's law."""
    reading["along"] = "n"
    results = read_labelled(out, Reading(**reading))
    if not (rows := surface_tables.law_rows(results)):
        raise InputError("no law spans this store's settings. Name one of them with --by.")
    return tabled(rows, results, surface_tables.laws_table)
