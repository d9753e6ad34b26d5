"""Coverage and cost of grids and searches along n, on success curves whose boundary is known."""

import argparse
import math

import numpy as np
from scipy.optimize import brentq

from benchmarks.curve_shapes import SETS, Shape
from benchmarks.simulated_curves import Rate, Score, run_grid, run_search, score
from gmmsim.analysis.curve.axis import Axis
from gmmsim.analysis.curve.boundary import fit_boundary
from gmmsim.analysis.curve.search import Search, SearchSettings

ANY_N = Axis(1, 2**63 - 1, whole=True, is_samples=True)


def crossing_at(truth: float, shape: Shape, level: float) -> Rate:
    """The shape as a function of n, moved so that it crosses the level at `truth`."""
    crossing = brentq(lambda x: shape(x, level) - level, -20, 20)
    return lambda n: shape(crossing + math.log(n / truth), level)


def searches(shape: Shape, level: float, repeats: int, seed: int) -> Score:
    """Each starts up to 4× off the truth."""
    rng, answers = np.random.default_rng(seed), []
    settings = SearchSettings(level=level, max_trials=20_000)
    for truth in 10 ** rng.uniform(3, 9, repeats):
        search = Search(settings, truth * 4 ** rng.uniform(-1, 1), ANY_N)
        answers.append((run_search(crossing_at(truth, shape, level), search, rng), truth))
    return score(answers)


def grids(shape: Shape, level: float, each: int, repeats: int, seed: int) -> Score:
    """Each has eight doubling n, and is up to 4× off centre."""
    rng, rate_at = np.random.default_rng(seed), crossing_at(1e6, shape, level)
    tried = 1e6 * 2 ** (np.arange(8) - 3.5 + rng.uniform(-2, 2, (repeats, 1)))
    return score((fit_boundary(run_grid(rate_at, n, each, rng), level), 1e6) for n in tried)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=500)
    parser.add_argument("--levels", type=float, nargs="+", default=[0.5, 0.7, 0.9])
    parser.add_argument("--shapes", choices=SETS, nargs="+", default=list(SETS))
    arguments = parser.parse_args()
    print("Coverage in per cent; in brackets, the share that is found, unless all are.\n")
    print("| Curve | Level | 20 | 200 | 2,000 | Search | Its trials | Grids' widths |")
    print("|---" * 8 + "|")
    for shapes in arguments.shapes:
        for index, (name, shape) in enumerate(SETS[shapes].items()):
            for level in arguments.levels:
                seed, repeats = 1000 * index + round(100 * level), arguments.repeats
                on_grids = [grids(shape, level, each, repeats, seed) for each in (20, 200, 2000)]
                searched = searches(shape, level, repeats, seed)
                widths = ", ".join(f"{each.width:.2f}" for each in on_grids)
                cells = [name, level, *on_grids, searched, f"{searched.trials:.0f}", widths]
                print(f"| {' | '.join(map(str, cells))} |", flush=True)


if __name__ == "__main__":
    main()
