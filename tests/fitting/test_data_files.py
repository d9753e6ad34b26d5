"""Synthetic files that once went wrong, each with its right value."""

import json
import math
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.stats import norm
from sklearn.datasets import load_digits
from support import ROOT

import gmmsim
from gmmsim import InputError
from gmmsim.fitting.read.source import TableOptions, read

FILES = ROOT / "tests/fixtures/data_files"
QUICK = ("backend=serial", "search.precision=0.4", "plots=[]")
FISH = pd.read_csv(FILES / "pandas_series.csv")["0"].to_numpy()


def sample_of(name, **options):
    return read(FILES / name, TableOptions(**options))[0]


def from_text(text, **options):
    Path("f.csv").write_text(text)
    return read("f.csv", TableOptions(**options))[0]


@pytest.mark.parametrize(
    ("name", "options", "weight", "means"),
    [
        ("volts.csv", {}, 0.5, [5, 12]),
        ("volts.csv", {"components": 2}, 0.5, [5, 12]),
        ("below_limit.csv", {}, 0.575, [1.193, 3.947]),
        ("below_limit.csv", {"below": 1, "components": 2}, 0.575, [1.193, 3.947]),
        ("below_limit_text.csv", {"components": 2}, 0.575, [1.193, 3.947]),
        ("pandas_series.csv", {}, 0.602, [19.90, 29.73]),
        ("one_imputed.csv", {}, 0.509, [1.98, 6.90]),
        ("later_sheet.xlsx", {"column": "mass"}, 0.6, [881.4, 1484.6]),
        (
            "cumulative_percent.csv",
            {"counts": "cum_pct", "sample_size": 2000, "classes": "upper", "components": 2},
            0.409,
            [24.86, 54.74],
        ),
    ],
)
def test_two_groups_are_found_with_no_caution(name, options, weight, means):
    found = gmmsim.fit(FILES / name, **options)
    assert (found.verdict, found.cautions, found.one_gaussian) == ("groups", [], False)
    assert found.weights[0] == pytest.approx(weight, abs=6e-4)
    assert found.means == pytest.approx(means, abs=0.01, rel=1e-4)


@pytest.mark.parametrize(
    ("name", "options", "said"),
    [
        ("pandas_series.csv", {}, "column numbers: line 1"),
        ("mean_sd_footer.csv", {"column": "length", "rows": "1-201"}, ""),
        ("hidden_sheet.xlsx", {"column": "length"}, "the sheet data"),
        ("hidden_rows.xlsx", {"column": "length"}, "hidden or filtered rows: line 202"),
        ("float32_code.parquet", {"missing": "-99.9"}, "Left out 8 rows"),
        ("float32_code.parquet", {"rows": "1-200"}, ""),
    ],
)
def test_a_file_as_it_was_saved_gives_the_clean_values(name, options, said):
    sample = sample_of(name, **options)
    np.testing.assert_allclose(sample.x[:, 0], FISH, rtol=1e-7)
    assert said in " ".join(sample.notes)


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("mean_sd_footer.csv", {"column": "length"}, "line 202.*'Mean'.*--rows 1-201"),
        ("uncalculated.xlsx", {"column": "length"}, "50 cells are formulas with no stored value"),
        ("later_sheet.xlsx", {"column": "mas"}, "sheet Read me.*sheet Sheet.*Did you mean mass"),
        ("below_limit_text.csv", {"missing": "<1.0"}, "would bias the fit"),
        ("below_limit_text.csv", {"method": "moments"}, "need --method mle"),
        ("below_limit.csv", {"below": 3, "above": 2}, "must be under"),
        ("below_limit.csv", {"below": 30}, "between the limits"),
        ("below_limit.csv", {"below": math.nan}, "--below must be a finite"),
        ("ratings_ceiling.csv", {"column": "1-3", "above": 5}, "for one column"),
        ("kg.csv", {"rows": "9-3"}, "--rows must be"),
    ],
)
def test_what_is_ambiguous_or_impossible_stops(name, options, cause):
    with pytest.raises(InputError, match=cause):
        gmmsim.fit(FILES / name, **options)


def test_an_error_cell_is_named_and_not_taken_for_an_empty_one():
    with zipfile.ZipFile(FILES / "hidden_rows.xlsx") as old, zipfile.ZipFile("f.xlsx", "w") as new:
        for name in old.namelist():
            cell, error = b'"B2" t="n"><v>30.26', b'"B2" t="e"><v>#DIV/0!'
            new.writestr(name, old.read(name).replace(cell, error))
    with pytest.raises(InputError, match=r"line 2, column 2.*#DIV/0!"):
        gmmsim.fit("f.xlsx", "length")


def test_pandas_column_numbers_are_no_data_but_a_first_zero_is():
    frame = pd.DataFrame(np.column_stack([FISH, FISH[::-1]]))
    assert np.array_equal(from_text(frame.to_csv(index=False), column="1-2").x, frame)
    assert np.array_equal(from_text(frame[0].to_csv()).x[:, 0], FISH)
    assert from_text("0\n3\n1\n2\n5\n").n == 5


def test_rows_pick_a_table_from_among_notes():
    table = "id,x\n" + "".join(f"{i},{x}\n" for i, x in enumerate(FISH))
    text = f"Weighed in,2019\nTank,4\n{table}Checked by,Max\n7,7\n"
    assert np.array_equal(from_text(text, column="x", rows="3-203").x[:, 0], FISH)
    with pytest.raises(InputError, match="line 204, column 2"):
        from_text(text, column="x", rows="3-")
    assert from_text(f"{table}Max,20\n", column="x").n == 201


def test_running_totals_from_either_end_and_counts_that_only_look_like_them():
    def counts_of(column):
        text = "x,n\n" + "".join(f"{x},{n}\n" for x, n in enumerate(column))
        return from_text(text, counts="n").counts.tolist()

    assert counts_of([3, 20, 120, 170, 180]) == [3, 17, 100, 50, 10]
    assert counts_of([100, 97, 60, 20, 5]) == [3, 37, 40, 15, 5]
    for own in ([3, 10, 40, 90, 200], [100, 50, 25, 12, 6]):
        assert counts_of(own) == own


def test_constant_columns_are_left_out_and_the_digits_fit():
    x = load_digits().data[:400, :16]
    found = gmmsim.fit(x, components=2, covariance="diagonal")
    varies = x.std(axis=0) > 0
    assert found.mixture.mean == pytest.approx(x[:, varies].mean(axis=0)) and not varies.all()
    assert "constant: column 1" in found.notes[0]
    assert np.array_equal(found.predict(x), found.predict(x[:, varies]))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["kg.csv", "lognormal.csv"])
def test_a_lognormal_is_one_group(cli, name):
    found = json.loads(cli("fit", FILES / name, "--json").out)
    assert (found["verdict"], found["shape"], found["weights"]) == ("one_group", "skewed", [1])
    assert "lognormal" in found["summary"] and not found["one_gaussian"]


def test_clipped_ratings_are_no_groups():
    together = gmmsim.fit(FILES / "ratings_ceiling.csv", "1-3", components="1-2")
    assert together.verdict == "unclear" and "a floor or a ceiling" in together.cautions[0]
    alone = gmmsim.fit(FILES / "ratings_ceiling.csv", "a")
    assert alone.one_gaussian and "5 or more" in alone.notes[-1]


def test_too_many_components_are_called_so(cli):
    said = cli("fit", FILES / "two_clear_groups.csv", "--components", 6).out
    assert said.startswith("There are groups") and "6 is too many: the BIC is lowest with 2" in said
    assert "One Gaussian explains" not in said


def test_scales_ten_million_apart():
    rng = np.random.default_rng(0)
    parts = rng.normal(0.003, 0.0004, 150), rng.normal(9000, 700, 350)
    found = gmmsim.fit(np.concatenate(parts))
    assert found.means == pytest.approx([each.mean() for each in parts], rel=1e-6)
    assert found.stds == pytest.approx([each.std() for each in parts], rel=1e-6)


def test_a_censored_fit_is_that_of_an_independent_likelihood():
    x = gmmsim.Mixture([0.6, 0.4], [1, 4], [0.6, 0.8]).sample(400, np.random.default_rng(0))[:, 0]
    exact = x[(x > 0.8) & (x < 4.5)]

    def loss(p):
        weights, laws = [p[0], 1 - p[0]], norm(p[1:3, None], p[3:, None])
        total = np.log(weights @ laws.pdf(exact)).sum()
        total += np.sum(x <= 0.8) * np.log(weights @ laws.cdf(0.8))[0]
        return -total - np.sum(x >= 4.5) * np.log(weights @ laws.sf(4.5))[0]

    best = minimize(loss, [0.6, 1, 4, 0.6, 0.8], bounds=[(0.1, 0.9)] + [(0.1, 9)] * 4)
    Path("f.csv").write_text("x\n" + "".join(f"{v if v > 0.8 else 'ND'}\n" for v in x))
    with pytest.raises(InputError, match="give the limit with --below"):
        gmmsim.fit("f.csv")
    found = gmmsim.fit("f.csv", below=0.8, above=4.5, components=2, posteriors="p.csv")
    assert [found.weights[0], *found.means, *found.stds] == pytest.approx(best.x, abs=1e-3)
    assert found.log_likelihood == pytest.approx(-best.fun, abs=1e-2)
    assert set(pd.read_csv("p.csv")["component"][x <= 0.8]) == {1}


@pytest.mark.slow
def test_half_the_limit_in_place_of_a_value_gets_no_verdict_and_the_right_advice():
    x = np.random.default_rng(0).normal(10, 1, 400).round(2)
    x[x < 9.5] = 4.75
    assert (found := gmmsim.fit(x, components=2)).verdict == "unclear"
    assert "with --below" in found.cautions[0]
    assert gmmsim.fit(x, below=9.5).means == pytest.approx([10], abs=0.15)


@pytest.mark.usefixtures("no_figures")
class TestPower:
    @pytest.mark.slow
    def test_one_rounded_gaussian_is_not_rejected_and_nothing_is_planned(self, cli):
        found = gmmsim.power(FILES / "rounded_gaussian.csv", detect=True)
        assert found.pilot_p_value == pytest.approx(0.48, abs=0.02)
        assert (found.n_star, found.pilot_high) == (None, math.inf)
        said = " ".join(cli("power", FILES / "rounded_gaussian.csv", "--detect").out.split())
        assert f"A pilot of about {found.pilot_rows_needed:,} rows" in said

    @pytest.mark.slow
    def test_a_lucky_pilots_range_holds_the_truth(self):
        found = gmmsim.power(
            FILES / "pilot60.csv", means_within=1, overrides=(*QUICK, "search.max_trials=330")
        )
        assert found.pilot_low < 6300 < found.pilot_high and found.pilot_too_small

    @pytest.mark.slow
    @pytest.mark.parametrize(("name", "most"), [("clear_pilot.csv", 16), ("volts.csv", 10)])
    def test_a_very_clear_pilot_gets_at_most(self, cli, name, most):
        said = cli("power", FILES / name, "--detect", *QUICK, "search.max_trials=300").out
        assert f"you need at most {most} observations" in " ".join(said.split())
