"""Tallies folded from a stream of rows, against counting the whole table."""

import shutil
from pathlib import Path

import pandas
import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st
from support import TOY

import gmmsim
from gmmsim.results import metrics
from gmmsim.spec.experiment import Cell
from gmmsim.store.ledger import Ledger
from gmmsim.store.rule import Rule
from gmmsim.study.reading import read_results

CELL, RULE = Cell("0" * 16, 0, {}), Rule("score", 0.5)


def rows_for(numbers, score=lambda number: number % 3 / 2):
    return pa.table(
        {
            "trial_id": pa.array([CELL.trial_id(number) for number in numbers], pa.string()),
            "trial": pa.array(numbers, pa.int64()),
            "status": pa.array(["ok"] * len(numbers), pa.string()),
            "score": pa.array([score(number) for number in numbers], pa.float64()),
        }
    )


@given(st.lists(st.lists(st.integers(0, 90))), st.integers(0, 100), st.integers(0, 100))
def test_the_ledger_takes_trials_in_any_order(batches, start, length):
    ledger, asked = Ledger(RULE), range(start, start + length)
    for batch in batches:
        ledger.add(rows_for(batch))
    stored = {number for batch in batches for number in batch}
    inside = stored & set(asked)
    assert list(ledger.missing(CELL, asked)) == sorted(set(asked) - stored)
    assert ledger.tally(CELL, asked) == (len(inside), sum(number % 3 < 2 for number in inside))


def test_copied_parts_do_not_narrow_an_interval(no_figures, cli):
    for out in ("s", "t"):
        cli(*TOY, "backend=serial", f"out={out}")
    before = gmmsim.boundary("s"), gmmsim.scaling("s", "n", of="score")
    shutil.copytree("t/trials", "s/trials", dirs_exist_ok=True)
    assert len(list(Path("s/trials").iterdir())) == 2
    assert (gmmsim.boundary("s"), gmmsim.scaling("s", "n", of="score")) == before
    assert gmmsim.status("s")["trials"] == 60


def test_a_large_store_gives_medians_of_each_cells_first_trials(no_figures, cli, monkeypatch):
    cli(*TOY, "-m", "seed=0,1", "problem.n=50,200", "trials=300", "backend=serial", "out=s")
    table = pandas.read_parquet("s/trials")
    for most, first in ((10_000, 300), (600, 150)):
        monkeypatch.setattr(metrics, "_MOST_VALUES", most)
        results = read_results("s")
        for tally in results.tallies:
            own = table[table.n == tally.values["n"]]
            assert (tally.trials, tally.successes) == (600, (own.score <= 1).sum())
            assert sorted(results.metrics.of("score", [tally])) == sorted(
                own.score[own.trial < first]
            )
    assert "first 150 trials" in gmmsim.scaling("s", "n", of="score").text
