import pytest

from gmmsim.errors import InputError
from gmmsim.spec.labels import Named
from gmmsim.spec.matching import value_meant

FILE = Named.of("{weights: [1]}", "Skewed.yaml")


@pytest.mark.parametrize(
    ("typed", "stored", "meant"),
    [
        ("NEWTON", ["gd", "newton"], ["newton"]),
        ("K", ["k", "K"], ["K"]),
        ("2", ["auto", "2.0"], ["2.0"]),
        ("0.3333", [1 / 3, 0.3333], [0.3333]),
        ("0.3333", [1 / 3, 1.0], [1 / 3]),
        (0.3333, [1 / 3, 1.0], [1 / 3]),
        ("10001", [10_000], []),
        ("null", [None, 1], [None]),
        ("TRUE", [False, True], [True]),
        ("skewed", [FILE, "other"], [FILE]),
        ("pilots/Skewed.yaml", [FILE], [FILE]),
        ("newt", ["newton"], []),
    ],
)
def test_the_value_itself_comes_before_any_that_is_like_it(typed, stored, meant):
    assert value_meant(typed, stored) == meant


@pytest.mark.parametrize(("typed", "stored"), [("Ab", ["ab", "AB"]), ("1", [1.00001, 1.00002])])
def test_two_that_fit_as_well_are_refused(typed, stored):
    with pytest.raises(InputError, match=f"could be {stored[0]} or {stored[1]}"):
        value_meant(typed, stored)
