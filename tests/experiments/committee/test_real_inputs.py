"""A file's rows as the committee's inputs."""

from pathlib import Path

import numpy as np
import pytest
from support import rows

from gmmsim import DataFile, Streams
from gmmsim.experiments.committee.instance import draw
from gmmsim.experiments.committee.settings import Problem

pytestmark = pytest.mark.usefixtures("no_figures")
RUN = ("study=inputs", "problem.data=t.csv", "problem.k=1", "backend=serial", "out=s", "trials=2")


@pytest.fixture
def x():
    values = np.random.default_rng(0).exponential(size=(330, 3)).round(6)
    lines = [f"id{i};" + ";".join(map(str, row)).replace(".", ",") for i, row in enumerate(values)]
    Path("t.csv").write_text("\n".join(["name;a;b;c", *lines, "gap;1;;2"]))
    return values


def test_rows_are_drawn_without_replacement_and_tested_on_the_others(x):
    problem = Problem(n=200, d=3, data=DataFile.read(Path("t.csv")))
    one, other = (draw(problem, Streams(0, trial, 200)) for trial in (0, 1))
    seen = np.vstack([one.data.inputs(), problem.rows()[one.held_out]])
    assert sorted(seen.tolist()) == sorted(x.tolist())
    assert set(one.held_out) != set(other.held_out)


def test_a_run_takes_its_dimension_from_the_file_and_replays(cli, x):
    said = cli(*RUN, "problem.n=250", "problem.labels=regression", "problem.activation=linear").err
    assert "3 numeric columns: a, b, c" in said and "Left out 1 rows" in said
    row = rows("s")[0]
    assert (row["d"], row["mu1"], row["minority_excess_risk"]) == (3, None, None)
    assert row["relative_error"] < 1e-6 and row["test_excess_risk"] < 1e-10
    cli("replay", "s", row["trial_id"])


def test_a_search_goes_as_far_as_the_rows_allow(cli, x):
    cli(*RUN, "success.metric=test_excess_risk", "success.threshold=1e-9")
    assert max(row["n"] for row in rows("s")) == 297


@pytest.mark.parametrize(
    ("overrides", "said"),
    [
        ("problem.n=331", "t.csv has only 330 rows"),
        ("problem.n=300 success.metric=test_error", "problem.n can be up to 297"),
        ("problem.d=7", "is fixed at 3"),
        ("problem.labels=cluster", "needs a mixture"),
    ],
)
def test_what_the_file_cannot_give_is_refused(cli, x, overrides, said):
    assert said in cli(*RUN, *overrides.split(), status=2).err


def test_weights_that_no_row_shows_have_no_error(cli):
    x = np.random.default_rng(0).normal(size=(50, 2))
    np.savetxt("t.csv", np.column_stack([x, x.sum(axis=1)]), delimiter=",")
    assert "span 2 of 3 dimensions" in cli(*RUN, "problem.n=20", status=2).err
