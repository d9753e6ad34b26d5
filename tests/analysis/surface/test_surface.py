"""Surfaces against success rates whose n* is known everywhere."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit

from benchmarks.known_surfaces import TUNED_ON, Known, lattice
from benchmarks.surface_coverage import coverage
from gmmsim.analysis.surface.estimates import FittedSurface
from gmmsim.analysis.surface.link import success_rate

NODES, SIZES = lattice(3, 5, 3), np.geomspace(400, 51_200, 8).round()


def gridded(known, seed=0, nodes=NODES, each=30, shared=0.0):
    return known.grid(nodes, SIZES, each, shared, np.random.default_rng(seed))


def test_the_link_crosses_the_level_at_its_height_and_has_the_derivatives_it_claims():
    rng = np.random.default_rng(0)
    fields, log_n = rng.normal(size=(6, 50)), rng.normal(size=50)
    np.testing.assert_allclose(success_rate(fields, fields[0], 0.8)[0], 0.8)
    for step, claimed in zip(1e-6 * np.eye(6), success_rate(fields, log_n, 0.8)[1], strict=True):
        up, down = (success_rate(fields + s * step[:, None], log_n, 0.8)[0] for s in (1, -1))
        np.testing.assert_allclose(claimed, (up - down) / 2e-6, atol=1e-6)


@pytest.mark.slow
def test_a_search_reaches_its_precision_and_covers_on_and_between_nodes():
    known, rng = TUNED_ON["skewed, slope varying"], np.random.default_rng(0)
    surfaces = [FittedSurface(known.searched(NODES, rng), 0.5) for _ in range(4)]
    assert all(each.at_nodes.precision.max() <= 0.15 for each in surfaces)
    assert np.mean([each.trials.trials.sum() for each in surfaces]) < 100 * len(NODES)
    for places in (NODES, rng.random((200, 3))):
        assert np.mean([coverage(known, each, places) for each in surfaces]) >= 0.88


@pytest.mark.slow
def test_shared_streams_widen_the_intervals_enough():
    known = TUNED_ON["plane"]
    grids = [gridded(known, seed, shared=1.0) for seed in range(8)]

    def covered(grids):
        return np.mean([coverage(known, FittedSurface(each, 0.5), NODES) for each in grids])

    assert covered(grids) >= 0.88
    assert covered([replace(each, clusters=None) for each in grids]) < 0.88


def test_the_law_has_a_planes_slopes_and_owns_up_to_a_bend():
    law = FittedSurface(gridded(TUNED_ON["plane"], each=200), 0.5).law
    assert [each.exponent.value for each in law.factors] == pytest.approx(
        [0.5, -1.8, 1.6], abs=0.05
    )
    assert law.worst_misfit < 0.08
    bent = Known(lambda x, y, z: 7 + 3 * y**2)
    assert FittedSurface(gridded(bent, each=200), 0.5).law.worst_misfit > 0.4


def test_a_surface_that_fails_its_check_gives_way_to_the_nodes_own_trials():
    nodes = lattice(2, 9, 2)
    kinked = Known(lambda x, y, z: 8 + 3 * np.abs(y - 0.5))
    surface = FittedSurface(gridded(kinked, nodes=nodes, each=2000), 0.5)
    assert len(surface.breaks.apart) == len(nodes) and coverage(kinked, surface, nodes) >= 0.88
    smooth = FittedSurface(gridded(TUNED_ON["S-shaped"], nodes=nodes, each=200), 0.5)
    assert smooth.check.passed and smooth.breaks.apart == []


def test_an_odd_node_rests_on_its_own_trials():
    nodes = lattice(5, 5)
    known = Known(lambda x, y: 8 + x + (np.hypot(x - 0.5, y - 0.25) < 0.1))
    surface = FittedSurface(gridded(known, nodes=nodes), 0.5)
    assert nodes[surface.breaks.apart].tolist() == [[0.5, 0.25]]
    assert surface.at_nodes.n_star == pytest.approx(known.n_star(nodes), rel=0.3)


def test_a_search_gives_no_n_star_after_which_success_fails_again():
    known, nodes = (
        Known(lambda x, y: 8 + x, lambda t, x, y: expit(5 * t) * ~((y > 0.5) & (abs(t - 1) < 0.3))),
        lattice(3, 4),
    )
    found = FittedSurface(known.searched(nodes, np.random.default_rng(0)), 0.5).at_nodes
    dips, beyond_the_dip = nodes[:, 1] > 0.5, found.high > np.exp(9.3 + nodes[:, 0])
    assert set(found.status[~dips]) == {"found"} and "not_monotone" in found.status
    assert (np.isnan(found.n_star) | beyond_the_dip)[dips].all()


def test_a_region_where_nothing_succeeds_gets_no_number_and_spoils_no_other():
    known = Known(curve=lambda t, x, y, z: expit(2.5 * t) * (y < 0.9))
    surface, hopeless = FittedSurface(gridded(known), 0.5), NODES[:, 1] == 1
    assert set(surface.at_nodes.status[hopeless]) == {"above_range"}
    assert surface.at(np.array([[0.5, 0.9, 0.5]])).status[0] == "undetermined"
    assert coverage(known, surface, NODES[~hopeless]) >= 0.85
