import math

import pytest

from gmmsim.spec.numbers import written


@pytest.mark.parametrize(
    ("value", "options", "text"),
    [
        (None, {}, "–"),
        (0.012345, {}, "0.0123"),
        (999.7, {}, "1,000"),
        (-1_234_567, {}, "-1,230,000"),
        (1234, {"digits": 2}, "1,200"),
        (6e17, {}, "6e+17"),
        (-2e-5, {"typeset": True}, "−2×10⁻⁵"),
        (1e9, {"typeset": True}, "10⁹"),
        (math.inf, {"typeset": True}, "∞"),
        (1000.12345, {"digits": 4, "scale": 2.5}, "1000.123"),
        (1234.5678, {"digits": 1, "scale": 300}, "1235"),
        (1.5e-12, {"digits": 4, "scale": 1e-13}, "1.5e-12"),
    ],
)
def test_a_number_keeps_the_digits_asked_for(value, options, text):
    assert written(value, **options) == text
