"""Where climbs of the likelihood start, for a sample of mean 0 and variance 1."""

from itertools import combinations

import numpy as np

from gmmsim.mixture import Array
from gmmsim.mixture.likelihood import m_step
from gmmsim.mixture.observations import Statistics
from gmmsim.mixture.parameters import Parameters

_LLOYD_STEPS = 6
_CANDIDATE_SEEDS = 3
_MERGES = 4


def from_clusters(
    x: Array, components: int, count: int, covariance: str, rng: np.random.Generator
) -> Parameters:
    """A stack of starts for x (n, d).

    They take turns: k-means from the best of a few k-means++ seeds, such seeds alone, and k-means
    from points at random. The last kind does not favour stray points.
    """
    lengths, starts = (x**2).sum(axis=1), np.arange(count)

    def distances(centres: Array) -> Array:
        return (lengths - 2 * centres @ x.T + (centres**2).sum(axis=-1, keepdims=True)).clip(1e-12)

    centres = x[rng.integers(len(x), size=(count, components))]
    nearest = distances(centres[:, 0])
    for component in range(1, components):
        running = nearest.cumsum(axis=1)
        draws = rng.random((count, _CANDIDATE_SEEDS, 1)) * running[:, -1:, None]
        seeds = x[(running[:, None] < draws).sum(axis=2)]
        after = np.minimum(nearest[:, None], distances(seeds))
        best = after.sum(axis=2).argmin(axis=1) * (starts % 3 == 0)
        spread_out, nearest = starts % 3 < 2, after[starts, best]
        centres[spread_out, component] = seeds[starts, best][spread_out]

    for _ in range(_LLOYD_STEPS):
        members = distances(centres).argmin(axis=1)[:, None] == np.arange(components)[:, None]
        mass = members.sum(axis=2) + 1e-9
        means = members @ x / mass[..., None]
        centres[starts % 3 != 1] = means[starts % 3 != 1]
    # Each cluster's spread is drawn towards their common one, since a small cluster has none.
    second = np.array([(x.T * each[:, None]) @ x for each in members])
    own = second - mass[..., None, None] * means[..., None] * means[..., None, :]
    common = own.sum(axis=1, keepdims=True) / len(x) + 1e-12 * np.eye(x.shape[1])
    second += common * (2 + x.shape[1])
    return m_step(Statistics(0.0, mass, means * mass[..., None], second), covariance)


def splits_and_merges(at: Parameters, most: int, rng: np.random.Generator) -> Parameters:
    """A stack in which two components have become one, and one has become two (Ueda et al.)."""
    spreads = at.factors @ at.factors.mT

    def apart(pair: tuple[int, int]) -> float:
        gap = at.means[pair[0]] - at.means[pair[1]]
        return float(gap @ np.linalg.solve(spreads[list(pair)].sum(axis=0), gap))

    count, moves = len(at.weights), []
    pairs = sorted(combinations(range(count), 2), key=apart)[: max(_MERGES, count - 1)]
    plain = [(pair, third) for pair in pairs for third in range(count) if third != pair[1]]
    options = [(*each, by_scale) for by_scale in (False, True) for each in plain]
    for index in np.sort(rng.permutation(len(options))[:most]):
        (kept, freed), third, by_scale = options[index]
        mass, first = at.weights.copy(), at.means * at.weights[:, None]
        second = (spreads + at.means[:, :, None] * at.means[:, None]) * mass[:, None, None]
        for sums in (mass, first, second):
            sums[kept] += sums[freed]
        half, mean = mass[third] / 2, first[third] / mass[third]
        spread = second[third] / mass[third] - np.outer(mean, mean)
        values, vectors = np.linalg.eigh(spread)
        shift = 0.7 * np.sqrt(abs(values[-1])) * vectors[:, -1] * (not by_scale)
        for sign, part in ((1, third), (-1, freed)):
            centre = mean + sign * shift
            own = spread * (1 + 0.7 * sign * by_scale) - np.outer(shift, shift)
            mass[part], first[part] = half, half * centre
            second[part] = half * (own + np.outer(centre, centre))
        moves.append((mass, first, second))
    return m_step(Statistics(0.0, *map(np.array, zip(*moves, strict=True))), at.covariance)
