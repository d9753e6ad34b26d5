"""Groups only where there are groups. The rates are measured in benchmarks/verdicts.py."""

from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import gmmsim
from gmmsim.fitting import shapes
from gmmsim.mixture.histogram import Histogram


@pytest.mark.parametrize(
    ("name", "law"),
    [
        ("lognormal", stats.lognorm(0.7, 5)),
        ("gamma", stats.gamma(1.5, -2, 30)),
        ("Student", stats.t(3, 100, 0.1)),
        ("Johnson", stats.johnsonsu(1, 1.2)),
        ("beta", stats.beta(2, 3)),
    ],
)
@pytest.mark.parametrize("sign", [1, -1])
def test_each_family_recovers_its_own_law_facing_either_way(name, law, sign):
    below = np.linspace(0, 1, 51)[1:-1]
    cuts = sign * law.ppf(below)[::sign]
    fitted = shapes.fitted_shapes(Histogram(cuts, np.full(50, 200.0)))
    best = min(fitted, key=lambda each: each.bic)
    assert best.name == name and best.share_below(cuts) == pytest.approx(below, abs=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("draw", "verdict", "shape"),
    [
        (lambda rng: rng.normal(size=500), "one_group", "gaussian"),
        (lambda rng: rng.normal(size=500).clip(-0.5, 1), "one_group", "gaussian"),
        (lambda rng: rng.normal(size=(300, 2)), "one_group", "gaussian"),
        (lambda rng: rng.standard_t(3, 1000), "one_group", "heavy_tailed"),
        (lambda rng: rng.normal(size=8), "unclear", None),
        (lambda rng: np.append(rng.normal(size=200), 50), "unclear", None),
        (lambda rng: np.append(rng.normal(size=200), [-999] * 20), "unclear", None),
        (lambda rng: rng.normal([0, 2], size=(2000, 2)).ravel(), "unclear", None),
        (lambda rng: rng.lognormal(0, 0.6, (200, 2)), "unclear", None),
        (lambda rng: rng.normal([0, 0, 3], size=(400, 3)).ravel(), "groups", None),
        (lambda rng: rng.normal([[0], [3]], size=(150, 2, 2)).reshape(-1, 2), "groups", None),
        (lambda rng: np.repeat([5, 5.1, 12, 12.1], 25), "groups", None),
    ],
)
def test_verdicts(draw, verdict, shape):
    found = gmmsim.fit(draw(np.random.default_rng(0)))
    assert (found.verdict, found.shape) == (verdict, shape)
    assert ("One Gaussian explains" in found.summary) == found.one_gaussian == (shape == "gaussian")


@pytest.mark.slow
def test_the_figure_draws_the_single_population():
    x = np.random.default_rng(0).lognormal(0, 0.5, 1000).clip(0.6)
    assert gmmsim.fit(x, components=2, plot="f.svg").shape == "skewed"
    assert "one lognormal" in Path("f.svg").read_text()
