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
    "smooth: logistic, slope 3.3": lambda x: expit(3.3 * x),
    "smooth: χ² error, 40 parameters": lambda x: gammainc(20, 20 * np.exp(np.minimum(x, 50))),
    "smooth: the best of three tries": lambda x: 1 - ndtr(-1.4 * x) ** 3,
    "step: 0.05 to 0.95": lambda x: 0.05 + 0.9 * (x > 0),
    "step: 0.4 to 0.8": lambda x: 0.4 + 0.4 * (x > 0),
    "step: out of a slow rise, to 1": lambda x: np.where(x > 0, 1, 0.7 * expit(1.2 * x)),
    "step: early in a fast rise": lambda x: 0.7 * ndtr(2.5 * x) + 0.3 * (x > -0.15),
    "step: uneven stairs": lambda x: 0.2 * (x > -0.9) + 0.45 * expit(18 * x) + 0.35 * (x > 0.55),
    "dip: to 0, at 2 n*": lambda x: ndtr(6 * x) * (1 - _notch(x, 0.7, 0.1)),
    "dip: a V, at 4 n*": _through((-0.4, 0), (0.4, 1), (1, 1), (1.4, 0.05), (1.8, 1)),
    "dip: to 0.15, at 6 n*": lambda x: expit(4 * x) * (1 - 0.85 * _notch(x, 1.8, 0.25)),
    "kink: at the level, then fast": _through((-1.8, 0), (0, 0.5), (0.35, 1)),
    "kink: just past the level": _through((-0.45, 0), (0, 0.53), (2, 1)),
    "kink: two, about a slow middle": _through((-0.7, 0), (-0.4, 0.38), (0.3, 0.6), (0.5, 1)),
    "floor: 1/3": lambda x: (1 + 2 * expit(5 * x)) / 3,
    "floor: 0.43, then a ramp": _through((0, 0.43), (0.7, 1)),
    "floor: 0.08, ceiling 0.6": lambda x: 0.08 + 0.52 * ndtr(3.5 * x),
    "heavy tails: Student's t, 0.7": lambda x: stdtr(0.7, 6 * x),
    "heavy tails: Lévy": lambda x: 2 * ndtr(-1 / np.sqrt(np.maximum(6 * x, 1e-9))),
    "heavy tails: on the left alone": lambda x: np.where(x < 0, stdtr(1, 4 * x), ndtr(3.2 * x)),
}

_SQUARE, _CUBE = lattice(7, 8), lattice(4, 6, 5)
SURFACES: dict[str, tuple[Known, Array]] = {
    "smooth: a hill": (
        Known(lambda x, y, z: 8 + np.exp(-3 * (x - 0.3) ** 2 - 2 * (y - 0.7) ** 2) + 1.2 * z),
        _CUBE,
    ),
    "kink: along a parabola": (Known(lambda x, y: 8 + 1.6 * np.abs(y - x**2) + 0.5 * x), _SQUARE),
    "kink: the best of two methods": (
        Known(lambda x, y, z: 8 + np.minimum(2 * x + 0.4 * z, 1.5 - 1.2 * y + z)),
        _CUBE,
    ),
    "step: in one corner": (
        Known(lambda x, y: 8 + 0.8 * y + 0.6 * (np.hypot(1 - x, y) < 0.55)),
        _SQUARE,
    ),
    "dip: at 2.5 n*, along one side": (
        Known(
            lambda x, y: 8 + 1.3 * x * y,
            lambda t, x, y: ndtr(3.5 * t) * (1 - 0.95 * (y < 0.4) * _notch(t, 0.92, 0.2)),
        ),
        _SQUARE,
    ),
    "floor to 0.35, and heavy tails": (
        Known(
            lambda x, y: 8 + np.sin(2.5 * x) - y,
            lambda t, x, y: 0.35 * y + (1 - 0.35 * y) * stdtr(1.2, 4.5 * t),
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
