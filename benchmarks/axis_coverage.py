"""Coverage of grids and searches along settings other than n, where the boundary is known."""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq
from scipy.special import bdtr, expit, ndtr

from benchmarks.simulated_curves import Rate, Score, run_grid, run_search, score
from gmmsim.analysis.curve.axis import Axis
from gmmsim.analysis.curve.boundary import Boundary, fit_boundary
from gmmsim.analysis.curve.search import Search, SearchSettings
from gmmsim.analysis.rates import Array


@dataclass(frozen=True)
class Case:
    """`crossings` are where success is one half. A search has the grid's range."""

    rate_at: Rate
    grid: Array
    crossings: tuple[float, ...]
    whole: bool = False

    @property
    def axis(self) -> Axis:
        ends = self.grid.astype(int) if self.whole else self.grid
        return Axis(ends[0].item(), ends[-1].item(), self.whole)

    def judged(self, answer: Boundary) -> Iterator[tuple[Boundary, float]]:
        """Each edge beside its truth. An answer with the wrong number of edges is a miss."""
        edges = answer.edges or (answer,)
        if len(edges) != len(self.crossings) and answer.status != "undetermined":
            answer = Boundary("not_monotone", answer.trials)
        if len(edges) != len(self.crossings):
            edges = (answer,) * len(self.crossings)
        return zip(edges, self.crossings, strict=True)


def cover(n: int, grid: Array) -> Case:
    """The chance that n points with random labels can be separated, along the dimension."""
    return Case(lambda d: bdtr(min(d, n) - 1, n - 1, 0.5), grid.round(), (n / 2,), whole=True)


def solved(rate_at: Rate, grid: Array) -> Case:
    fine = np.interp(np.linspace(0, len(grid) - 1, 997), np.arange(len(grid)), grid)
    before = np.flatnonzero(np.diff([rate_at(value) > 0.5 for value in fine]))
    crossings = (brentq(lambda x: rate_at(x) - 0.5, fine[at], fine[at + 1]) for at in before)
    return Case(rate_at, grid, tuple(crossings))


CASES = {
    "Cover, n = 6, every d to 8": cover(6, np.arange(1.0, 9)),
    "Cover, n = 41, every d to 40": cover(41, np.arange(2.0, 41)),
    "Cover, n = 100, ten d to 100": cover(100, np.geomspace(2, 100, 10)),
    "Cover, n = 10,000, 24 d to 12,000": cover(10_000, np.linspace(100, 12_000, 24)),
    "falling, from 0": solved(lambda x: ndtr(3 - 1.3 * x), np.linspace(0, 7.5, 11)),
    "falling, 0 and then decades": solved(
        lambda x: 0.9 / (1 + x / 0.03), np.append(0, np.geomspace(1e-4, 1, 9))
    ),
    "rising through 0, floor 0.3": solved(
        lambda x: 0.3 + 0.7 * expit(3 * x - 1), np.linspace(-3, 2, 12)
    ),
    "success between two edges": solved(
        lambda x: 0.95 * expit(4 * np.log(x / 0.5)) * expit(-2 * np.log(x / 6)),
        np.geomspace(0.1, 30, 12),
    ),
    "failure between two edges": solved(
        lambda x: 1 - 0.9 * np.exp(-((x - 1) ** 2) / 3), np.linspace(-4, 5, 13)
    ),
}


def grids(case: Case, each: int, coupling: float, repeats: int, seed: int) -> Score:
    rng = np.random.default_rng(seed)
    counts = (run_grid(case.rate_at, case.grid, each, rng, coupling) for _ in range(repeats))
    return score(edge for one in counts for edge in case.judged(fit_boundary(one, 0.5, case.axis)))


def searches(case: Case, repeats: int, seed: int) -> Score:
    rng, search = np.random.default_rng(seed), Search(SearchSettings(), None, case.axis)
    answers = (run_search(case.rate_at, search, rng) for _ in range(repeats))
    return score(edge for answer in answers for edge in case.judged(answer))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=500)
    repeats = parser.parse_args().repeats
    designs = [(each, coupling) for each in (20, 200) for coupling in (0, 0.5, 1)]
    print("Coverage in per cent; in brackets, the share that is found, unless all are.\n")
    header = ["Curve", *(f"{each}, {coupling:.0%} coupled" for each, coupling in designs)]
    print(f"| {' | '.join(header)} | Search | Its trials |\n{'|---' * 9}|")
    for seed, (name, case) in enumerate(CASES.items()):
        searched = searches(case, repeats, seed)
        cells = [name, *(grids(case, *design, repeats, seed) for design in designs), searched]
        print(f"| {' | '.join(map(str, cells))} | {searched.trials:.0f} |", flush=True)


if __name__ == "__main__":
    main()
