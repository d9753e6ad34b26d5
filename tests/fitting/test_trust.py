"""Fits that must be found, and doubts that must be spoken."""

import csv
import gzip
import json
import zipfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm
from sklearn.datasets import load_wine

import gmmsim
from gmmsim import InputError, Mixture
from gmmsim.fitting.read import files, text_file


def drawn(weights, means, stds, n, seed=0):
    return Mixture(weights, means, stds).sample(n, np.random.default_rng(seed))[:, 0]


TWO = drawn([0.5, 0.5], [10, 20], [1, 1], 200).round(2)


def fitted(text, *arguments, **options):
    Path("f.csv").write_text(text)
    return gmmsim.fit("f.csv", *arguments, **options)


def test_ids_that_start_with_a_hash_are_data_and_every_line_left_out_is_named():
    lines = [f"{'#' * (i % 2 == 0)}{i},{x}" for i, x in enumerate(TWO)]
    found = fitted(
        "\n".join(["id,length", *lines, "# checked,1", "#12.5,3", "id,length", "7,"]), "length"
    )
    assert found.n == 200 and found.means == pytest.approx([10, 20], abs=0.3)
    for note in (
        "with #: line 2, 4",
        "comments: line 202, 203",
        "again: line 204",
        "value: line 205",
    ):
        assert note in " ".join(found.notes)


def test_lines_are_right_across_blocks(monkeypatch):
    monkeypatch.setattr(text_file, "_BLOCK", 300)
    lines = [f'{x},"a{chr(10) * (i == 50)}b"' for i, x in enumerate(TWO)]
    assert fitted("\n".join(["x,note", *lines]), "x").means == gmmsim.fit(TWO).means
    with pytest.raises(InputError, match="line 204, column 1"):
        fitted("\n".join(["x,note", *lines, "", "oops,c"]), "x")


def test_a_category_called_average_is_no_summary_row():
    assert fitted("x,grade\n" + "".join(f"{x},average\n" for x in TWO)).n == 200


def test_the_size_limit_applies_after_decompression(monkeypatch):
    monkeypatch.setattr(files, "MAX_BYTES", 1_000_000)
    Path("f.gz").write_bytes(gzip.compress(b"1\n" * 1_000_000))
    with pytest.raises(InputError, match="the limit is"):
        gmmsim.fit("f.gz")


def test_columns_of_arrays_frames_and_ranges():
    x = np.column_stack([TWO, 3 * TWO[::-1] + np.arange(200) % 7, np.arange(200.0)])
    frame = pd.DataFrame(x, columns=list("abc")).assign(label="text")
    assert gmmsim.fit(x, column=1).means == gmmsim.fit(frame, "a").means == gmmsim.fit(TWO).means
    two = partial(gmmsim.fit, components=2)
    assert two(x, "1-2").means == two(frame, "a:b").means == two(x[:, :2]).means
    assert "label" in two(frame).notes[0]
    assert np.array_equal(gmmsim.fit(frame, "a").predict(frame), TWO > 15)


def test_a_spreadsheet_reads_as_its_table_does():
    def text(value):
        return f'<c t="inlineStr"><is><t>{value}</t></is></c>'

    cells = [text("Survey"), text("id") + text("x")]
    cells += [f"<c><v>{i}</v></c><c><v>{x}</v></c>" for i, x in enumerate(TWO)]
    links = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    with zipfile.ZipFile("f.xlsx", "w") as book:
        for name, target, kind in (
            ("_rels/", "xl/workbook.xml", "officeDocument"),
            ("xl/_rels/workbook.xml", "worksheets/sheet1.xml", "worksheet"),
        ):
            link = f'<Relationship Id="r1" Type="{links}/{kind}" Target="{target}"/>'
            book.writestr(f"{name}.rels", f"<Relationships>{link}</Relationships>")
        sheets = '<sheets><sheet name="Data" sheetId="1" r:id="r1"/></sheets>'
        book.writestr("xl/workbook.xml", f'<workbook xmlns:r="{links}">{sheets}</workbook>')
        rows = "".join(f"<row>{each}</row>" for each in cells)
        book.writestr(
            "xl/worksheets/sheet1.xml", f"<worksheet><sheetData>{rows}</sheetData></worksheet>"
        )
    assert gmmsim.fit("f.xlsx", "x").means == gmmsim.fit(TWO).means
    with pytest.raises(InputError, match="Did you mean Data"):
        gmmsim.fit("f.xlsx", "x", sheet="Date")


@pytest.mark.parametrize(("means", "stds"), [([0, 1e5], [1, 1]), ([0.01, 500], [0.001, 30])])
@pytest.mark.parametrize("n", [400, 30_000])
def test_clusters_far_apart_are_no_collapse(means, stds, n):
    x = drawn([0.5, 0.5], means, stds, n)
    parts = x[x < np.mean(means)], x[x > np.mean(means)]
    found = gmmsim.fit(x)
    assert (
        found.stds == pytest.approx([each.std() for each in parts], rel=2e-3) and not found.cautions
    )


def test_whole_numbers_fit_as_their_counts_do():
    x = drawn([0.5, 0.5], [3, 7], [0.6, 0.9], 600).round()
    values, counts = np.unique(x, return_counts=True)
    assert gmmsim.fit(x).means == pytest.approx(gmmsim.fit(values, counts=counts).means)


def test_eight_peaks_are_all_found_and_counted():
    weights = np.array([6, 1, 4, 1, 5, 2, 1, 6]) / 26
    x = drawn(weights, 6 * np.arange(8), np.ones(8), 650)
    assert gmmsim.fit(x, components=8).means == pytest.approx(6 * np.arange(8), abs=0.5)
    assert [row["components"] for row in gmmsim.fit(TWO, components="auto").table] == [1, 2, 3, 4]
    assert len(gmmsim.fit(TWO, components="1-3", covariance="tied").weights) == 2


def test_outliers_and_spikes_are_named_with_their_lines():
    column = "x\n" + "".join(f"{x}\n" for x in TWO)
    with pytest.raises(InputError, match=r"1750 \(line 202\)"):
        fitted(column + "1750\n", components=2)
    assert "1750 (line 202)" in fitted(column + "1750\n").cautions[0]
    assert "60 (line 202), 75 (line 203)" in fitted(column + "60\n75\n").cautions[0]
    assert "30 rows are exactly 12 (first: line 202)" in fitted(column + "12\n" * 30).cautions[0]


def test_shares_need_a_size_and_weights_count_for_less_than_their_rows():
    values = np.arange(-3, 7.5, 0.5)
    shares = (norm.pdf(values) + norm.pdf(values, 4)) / 4
    unsized, sized = (gmmsim.fit(values, counts=shares, sample_size=n) for n in (None, 5000))
    assert unsized.means == pytest.approx([0, 4], abs=0.01) == sized.means
    assert unsized.intervals is None and "--sample-size" in unsized.cautions[0] and sized.n == 5000
    weighted = gmmsim.fit(TWO, weights=np.where(TWO > 15, 3, 1))
    high = np.sum(TWO > 15)
    assert weighted.weights[1] == pytest.approx(3 * high / (200 + 2 * high)) and weighted.n < 170


def test_wine_is_fitted_with_a_caution():
    found = gmmsim.fit(load_wine().data, components=3)
    assert found.log_likelihood > -2788.43 and "are few for" in found.cautions[0]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "options", "least", "said"),
    [
        ("galaxies.csv", {"column": 2, "components": 4}, -765.70, ""),
        ("galaxies.csv", {"column": 2, "components": 6}, -764.59, ""),
        ("stamps.csv", {"column": 2, "components": 5}, 1530.75, ""),
        ("howell.csv", {"column": "height", "components": 3}, -2369.68, "rival"),
    ],
)
def test_real_files_reach_the_best_known_fit(shared, name, options, least, said):
    found = gmmsim.fit(shared(f"data/{name}"), **options)
    assert found.log_likelihood > least and said in " ".join(found.cautions)


def test_profile_intervals_end_where_an_independent_profile_has_dropped():
    from scipy.optimize import minimize

    x = drawn([0.5, 0.5], [0, 2.6], [1, 1], 1500)
    found = gmmsim.fit(x)
    for weight in found.intervals["weights"][0]:

        def loss(p, weight=weight):
            return -np.log([weight, 1 - weight] @ norm.pdf(x, p[:2, None], p[2:, None])).sum()

        best = minimize(
            loss, [*found.means, *found.stds], bounds=[(None, None)] * 2 + [(0.1, 9)] * 2
        )
        assert found.log_likelihood + best.fun == pytest.approx(2.2, abs=0.1)


def test_posteriors_keep_the_other_columns_as_they_were_written(cli):
    x = np.random.default_rng(0).normal([0, 9] * 40)
    ids = ["-9007199254740993", "-1.10", "+44", "-1+1"] * 20
    Path("f.csv").write_text("id,x\n" + "".join(f"{i},{v}\n" for i, v in zip(ids, x, strict=True)))
    cli("fit", "f.csv", "--column", "x", "--posteriors", "out.csv")
    written = [line.split(",")[0] for line in Path("out.csv").read_text().splitlines()[1:5]]
    assert written == [*ids[:3], "'-1+1"]

    whole = pd.array([int(ids[0]), None] * 40, dtype="Int64")
    gmmsim.fit(pd.DataFrame({"id": whole, "m": int(ids[0]), "x": x}), "x", posteriors="out.csv")
    written = [line.split(",")[:2] for line in Path("out.csv").read_text().splitlines()[1:3]]
    assert written == [[ids[0], ids[0]], ["", ids[0]]]


def test_posteriors_are_written_beside_each_row(cli):
    Path("f.csv").write_text("id,x\n=cmd,NA\n" + "".join(f"p{i},{x}\n" for i, x in enumerate(TWO)))
    cli("fit", "f.csv", "--posteriors", "out.csv")
    first, *others = csv.DictReader(Path("out.csv").read_text().splitlines())
    assert (first["id"], first["component"]) == ("'=cmd", "")
    assert [row["component"] for row in others] == [str(1 + (x > 15)) for x in TWO]


def test_a_saved_mixture_keeps_correlations_on_request(cli):
    np.savetxt("f.csv", np.column_stack([TWO, TWO + drawn([1], [0], [1], 200, 1)]), delimiter=",")
    for flags, kept in (((), False), (("--covariance", "full"), True)):
        cli("fit", "f.csv", "--column", "1-2", "--save-mixture", "m.yaml", *flags)
        assert ("correlations" in Path("m.yaml").read_text()) == kept


@pytest.mark.usefixtures("no_figures")
class TestPower:
    QUICK = ("backend=serial", "search.precision=0.5", "plots=[]")

    @pytest.mark.slow
    def test_far_apart_means_need_what_labelled_ones_would(self, cli):
        np.savetxt("pilot.csv", TWO)
        goal = ("--means-within", 0.2, "--level", 0.5, "--json")
        found = json.loads(cli("power", "pilot.csv", *goal, *self.QUICK).out)
        exact = 2 * (norm.ppf((1 + 0.5**0.5) / 2) * np.mean(gmmsim.fit(TWO).stds) / 0.2) ** 2
        assert found["theory"] == pytest.approx(exact, rel=0.1)
        assert found["pilot_low"] <= found["low"] < exact < found["high"] <= found["pilot_high"]

    @pytest.mark.slow
    def test_detection_is_answered_in_a_sentence(self, cli):
        Path("m.yaml").write_text("weights: [0.5, 0.5]\nmeans: [0, 3]\nstds: [1, 1]")
        said = cli("power", "m.yaml", "--detect", *self.QUICK).out
        assert "from one Gaussian at the 5% level in 90% of studies, you need about" in said

    def test_nothing_is_planned_from_one_gaussian_or_without_a_goal(self):
        found = gmmsim.power(drawn([1], [0], [1], 300), means_within=0.1, overrides=self.QUICK)
        assert (found.n_star, found.status, found.pilot_too_small) == (None, "undetermined", True)
        with pytest.raises(InputError, match="one goal"):
            gmmsim.power(TWO)

    @pytest.mark.parametrize("n", [30, 2000])
    def test_the_tests_size_is_five_per_cent_and_its_power_as_predicted(self, n):
        from gmmsim.mixture.moments import detection

        rng, truth = np.random.default_rng(1), Mixture([0.5, 0.5], [0, 2], [1, 1])
        rejected = [detection.p_value(rng.normal(3, 7, n)) <= 0.05 for _ in range(3000)]
        assert np.mean(rejected) == pytest.approx(0.05, abs=0.015)
        needed = round(detection.samples_needed(truth, 0.05, 0.8))
        found = [detection.p_value(truth.sample(needed, rng)[:, 0]) <= 0.05 for _ in range(300)]
        assert np.mean(found) == pytest.approx(0.8, abs=0.08)


@pytest.mark.slow
def test_climbs_that_stop_at_a_known_maximum_lose_nothing():
    truth = Mixture([0.2, 0.3, 0.5], [[0, 0], [3, 0], [0, 4]], [1, 1, 1.5])
    x = truth.sample(21_000, np.random.default_rng(0))
    quick, whole = (gmmsim.fit(x, components=3, starts=each) for each in (None, 4))
    assert quick.log_likelihood == pytest.approx(whole.log_likelihood, abs=1e-3)
