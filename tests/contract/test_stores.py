"""What a release stored opens whole. The stores are the releases' own output: never remake them.

boundaries-2d21375.json is what that release read from each.
"""

import json
import shlex
import shutil
from pathlib import Path

import pytest
from support import rows

import gmmsim

HERE = Path(__file__).parent
READ = json.loads((HERE / "boundaries-2d21375.json").read_text(encoding="utf-8"))
# What the same command must say to add, where it has come to mean other cells.
OVERRIDES = {
    "61fe215/committee": "method.init=near method.iterations=10000000 method.give_up=teacher_norm",
    "61fe215/format-1": "method.init=near method.solver=gd method.iterations=10000000",
    "2d21375/algorithm_1": "method.init=tensor method.solver=gd method.iterations=10000000",
    "2d21375/committee": "method.init=near method.solver=gd method.iterations=10000000",
    "2d21375/doubted": "method.init=near method.solver=gd method.iterations=12000",
    "2d21375/solvers": (
        "method.init=small method.iterations=12000 method.give_up=teacher_norm "
        "method.precision=double"
    ),
    "2d21375/many_dimensions": "method.reduction=direction",
}
RETIRED = ("method.give_up=teacher_norm", "method.reduction=direction")
# Searches have been improved since, and carry on.
SEARCHED = ("61fe215/searched", "2d21375/two_gaussians", "2d21375/surface")


def copied(store):
    """The command that made it."""
    name = store.partition("/")[2]
    shutil.copytree(HERE / "stores" / store, name)
    (record,) = Path(name, "runs").iterdir()
    return name, [*json.loads(record.read_text())["command"], "plots=[]"]


def holds(before, after):
    by_id = {row["trial_id"]: row for row in after}
    return all(
        repr(value) == repr(by_id[row["trial_id"]][key])
        for row in before
        for key, value in row.items()
    )


def is_retired(row):
    by_reduction = row.get("reduction") in ("direction", "coordinates") and row["d"] > 1
    return by_reduction or row.get("solver") in ("newton", "lbfgs")


@pytest.mark.parametrize("store", READ)
def test_a_released_store_opens_with_its_theory_and_cautions(store):
    name, _ = copied(store)
    assert holds(rows(name), gmmsim.load(name).to_pylist())
    for released, today in zip(READ[store], gmmsim.boundary(name), strict=True):
        assert (today["status"], today["trials"]) == (released["status"], released["trials"])
        # That release drew the mixture's theory from 4,000 draws, which varied with the processor.
        for key, share in {"n_star": 1e-3, "theory": 0.06 if "mixture" in store else 1e-3}.items():
            assert today[key] == (released[key] and pytest.approx(released[key], rel=share))
        for caution in released["cautions"]:  # its remedy may have changed
            assert any(each.startswith(caution.split(". ")[0]) for each in today["cautions"])


@pytest.mark.slow
@pytest.mark.parametrize("store", READ)
def test_a_released_store_resumes_with_nothing_new_and_then_replays(cli, no_figures, store):
    name, command = copied(store)
    before, overrides = rows(name), OVERRIDES.get(store, "")
    said = cli(*command, "--dry-run").err
    assert f"add:\n  {overrides}\n" in said if overrides else "other cells" not in said

    said = cli(*command, *shlex.split(overrides)).err
    assert holds(before, rows(name))
    if store not in SEARCHED:
        assert "Nothing to run" in said and len(rows(name)) == len(before)
    for row in before[:: len(before) // 3]:
        replayed = cli("replay", name, row["trial_id"], status=2 * is_retired(row))
        assert ("is retired" in replayed.err) == is_retired(row)


@pytest.mark.slow
@pytest.mark.parametrize("store", ["2d21375/solvers", "2d21375/many_dimensions"])
def test_rows_that_were_computed_in_another_way_are_never_pooled(cli, no_figures, store):
    name, command = copied(store)
    before, overrides = rows(name), shlex.split(OVERRIDES[store])
    assert "is retired" in cli(*command, *overrides, "trials=5", status=2).err
    assert len(rows(name)) == len(before)

    cli(*command, *(each for each in overrides if each not in RETIRED))
    curves = gmmsim.boundary(name)
    assert [each["trials"] for each in curves] == 2 * [each["trials"] for each in READ[store]]
    retired = [any("is retired" in caution for caution in each["cautions"]) for each in curves]
    assert sum(retired) == len(READ[store])


@pytest.mark.slow
def test_descent_carries_on_in_an_old_store_after_the_default_learner_has_run(cli, no_figures):
    name, command = copied("2d21375/committee")
    cli(*command)
    cli(*command, "method.init=near", "method.solver=gd", "method.iterations=1e7", "trials=5")
    curves = gmmsim.boundary(name)
    assert sorted((each["solver"], each["trials"]) for each in curves) == [
        *[("gd", 15)] * 2,
        *[("lbfgs", 12)] * 2,
    ]
