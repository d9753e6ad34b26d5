"""Whatever is done to stores, in any order, each holds exactly the trials that it should."""

import os
import random
import shutil
import signal
import sys
import traceback
from collections import Counter
from functools import partial
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import gmmsim

STORES = ("a", "b", "c")
STEPS = 40
SEEDS = int(os.environ.get("GMMSIM_TEST_HISTORIES", "2"))


def killed_at(change, work):
    """Do the work in a process that dies just before that change to the disk. False if it ends."""
    if pid := os.fork():
        code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        assert code in (0, -signal.SIGKILL)
        return code != 0

    def count(event, arguments):
        nonlocal change
        is_change = event in ("os.rename", "os.remove") and os.path.exists(arguments[0])
        if is_change and (change := change - 1) < 0:
            os.kill(os.getpid(), signal.SIGKILL)

    try:
        sys.addaudithook(count)
        work()
        os._exit(0)
    finally:
        traceback.print_exc()
        os._exit(1)


def held(out):
    ids = gmmsim.load(out)["trial_id"].to_pylist()
    assert len(ids) == len(set(ids)) == gmmsim.status(out)["trials"]
    return set(ids)


def in_parts(parts):
    return {each for part in parts for each in pq.read_table(part)["trial_id"].to_pylist()}


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("seed", range(SEEDS))
@pytest.mark.slow
def test_no_trial_is_lost_or_counted_twice(sweep, toy_store, seed):
    rng, done = random.Random(seed), Counter()
    every = gmmsim.load(toy_store).to_pylist()
    sizes = sorted({row["n"] for row in every})

    def having(ns, trials):
        return {row["trial_id"] for row in every if row["n"] in ns and row["trial"] in trials}

    expected, backups = {}, []
    for out in STORES:
        sweep(out, "trials=3")
        expected[out] = having(sizes, range(3))

    for step in range(STEPS):
        out, other = rng.sample(STORES, 2)
        before, ns, trials = expected[out], rng.sample(sizes, 2), rng.randint(1, 12)
        action = rng.choice(["run", "copy", "copy", "merge", "drop", "drop", "repair"])
        if action == "copy":  # from another store, or from an earlier state of any
            backups.append(shutil.copytree(f"{other}/trials", f"backup-{step}"))
            offered = sorted(Path(rng.choice(backups)).glob("*.parquet"))
            parts = rng.sample(offered, rng.randint(1, len(offered)))
            work, after = partial(copy, parts, out), before | in_parts(parts)
        elif action == "run":
            work = partial(sweep, out, f"problem.n={ns[0]},{ns[1]}", f"trials={trials}")
            after = before | having(ns, range(trials))
        elif action == "merge":
            work, after = partial(gmmsim.merge, [other], out), before | expected[other]
        elif action == "drop":
            work = partial(gmmsim.drop, out, f"n={ns[0]},{ns[1]}")
            after = before - having(ns, range(12))
        else:
            work, after = partial(gmmsim.repair, out), before

        if action == "copy" or rng.random() < 0.5:
            work()
        elif killed_at(rng.randrange(7), work):
            done["kill"] += 1
            found = held(out)
            assert before <= found <= after if action == "run" else found in (before, after)
            after = found
        done[action] += 1
        expected[out] = after
        assert (held(out), held(other)) == (after, expected[other]), (step, action)

    for out in STORES:
        gmmsim.repair(out)
        plain = pq.read_table(f"{out}/trials")["trial_id"].to_pylist()
        assert sorted(plain) == sorted(expected[out])
    print(dict(done))
    assert done["kill"]


def copy(parts, out):
    for part in parts:
        shutil.copy(part, Path(out, "trials"))
