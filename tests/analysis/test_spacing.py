import numpy as np
import pytest

from gmmsim.analysis.spacing import Spacing


def test_clusters_of_n_that_lie_decades_apart_get_a_log_axis():
    clusters = [10.0**power * (1 + i / 30) for power in (7, 16) for i in range(30)]
    assert Spacing.for_figure(clusters).scale == "log"
    assert Spacing.for_figure(range(1000, 10_001, 1000)).scale == "linear"
    assert Spacing.for_figure([0, 1, 100], log=True).scale == "linear"


@pytest.mark.parametrize(
    ("values", "scale", "middle"),
    [([2, 3, 4], "linear", 3), ([1, 10, 100], "log", 10), ([-30, -5, -1, 0, 1, 5, 30], "asinh", 0)],
)
def test_a_surface_spreads_its_values_evenly(values, scale, middle):
    spacing = Spacing.for_surface(np.array(values, float))
    assert spacing.scale == scale
    assert spacing.spread(3) == pytest.approx([values[0], middle, values[-1]])
    assert spacing.position(np.array([middle])) == pytest.approx(0.5)
