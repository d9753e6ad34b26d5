"""Coverage on awkward curves and surfaces, all invented after the methods were tuned."""

import argparse
import math
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, gammainc, ndtr, stdtr

from benchmarks.comparisons import Luck, crossing, measure
from benchmarks.known_surfaces import Known, lattice
from benchmarks.search_coverage import ANY_N
from benchmarks.simulated_curves import Rate, run_grid, run_search
from gmmsim.analysis.compare.contrast import Contrast
from gmmsim.analysis.compare.crossing_contrast import crossing_contrast
from gmmsim.analysis.curve.boundary import Boundary, fit_boundary
from gmmsim.analysis.curve.search import Search, SearchSettings
from gmmsim.analysis.rates import Array
from gmmsim.analysis.surface.estimates import FittedSurface
from gmmsim.analysis.surface.trials import Trials

# The success rate against log n.
Curve = Callable[[Array], Array]


def _through(*points: tuple[float, float]) -> Curve:
    x, rates = np.transpose(points)
    return lambda at: np.interp(at, x, rates)


def _notch(x: Array, centre: float, width: float) -> Array:
    return np.exp(-(((x - centre) / width) ** 4))


CURVES: dict[str, Curve] = {
    "smooth: logistic, slope 4.5": lambda x: expit(4.5 * x),
    "smooth: χ² error, 9 parameters": lambda x: gammainc(4.5, 4.5 * np.exp(np.minimum(x, 50))),
    "smooth: the worst of five errors": lambda x: ndtr(1.5 * x) ** 5,
    "step: 0.1 to 1": lambda x: 0.1 + 0.9 * (x > 0),
    "step: 0.25 to 0.62": lambda x: 0.25 + 0.37 * (x > 0),
    "step: from 0, into a slow rise": lambda x: np.where(x > 0, expit(0.5 + 1.5 * x), 0),
    "step: a quarter, late in a rise": lambda x: 0.75 * expit(3.5 * x) + 0.25 * (x > 0.1),
    "step: four stairs": lambda x: np.mean([expit(20 * (x - k)) for k in (0, 0.5, 0.7, 1.6)], 0),
    "dip: to 0.1, at 2.2 n*": lambda x: expit(8 * x) * (1 - 0.9 * _notch(x, 0.8, 0.12)),
    "dip: a trench, from 3 to 5 n*": lambda x: ndtr(2.8 * x) * (np.abs(x - 1.35) > 0.25),
    "dip: a bowl, at 4 n*": lambda x: expit(6 * x) * (1 - 0.95 * np.exp(-12 * (x - 1.4) ** 2)),
    "kink: at the level, then slow": _through((-0.4, 0), (0, 0.5), (1.7, 1)),
    "kink: just before the level": _through((-1.6, 0), (0, 0.46), (0.3, 1)),
    "kink: two, about a fast middle": _through((-2, 0), (-0.1, 0.35), (0.1, 0.58), (1.4, 1)),
    "floor: 0.2": lambda x: 0.2 + 0.8 * gammainc(6, 6 * np.exp(np.minimum(x, 50))),
    "floor: 0.41, steep": lambda x: 0.41 + 0.59 * ndtr(7 * x),
    "floor: 0.3, ceiling 0.72": lambda x: 0.3 + 0.42 * expit(9 * x),
    "heavy tails: Student's t, 2.5": lambda x: stdtr(2.5, 2.5 * x),
    "heavy tails: Lomax": lambda x: 1 - (1 + 5 * np.maximum(x, 0)) ** -0.8,
    "heavy tails: on the right alone": lambda x: np.where(x > 0, stdtr(0.8, 5 * x), ndtr(3.8 * x)),
}

_SQUARE, _CUBE = lattice(9, 6), lattice(6, 4, 4)
SURFACES: dict[str, tuple[Known, Array]] = {
    "smooth: a twisted sheet": (
        Known(lambda x, y, z: 8 + np.sin(2 * x + y) + 0.8 * z * (1 - y)),
        _CUBE,
    ),
    "kink: along a hyperbola": (Known(lambda x, y: 8 + y + 2.4 * np.abs(x * y - 0.25)), _SQUARE),
    "kink: a cost with a minimum": (
        Known(lambda x, y, z: 8 + np.maximum(1.8 * x - y + 0.6 * z, 0.3)),
        _CUBE,
    ),
    "step: across a wavy line": (
        Known(lambda x, y: 8 - 0.7 * x + 0.8 * (y > 0.5 + 0.25 * np.sin(4 * x))),
        _SQUARE,
    ),
    "dip: at 3.5 n*, in one half": (
        Known(
            lambda x, y: 8 + 0.9 * x + y**2,
            lambda t, x, y: expit(6 * t) * (1 - 0.9 * (x + y < 1) * _notch(t, 1.25, 0.25)),
        ),
        _SQUARE,
    ),
    "floor 0.2, ceiling 0.9, heavy tails": (
        Known(
            lambda x, y: 8 + np.sqrt(0.2 + x) * (1 + y), lambda t, *_: 0.2 + 0.7 * stdtr(1, 5 * t)
        ),
        _SQUARE,
    ),
}


def crossings_of(curve: Curve) -> list[float]:
    x = np.linspace(-6, 6, 4800)
    before = np.flatnonzero(np.diff(curve(x) > 0.5))
    return [brentq(lambda at: curve(np.array(at)) - 0.5, x[i], x[i + 1]) for i in before]


def placed(curve: Curve, n_star: float) -> tuple[Rate, Array]:
    """As a function of n, whose first crossing is at `n_star`; and all its crossings."""
    crossings = np.array(crossings_of(curve))
    shift = crossings[0] - math.log(n_star)
    return lambda n: float(curve(np.array(math.log(n) + shift))), np.exp(crossings - shift)


def hits(answer: Boundary, truths: Array, *, is_search: bool) -> Iterator[bool]:
    """For each claim, whether it is right. A search must also find the last crossing."""
    edges = answer.edges or [answer]
    if answer.status == "undetermined":
        return
    if edges[0].crossing is None:
        yield answer.status == "not_monotone" and len(truths) > 1
        return
    for edge in edges:
        wanted = truths[-1:] if is_search and edge is edges[-1] else truths
        yield bool((((edge.low or 0) <= wanted) & (wanted <= (edge.high or np.inf))).any())


def grid_coverage(curve: Curve, each: int, repeats: int, rng: np.random.Generator) -> float:
    rate_at, truths = placed(curve, 1e6)
    tried = 1e6 * 2 ** (np.arange(8) - 3.5 + rng.uniform(-2, 2, (repeats, 1)))
    answers = (fit_boundary(run_grid(rate_at, n, each, rng), 0.5) for n in tried)
    return float(np.mean([hit for x in answers for hit in hits(x, truths, is_search=False)]))


def search_coverage(curve: Curve, repeats: int, rng: np.random.Generator) -> tuple[float, float]:
    """And the mean number of trials. Each starts up to 4× off the first crossing."""
    claims, trials = list[bool](), 0
    for n_star in 10 ** rng.uniform(3, 9, repeats):
        rate_at, truths = placed(curve, n_star)
        search = Search(SearchSettings(), n_star * 4 ** rng.uniform(-1, 1), ANY_N)
        answer = run_search(rate_at, search, rng)
        claims += hits(answer, truths, is_search=True)
        trials += answer.trials
    return float(np.mean(claims)), trials / repeats


def unlike_pair(each: int, ratio: float, rng: np.random.Generator) -> Contrast | None:
    """Two of the curves that rise, on shared luck: a grid of `each` trials, or with 0, searches."""
    rising = [curve for name, curve in CURVES.items() if not name.startswith("dip")]
    luck, n_star = Luck(rng.choice([0, 0.7, 0.98]), rng), 1e6 * 2 ** rng.uniform(-1, 1)
    design = 1e6 * 2 ** (np.arange(8) - 3.5) if each else Search(SearchSettings(), 1e6, ANY_N)
    a, b = (
        crossing(method, placed(rising[chosen], n_star * ratio**method)[0], design, each, luck)
        for method, chosen in enumerate(rng.choice(len(rising), 2, replace=False))
    )
    return crossing_contrast(a, b) if a and b else None


def surface_hits(known: Known, trials: Trials, *, is_search: bool) -> Iterator[bool]:
    """For each node that is given an n*, whether that is right."""
    found = FittedSurface(trials, 0.5).at_nodes
    for node in np.flatnonzero(found.status == "found"):
        place = trials.nodes[node]
        offsets = crossings_of(lambda t, place=place: known.curve(t, *place))  # type: ignore[misc]
        answer = Boundary("found", 0, found.n_star[node], found.low[node], found.high[node])
        yield from hits(answer, np.exp(known.shift(*place) + offsets), is_search=is_search)


def curve_rows(repeats: int, only: str) -> Iterator[list[str]]:
    yield ["Curve", "Grid of 20", "200", "2,000", "Search", "Its trials"]
    for seed, (name, curve) in enumerate(CURVES.items()):
        if only in name:
            rng = np.random.default_rng(seed)
            grids = [grid_coverage(curve, each, 2 * repeats, rng) for each in (20, 200, 2000)]
            searched, trials = search_coverage(curve, repeats, rng)
            yield [name, *(f"{100 * each:.1f}" for each in (*grids, searched)), f"{trials:,.0f}"]


def comparison_rows(repeats: int, only: str) -> Iterator[list[str]]:
    yield ["Design", "Equal n*: rejected"]
    for name, each in {"grid of 20": 20, "grid of 400": 400, "searches": 0}.items():
        if only in name:
            yield [name, f"{measure(partial(unlike_pair, each), 1, repeats, each)[0]:.1%}"]


def surface_rows(repeats: int, only: str) -> Iterator[list[str]]:
    yield ["Surface", "Search", "Nodes given an n*", "Its trials", "Grid of 20"]
    for seed, (name, (known, nodes)) in enumerate(SURFACES.items()):
        if only in name:
            rng, truth = np.random.default_rng(seed), known.n_star(nodes)
            sizes = np.geomspace(truth.min() / 3, truth.max() * 6, 16).round()
            searches = [known.searched(nodes, rng) for _ in range(repeats)]
            grids = [known.grid(nodes, sizes, 20, 0.7, rng) for _ in range(2 * repeats)]
            searched = [hit for x in searches for hit in surface_hits(known, x, is_search=True)]
            gridded = [hit for x in grids for hit in surface_hits(known, x, is_search=False)]
            yield [
                name,
                f"{100 * np.mean(searched):.1f}",
                f"{len(searched) / len(nodes) / repeats:.0%}",
                f"{np.mean([each.trials.sum() for each in searches]):,.0f}",
                f"{100 * np.mean(gridded):.1f}",
            ]


def main() -> None:
    tables = {"curves": curve_rows, "comparisons": comparison_rows, "surfaces": surface_rows}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=tables)
    parser.add_argument("--repeats", type=int, default=100)
    parser.add_argument("--only", default="", help="the cases with this in their name")
    arguments = parser.parse_args()
    for index, row in enumerate(tables[arguments.what](arguments.repeats, arguments.only)):
        print(f"| {' | '.join(row)} |" + f"\n{'|---' * len(row)}|" * (index == 0), flush=True)


if __name__ == "__main__":
    main()
