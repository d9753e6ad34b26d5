import gzip
import json
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import rows

import gmmsim
from gmmsim.fitting.read import files
from gmmsim.fitting.read.source import TableOptions, read

TRUTH = gmmsim.Mixture([0.35, 0.65], [[10, 3], [14, 1]], [[1, 0.5], [1.5, 1]])
VALUES = TRUTH.sample(600, np.random.default_rng(0)).round(2)
BODY = "".join(f"{a},{b},group {i % 2}\n" for i, (a, b) in enumerate(VALUES))
CLEAN = f"Größe,width,kind\n{BODY}"
ONE = "".join(f"{a}\n" for a in VALUES[:, 0])


def sample_of(content, column="Größe", counts=None, classes=None, decimal=None, missing=()):
    Path("f").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read("f", TableOptions(column, counts, classes, decimal=decimal, missing=missing))[0]


def digits(found, expected):
    """Equal to the digits that `expected` shows."""
    for value, text in zip(np.ravel(found), expected.split(), strict=True):
        assert f"{value:.{len(text.partition('.')[2])}f}" == text


@pytest.mark.parametrize(
    ("name", "columns", "expected"),
    [
        ("geyser.csv", "waiting", "0.3609 0.6391 54.615 80.091 5.871 5.868 -1034.002"),
        (
            "geyser.csv",
            ["duration", "waiting"],
            "0.3559 0.6441 2.036 54.479 4.290 79.968 0.263 5.805 0.412 6.004 -1130.264",
        ),
        ("nhanes-heights.csv", None, "0.546 0.454 162.70 176.20 7.228 7.624 -14439.419"),
        ("howell.csv", "height", "0.3228 0.6772 105.48 153.89 25.12 8.104 -2374.381"),
    ],
)
def test_real_files(shared, name, columns, expected):
    found = gmmsim.fit(shared(f"data/{name}"), columns, components=2)
    digits(
        [*found.weights, *np.ravel(found.means), *np.ravel(found.stds), found.log_likelihood],
        expected,
    )


@pytest.mark.slow
def test_the_crabs(shared):
    def in_classes(fit):
        return [
            fit["weights"][0],
            *(np.array(fit["means"]) - 0.5775) / 0.004,
            *np.array(fit["stds"]) / 0.004,
        ]

    path = shared("data/crabs.txt")
    found = gmmsim.fit(path, counts="freq", components=2)
    digits(
        [*in_classes(vars(found)), found.log_likelihood],
        "0.45276 13.7791 19.2967 4.6549 3.1208 -2952.696",
    )
    assert found.weakly_determined
    digits(gmmsim.fit(path, counts="freq", ends="closed", components=2).weights[0], "0.43274")
    for sheppard, expected in (
        (True, "0.42400 13.3975 19.3029 4.5023 3.0961 0.53301 14.3723 19.5688 4.7616 2.8627"),
        (False, "0.42406 13.3980 19.3031 4.5116 3.1094 0.53298 14.3720 19.5688 4.7703 2.8773"),
    ):
        digits(
            list(
                map(
                    in_classes,
                    gmmsim.fit(path, counts="freq", method="pearson", sheppard=sheppard).candidates,
                )
            ),
            expected,
        )


EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
FORMS = {
    "decimal commas": EUROPEAN,
    "windows": EUROPEAN.replace("\n", "\r\n").encode("cp1252"),
    "byte order mark": CLEAN.encode("utf-8-sig"),
    "utf-16 tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "old mac": CLEAN.replace("\n", "\r"),
    "title": f"Survey of 2009, part 2\n\n{CLEAN}",
    "padded title and units": f"Survey,,\n,,\nGröße,width,kind\ncm,cm,\n{BODY}",
    "blank rows": CLEAN.replace("1\n", "1\n\n,,\n"),
    "letter case": CLEAN.replace("Größe", " GRÖSSE "),
    "spaces": CLEAN.replace("group ", "g").replace(",", "   "),
    "quoted decimal commas": "".join(
        '"' + line.replace(";", '","') + '"\n' for line in EUROPEAN.splitlines()
    ),
    "trailing delimiter": "Größe,width,kind\n" + BODY.replace("\n", ",\n"),
    "comments": "# made by hand\n" + CLEAN.replace("group 1\n", "group 1\n# 1,2,3\n"),
    "header repeated": CLEAN + "Größe,width,kind\n",
    "row names": '"Größe"\n' + "".join(f'"{i + 1}" {a}\n' for i, a in enumerate(VALUES[:, 0])),
    "one column of decimal commas": "Größe\n" + ONE.replace(".", ","),
    "declared delimiter": f"sep=;\n{EUROPEAN}",
    "gzip": gzip.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("form", FORMS)
def test_files_as_people_save_them(form):
    np.testing.assert_array_equal(sample_of(FORMS[form]).x[:, 0], VALUES[:, 0])


def test_no_header_missing_cells_and_parquet():
    np.testing.assert_array_equal(sample_of(BODY, [1, 2]).x, VALUES)
    np.testing.assert_array_equal(sample_of(ONE, None).x[:, 0], VALUES[:, 0])
    holed = sample_of(
        f"Größe,width,kind\nNA,1,a\n,2,b\n{BODY}#N/A,3,c\n-999,4,d\n", missing=["-999"]
    )
    assert (holed.n, holed.missing) == (600, 4)
    pq.write_table(pa.table({"a": [*VALUES[:, 0], None], "b": ["text"] * 601}), "f.parquet")
    assert gmmsim.fit("f.parquet").means == pytest.approx(gmmsim.fit(VALUES[:, 0]).means)


@pytest.mark.parametrize(
    ("content", "column", "cause"),
    [
        (CLEAN + "1O.5,1,a\n", "Größe", r"line 602, column 1 \(Größe\): '1O.5' is not a number"),
        ("x\n1O.5\n" + ONE, None, "line 2, column 1"),
        ("x\n#DIV/0!\n" + ONE, "x", "line 2, column 1"),
        (CLEAN + "#DIV/0!,1,a\n", "Größe", "line 602, column 1"),
        (CLEAN + "\n\n1,-inf,a\n", "width", "line 604, column 2.*infinite"),
        (CLEAN + "1,5,2,a\n" + BODY, "width", "line 602, column 4: this row has 4 fields"),
        (CLEAN + '1,2,"open\n' + BODY, "width", "line 602.*never closed"),
        (CLEAN + "7000,900,Total\n", "width", "line 602.*summary row"),
        (EUROPEAN + "1.5;2;a\n", "Größe", "line 602, column 1.*decimal mark"),
        (ONE.replace(".", ","), None, "line 1.*one decimal number or two columns"),
        ("x;y\n" + "1,234;a\n2,500;b\n" * 20, "x", "line 2, column 1.*--decimal"),
        (CLEAN, None, "Choose with --column"),
        (CLEAN, "widht", "Did you mean width"),
        ("x\n" + "3\n" * 40, None, "constant"),
        ("x\n" + "0\n1\n" * 40, None, "only 2 distinct values"),
        ("x\n1\n2\n", None, "too few rows"),
        ("", None, "no rows"),
    ],
)
def test_unusable_files_name_the_cause(content, column, cause):
    Path("f").write_text(content)
    with pytest.raises(gmmsim.InputError, match=cause):
        gmmsim.fit("f", column)


def test_a_file_over_the_limit_is_refused_unread():
    with Path("f").open("wb") as file:
        file.truncate(files.MAX_BYTES + 1)
    with pytest.raises(gmmsim.InputError, match="the limit is 4 GB"):
        gmmsim.fit("f")


def test_every_way_of_writing_classes_gives_the_same_table():
    edges = np.arange(6, 20)
    counts = np.histogram(VALUES[:, 0], edges)[0]

    def written(labels, column="x", **options):
        return sample_of(
            "x;n\n" + "".join(f"{a};{b}\n" for a, b in zip(labels, counts, strict=True)),
            column,
            "n",
            **options,
        )

    expected = np.column_stack([edges[:-1], edges[1:]]).astype(float)
    np.testing.assert_allclose(written(edges[:-1] + 0.5).edges, expected)
    np.testing.assert_allclose(written([f"{a}-{a + 1}" for a in edges[:-1]]).edges, expected)
    expected[0, 0], expected[-1, 1] = -np.inf, np.inf
    np.testing.assert_allclose(written([*edges[1:-1], "Inf"]).edges, expected)
    np.testing.assert_allclose(written(["-Inf", *edges[1:-1]]).edges, expected)
    np.testing.assert_allclose(
        written(["<7", *(f"[{a}, {a + 1})" for a in edges[1:-2]), "18+"]).edges, expected
    )
    assert gmmsim.fit(edges[:-1] + 0.5, counts=counts, components=2).means == pytest.approx(
        gmmsim.fit(VALUES[:, 0]).means, abs=0.1
    )


@pytest.mark.slow
@pytest.mark.parametrize(("method", "repeats"), [("mle", 40), ("moments", 15)])
def test_intervals_cover_the_truth(method, repeats):
    rng, hits = np.random.default_rng(1), []
    for _ in range(repeats):
        found = gmmsim.fit(TRUTH.sample(1000, rng)[:, 0], method=method, components=2)
        limits = np.concatenate([found.intervals[name] for name in ("weights", "means", "stds")])
        truth = [*TRUTH.weights, *TRUTH.means[:, 0], *TRUTH.stds[:, 0]]
        hits.append((limits[:, 0] <= truth) & (truth <= limits[:, 1]))
    assert np.mean(hits) > 0.88
    assert np.ptp(found.intervals["weights"][0]) < 0.2


@pytest.mark.parametrize("method", ["mle", "moments"])
def test_one_gaussian_is_called_one(method):
    assert gmmsim.fit(np.random.default_rng(2).normal(size=2000), method=method).one_gaussian
    assert not gmmsim.fit(VALUES[:, 0], method=method).one_gaussian


def test_moments_refuse_diagonal_covariances_rather_than_ignore_them():
    x = np.random.default_rng(0).standard_normal((500, 2))
    with pytest.raises(gmmsim.InputError, match="need --method mle"):
        gmmsim.fit(x, method="moments", covariance="diagonal")


@pytest.mark.slow
@pytest.mark.usefixtures("no_figures")
def test_two_commands_go_from_a_file_to_trials_on_inputs_like_it(cli):
    Path("f.csv").write_text(CLEAN)
    columns = ("--column", "1", "--column", "width", "--components", 3)
    printed = json.loads(
        cli("fit", "f.csv", *columns, "--save-mixture", "m.yaml", "--plot", "--json").out
    )
    assert Path("fit.png").stat().st_size > 10_000
    cli(
        "study=inputs",
        "problem.mixture=m.yaml",
        "problem.n=200",
        "trials=1",
        "backend=serial",
        "out=s",
    )
    np.testing.assert_allclose(json.loads(rows("s")[0]["mixture"])["means"], printed["means"])
    assert (
        "the sixth picks the first" in cli("fit", "f.csv", "--column", 1, "--method", "pearson").out
    )


def test_sheppards_correction_can_be_left_out_for_rounded_values():
    rng = np.random.default_rng(1)
    values = np.concatenate([rng.normal(0, 1, 500), rng.normal(4, 1, 500)]).round()
    raw, corrected = (
        gmmsim.fit(values, method="moments", sheppard=each).mixture.stds for each in (False, True)
    )
    assert raw**2 - corrected**2 == pytest.approx(1 / 12, abs=0.01)
