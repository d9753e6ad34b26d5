import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import REFERENCE

from gmmsim import InputError, Mixture, Moments, two_gaussians
from gmmsim.experiments.two_gaussians import samplers
from gmmsim.experiments.two_gaussians.accuracy import errors
from gmmsim.mixture.moments import algebra
from gmmsim.mixture.moments.least_squares import excess_and_jacobian
from gmmsim.mixture.moments.weighted import excess_covariance

DOUBLE_ROOT = (6 * 6**0.5 - 9) ** -0.5
AT_THE_DOUBLE_ROOT = Mixture([0.5, 0.5], [-1, 1], np.sqrt([1, 1 + 4 * DOUBLE_ROOT]))


def error(estimate, truth):
    return errors(estimate.mixture, truth).largest()


@st.composite
def mixtures(draw):
    p, gap, v1, v2 = (
        draw(st.floats(*limits)) for limits in ((0.05, 0.95), (0.4, 5), (0.3, 3), (0.3, 3))
    )
    p, gap, v2 = draw(
        st.sampled_from(
            [
                (p, gap, v2),
                (0.5, gap, v1),
                (p, gap, v1),
                (p, 0, v1 + v2),
                (p, gap, v1 + DOUBLE_ROOT * gap**2),
            ]
        )
    )
    return Mixture([p, 1 - p], [2, 2 + gap], np.sqrt([v1, v2]))


@given(mixtures())
def test_exact_moments_give_the_mixture(truth):
    assert error(two_gaussians(Moments.exact(truth)), truth) < 1e-6


@given(st.floats(1e-3, 1e3), st.sampled_from([-1, 1]), st.floats(-1e4, 1e4))
def test_the_estimate_commutes_with_shifting_and_scaling(scale, sign, shift):
    x = Mixture([0.3, 0.7], [-2, 1], [1, 1.4]).sample(3000, np.random.default_rng(0))
    plain, moved = two_gaussians(x).mixture, two_gaussians(sign * scale * x + shift).mixture
    back = Mixture(moved.weights, sign * (moved.means - shift) / scale, moved.stds / scale)
    assert errors(back, plain).largest() < 1e-5


def test_reference_cases():
    for case in REFERENCE["two_gaussians"].values():
        p, mu1, mu2, v1, v2 = case["mixture"]
        truth = Mixture([p, 1 - p], [mu1, mu2], np.sqrt([v1, v2]))
        moments, x = Moments.exact(truth), np.array(case["X3_to_X6"], float)
        np.testing.assert_allclose(moments.excess * moments.std ** np.arange(3, 7), x, atol=1e-9)
        np.testing.assert_allclose(algebra.nonic(x), case["p5_coefficients"], rtol=1e-9, atol=1e-9)
        np.testing.assert_allclose(
            algebra.second_nonic(x), case["p6_coefficients"], rtol=1e-9, atol=1e-9
        )
        for name in ("weighted", "hardt_price"):
            estimate = two_gaussians(moments, estimator=name)
            assert estimate.regime.startswith(case["regime"])
            assert np.max(errors(estimate.mixture, truth)[1:], axis=0).min() < 1e-6
        if case["regime"] == "equal_means":
            assert two_gaussians(moments, estimator="pearson").regime == "no_valid_root"


def test_the_crabs_have_two_candidates_and_the_sixth_moment_picks_the_first():
    central = np.array([1, 0, 22.716599, -53.874770, 1576.53341, -9598.31392, 181943.44])
    estimate = two_gaussians(Moments(1000, 16.799, central), estimator="pearson")
    found = [[m.weights[0], *m.means[:, 0], *m.stds[:, 0]] for m in estimate.candidates]
    expected = [
        [0.42406, 13.3980, 19.3031, 4.5116, 3.1094],
        [0.53298, 14.3720, 19.5688, 4.7703, 2.8773],
    ]
    np.testing.assert_allclose(found, expected, atol=6e-5)
    assert estimate.mixture is estimate.candidates[0]


@pytest.mark.parametrize("shape", [(0.3, 1.0, -0.4), (0.8, -0.7, 0.3), (0.2, 0.0, -0.5)])
def test_the_model_and_its_jacobian(shape):
    found = excess_and_jacobian(*shape)
    np.testing.assert_allclose(
        found[:, 0], Moments.exact(algebra.Shape(*shape).mixture()).excess, atol=1e-12
    )
    for column, h in enumerate(1e-6 * np.eye(3), 1):
        numeric = (excess_and_jacobian(*(shape + h)) - excess_and_jacobian(*(shape - h)))[
            :, 0
        ] / 2e-6
        np.testing.assert_allclose(found[:, column], numeric, atol=1e-7)


@pytest.mark.slow
def test_the_covariance_of_the_excess_moments_matches_simulation():
    shape, rng, n = algebra.Shape(0.3, 1.2, 0.4), np.random.default_rng(0), 10**8
    draws = [samplers.binned(shape.mixture(), n, rng) for _ in range(1500)]
    found = np.cov([each.excess * each.std ** np.arange(3, 7) for each in draws], rowvar=False) * n
    np.testing.assert_allclose(np.diag(found), np.diag(excess_covariance(shape)), rtol=0.12)


def test_at_the_double_root_the_default_works_where_pearson_fails_half_the_time():
    rng = np.random.default_rng(0)
    draws = [samplers.binned(AT_THE_DOUBLE_ROOT, 10**6, rng) for _ in range(200)]
    failing = {
        name: np.mean(
            [error(two_gaussians(each, estimator=name), AT_THE_DOUBLE_ROOT) > 0.5 for each in draws]
        )
        for name in ("weighted", "pearson")
    }
    assert failing["weighted"] < 0.02
    assert 0.4 < failing["pearson"] < 0.6


def case_in(d, name):
    means, covariances = np.zeros((2, d)), np.array([np.eye(d)] * 2)
    means[1] = {"every": 2.5, "one": 3 * np.eye(d)[0], "spread": 3 / np.sqrt(d), "correlation": 0}[
        name
    ]
    if name == "correlation":
        covariances[:, 0, 1] = covariances[:, 1, 0] = [0, 0.8]
    return Mixture.from_covariances([0.35, 0.65], means, covariances)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("d", "name", "options"),
    [(32, name, {}) for name in ("every", "one", "spread", "correlation")]
    + [(3, "every", {"estimator": "em"}), (3, "every", {"estimator": "pearson"})],
)
def test_in_d_dimensions(d, name, options):
    truth, rng, found = case_in(d, name), np.random.default_rng(0), []
    scale = truth.std.max()
    for _ in range(3):
        mixture = two_gaussians(truth.sample(100_000, rng), **options).mixture
        assert np.linalg.eigvalsh(mixture.covariances).min() > 0
        off = errors(mixture, truth)
        found.append(np.maximum(off.means / scale, off.covariances / scale**2).min())
    assert np.median(found) < (0.08 if options else 0.05)


@pytest.mark.parametrize("d", [1, 6])
def test_gaussian_data_get_one_gaussian_unless_the_gate_is_off(d):
    x = np.random.default_rng(0).normal(size=(20_000, d))
    assert two_gaussians(x).regime == "single_gaussian"
    assert two_gaussians(x, gate=False).regime != "single_gaussian"


@pytest.mark.parametrize("data", [[1.0] * 9, [1, 2, np.nan, 4], [], np.ones((9, 2))])
def test_unusable_data_are_refused(data):
    with pytest.raises(InputError):
        two_gaussians(data)
