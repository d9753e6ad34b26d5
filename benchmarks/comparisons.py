"""How often `compare` rejects, and how often its interval covers, where the ratio is known."""

import argparse
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from scipy.special import ndtr

from benchmarks.curve_shapes import SETS, Shape
from benchmarks.search_coverage import ANY_N, crossing_at
from benchmarks.simulated_curves import Rate
from gmmsim.analysis.compare.contrast import Contrast, contrast, rate_contrast
from gmmsim.analysis.compare.crossing_contrast import Crossing, crossing_contrast
from gmmsim.analysis.curve.boundary import fit_boundary
from gmmsim.analysis.curve.search import Search, SearchSettings
from gmmsim.analysis.rates import Array, Counts

Generator = np.random.Generator
Case = Callable[[float, Generator], Contrast | None]

NOISES: dict[str, Callable[[Generator, tuple[int, ...]], Array]] = {
    "normal": lambda rng, shape: rng.standard_normal(shape),
    "Cauchy": lambda rng, shape: 0.3 * rng.standard_cauchy(shape).clip(-999, 999),
    "skewed": lambda rng, shape: np.log(np.abs(rng.standard_normal(shape))),
}


def errors(
    noise: str, count: int, lost: float, paired: bool, ratio: float, rng: Generator
) -> Contrast:
    """Each method's error is the data's difficulty times its own luck, or infinite if `lost`."""
    difficulty = 2 * rng.standard_normal((1 if paired else 2, count))
    a, b = np.exp(difficulty + 0.5 * NOISES[noise](rng, (2, count)))
    gone = rng.random((2, count)) < lost
    return contrast(
        np.where(gone[0], np.inf, a), np.where(gone[1], np.inf, ratio * b), paired=paired
    )


def rates(count: int, paired: bool, ratio: float, rng: Generator) -> Contrast:
    luck = ndtr(
        (rng.standard_normal((1 if paired else 2, count)) * 2 + rng.standard_normal((2, count)))
        / 5**0.5
    )
    return rate_contrast(1.0 * (luck[0] < 0.5), 1.0 * (luck[1] < 0.5 * ratio), paired=paired)


class Luck:
    """Uniform numbers for two methods on each stream, from normals with this correlation."""

    def __init__(self, correlation: float, rng: Generator) -> None:
        self._shares, self._seed = np.sqrt([correlation, 1 - correlation]), int(rng.integers(2**32))
        self._numbers: dict[float, int] = {}

    def cell(self, method: int, n: float, trials: int, rate: float) -> tuple[np.ndarray, Array]:
        number = self._numbers.setdefault(n, len(self._numbers))
        normals = np.random.default_rng([self._seed, number]).standard_normal((trials, 3))
        luck = ndtr(normals[:, [2, method]] @ self._shares)
        return (number << 32) + np.arange(trials), 1.0 * (luck < rate)


def crossing(
    method: int, rate_at: Rate, design: Array | Search, each: int, luck: Luck
) -> Crossing | None:
    """From a grid of n with `each` trials, or from a search."""

    def run(wanted: dict[float, int]) -> tuple[Counts, list[tuple[np.ndarray, Array]]]:
        cells = {n: luck.cell(method, n, wanted[n], rate_at(n)) for n in sorted(wanted)}
        tallies = {n: (len(won), int(won.sum())) for n, (_, won) in cells.items()}
        return Counts.of(tallies), list(cells.values())

    wanted = {} if isinstance(design, Search) else dict.fromkeys(design.tolist(), each)
    while isinstance(design, Search) and (more := design.next_round(wanted, run(wanted)[0])):
        wanted |= {n: wanted.get(n, 0) + count for n, count in more.items()}
    counts, cells = run(wanted)
    found = fit_boundary(counts, 0.5)
    return Crossing.of(found, counts, 0.5, None, cells) if found.crossing else None


def boundaries(
    shapes: list[Shape], each: int, correlation: float, alike: bool, ratio: float, rng: Generator
) -> Contrast | None:
    """On a grid of eight doubling n, or with `each` 0, by two searches."""
    luck, chosen = Luck(correlation, rng), rng.integers(len(shapes), size=2)
    grid, start = (
        1e6 * 2 ** (np.arange(8) - 3.5 + rng.uniform(-1, 1)),
        1e6 * 4 ** rng.uniform(-1, 1),
    )
    a, b = (
        crossing(
            method,
            crossing_at(1e6 * ratio**method, shapes[chosen[0 if alike else method]], 0.5),
            grid if each else Search(SearchSettings(), start, ANY_N),
            each,
            luck,
        )
        for method in (0, 1)
    )
    return crossing_contrast(a, b) if a and b else None


def cases(what: str) -> Iterator[tuple[str, Case]]:
    if what == "metrics":
        for noise in NOISES:
            for count in (10, 60, 2000):
                yield f"{count} pairs, {noise}", partial(errors, noise, count, 0, True)
        yield "60 pairs, 5% infinite", partial(errors, "normal", 60, 0.05, True)
        yield "60 each, unpaired", partial(errors, "normal", 60, 0, False)
        yield "60 pairs, yes or no", partial(rates, 60, True)
        yield "60 each, yes or no", partial(rates, 60, False)
        return
    shapes = list(SETS[what].values())
    for each in (20, 0):
        design = f"grid of {each}" if each else "search"
        for correlation, alike in (
            (0, True),
            (0.7, True),
            (0.98, True),
            (0.7, False),
            (0.98, False),
        ):
            name = f"n*, {design}, correlation {correlation}" + ", unlike curves" * (not alike)
            yield name, partial(boundaries, shapes, each, correlation, alike)


def measure(case: Case, ratio: float, repeats: int, seed: int) -> tuple[float, float, float]:
    """The shares that reject and that cover, and the median of high over low."""
    rng, rows = np.random.default_rng(seed), []
    for found in filter(None, (case(ratio, rng) for _ in range(repeats))):
        assert found.p_value is not None and found.low is not None and found.high is not None
        width = found.high / found.low if found.low else np.inf
        rows.append((found.p_value < 0.05, found.low <= ratio <= found.high, width))
    rejects, covers, widths = np.array(rows).T
    return rejects.mean(), covers.mean(), float(np.median(widths))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["metrics", *SETS])
    parser.add_argument("--repeats", type=int, default=1000)
    parser.add_argument("--only", default="", help="the cases with this in their name")
    arguments = parser.parse_args()
    print("| Case | Ratio 1: rejects | covers | Ratio 1.3: rejects | covers | high / low |")
    print("|---" * 6 + "|")
    for seed, (name, case) in enumerate(cases(arguments.what)):
        if arguments.only in name:
            null, other = (measure(case, ratio, arguments.repeats, seed) for ratio in (1, 1.3))
            shares = " | ".join(f"{share:.1%}" for share in (*null[:2], *other[:2]))
            print(f"| {name} | {shares} | {other[2]:.2f} |", flush=True)


if __name__ == "__main__":
    main()
