"""Coverage and cost of surfaces over 5 × 7 × 5 nodes, where n* is known everywhere."""

import argparse
from collections.abc import Iterator

import numpy as np

from benchmarks.known_surfaces import FRESH, TUNED_ON, Known, lattice
from benchmarks.search_coverage import ANY_N
from benchmarks.simulated_curves import run_search
from gmmsim.analysis.curve.search import Search, SearchSettings
from gmmsim.analysis.rates import Array
from gmmsim.analysis.surface.estimates import FittedSurface

NODES = lattice(5, 7, 5)
_SEPARATE_SEARCHES = 60


def coverage(known: Known, surface: FittedSurface, places: Array) -> float:
    """A place with no n* is a miss."""
    found, truth = surface.at(places), known.n_star(places)
    return float(np.mean((found.low <= truth) & (truth <= found.high)))


def separate_trials(known: Known, rng: np.random.Generator) -> float:
    """What a search at every node would take, from a sample of nodes and perfect first guesses."""

    def trials(place: Array) -> int:
        search = Search(SearchSettings(level=known.level), known.n_star(place)[0], ANY_N)
        return run_search(lambda n: known.rates(place, np.array([n * 1.0]))[0], search, rng).trials

    sample = rng.choice(NODES, _SEPARATE_SEARCHES)[:, None]
    return float(np.mean([trials(place) for place in sample]) * len(NODES))


def repeats_of(known: Known, count: int, rng: np.random.Generator) -> Iterator[list[float]]:
    truth = known.n_star(NODES)
    sizes = np.geomspace(truth.min() / 2, truth.max() * 2, 8).round()
    for _ in range(count):
        searched = FittedSurface(known.searched(NODES, rng), known.level)
        gridded = FittedSurface(known.grid(NODES, sizes, 20, 0.7, rng), known.level)
        assert searched.check is not None
        yield [
            coverage(known, searched, NODES),
            coverage(known, searched, rng.random((500, 3))),
            coverage(known, gridded, NODES),
            not searched.check.passed or bool(searched.breaks.apart),
            searched.trials.trials.sum(),
        ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=20)
    parser.add_argument("--only", default="", help="the surfaces with this in their name")
    arguments = parser.parse_args()
    columns = "On nodes | Between | Grid | Flagged | Trials | Separate searches | Share"
    print(f"| Surface | {columns} |\n{'|---' * 8}|")
    for seed, (name, known) in enumerate((TUNED_ON | FRESH).items()):
        if arguments.only in name:
            rng = np.random.default_rng(seed)
            *shares, trials = np.mean(list(repeats_of(known, arguments.repeats, rng)), axis=0)
            separate = separate_trials(known, rng)
            cells = [*(f"{100 * each:.1f}" for each in shares[:3]), f"{shares[3]:.0%}"]
            cells += [f"{trials:,.0f}", f"{separate:,.0f}", f"{trials / separate:.2f}"]
            print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
