import json
import os
import pty
import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import yaml
from support import ROOT, TOY, driver, finished, rows

from gmmsim.study.config.compose import Composer
from gmmsim.study.config.plan import plan_study

QUICK = (
    "problem.mu1=1",
    "method.init=near",
    "method.iterations=0",
    "trials=1",
    "backend=serial",
    "out=s",
)
TWO = ("study=separation_law", "problem.n=1e4")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (
            ["problem.sigmaa1=2"],
            "problem.sigmaa1 is not a setting of the committee experiment. Did you mean "
            "problem.sigma1?",
        ),
        (["+problem.sigmaa1=2"], "Did you mean problem.sigma1?"),
        (["problem.step=2"], "Did you mean method.step?"),
        (["+trails=2"], "Did you mean trials?"),
        (["backend.worker=2"], "Did you mean backend.workers?"),
        (["study=muu"], "Did you mean mu?"),
        (["statuss"], "Did you mean status?"),
        (["problem.sigma1=-1"], "problem.sigma1 must be positive, got -1."),
        (["problem.sigma1=1,0"], "problem.sigma1 must be positive"),
        (["problem.mu1=nan"], "problem.mu1 must be a finite number"),
        (["problem.n=2.5"], "problem.n must be a whole number"),
        (["problem.weight1=1.5"], "problem.weight1 must be at most 1"),
        (["problem.mu1=[]"], "problem.mu1 is an empty axis"),
        (["problem.mu1="], "problem.mu1"),
        (["problem.d=range(5,5)"], "problem.d is an empty axis"),
        (["problem.n=log:0:10:3"], "problem.n needs positive ends"),
        (["problem.mixture=none.yaml"], "problem.mixture is not a usable mixture"),
        (["method.step=-1"], "method.step must be auto, paper or a positive number"),
        (["method.solver=newtn"], "Did you mean newton?"),
        (["method.init=tensor", "problem.k=6"], "needs problem.k ≤ problem.d"),
        (["method.init=tensor", "problem.k=6", "problem.n=auto"], "needs problem.k ≤ problem.d"),
        ([*TWO, "problem.n=auto", "method.estimator=em"], "use problem.sampler=direct"),
        (["problem.n=1e13"], "GB of memory"),
        (["problem.mu1=lin:0:1:1000", "problem.mu2=lin:0:1:1000"], "the limit is 100,000"),
        (["trials=1e9"], "the limit is 100,000,000"),
        (["trials=0"], "trials must be at least 1"),
        (["seed=1,2"], "With -m"),
        (["success.metric=relative_eror"], "Did you mean relative_error?"),
        (["search.level=1"], "search.level must be below 1"),
        (["problem.sigma2=${problem.nothing}"], "problem.sigma2 cannot be resolved"),
        (["out=/dev/null/s"], "out=/dev/null/s cannot be written"),
        (["backend=local", "backend.address=auto"], "needs backend=ray"),
        (["plots=[{kind:metric,y:eror}]"], "plots[0].y cannot be eror"),
        ([*TWO, "problem.sampler=asymptotic"], "wrong below problem.n=1e6"),
        ([*TWO, "method.estimator=em"], "use problem.sampler=direct"),
        ([*TWO, "problem.sampler=direct", "problem.n=1e12"], "goes up to problem.n=1e9"),
        ([*TWO, "problem.separation=3"], "no variance"),
        (["boundary", "nowhere"], "not a gmmsim store"),
        (["--nonsense"], "unrecognized"),
    ],
)
def test_bad_input_gets_one_message_and_writes_nothing(cli, arguments, cause):
    said = cli(*arguments, status=2)
    assert cause in said.err
    assert said.err.startswith("error: ")
    assert said.err.count("\n") == 1
    assert not said.out
    assert not list(Path().iterdir())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("1,2,4", [1, 2, 4]),
        ("[2,1e0,2.0]", [1, 2]),
        ("range(0,0.4,0.1)", [0, 0.1, 0.2, 0.3]),
        ("lin:-0.3:0.3:3", [-0.3, 0, 0.3]),
        ("log:1:100:3", [1, 10, 100]),
    ],
)
@pytest.mark.usefixtures("no_figures")
def test_axes_and_fields_that_follow_them(cli, text, values):
    cli(*QUICK, "problem.n=1e1", f"problem.mu1={text}", "problem.mu2=${problem.mu1}")
    assert sorted((row["mu1"], row["mu2"], row["n"]) for row in rows("s")) == [
        (v, v, 10) for v in values
    ]


@pytest.mark.slow
@pytest.mark.parametrize("study", Composer().options("study"))
def test_every_study_passes_its_checks_at_both_sizes(study):
    for size in ("default", "paper"):
        planned = plan_study([f"study={study}", f"size={size}"], {}, None)
        planned.check()
        assert planned.out == Path("results", study) and planned.cells
    assert not Path("results").exists()


@pytest.mark.slow
def test_every_study_is_listed(cli):
    assert set(Composer().options("study")) <= set(cli("studies").out.split())


@pytest.mark.slow
@pytest.mark.usefixtures("no_figures")
def test_hydras_flags(cli):
    assert yaml.safe_load(cli("study=sigma", "--cfg", "job", "trials=3").out)["trials"] == 3
    cli(*TOY, "-m", "seed=0,1", "backend=serial", "out=a b=é")
    assert {row["seed"] for row in rows("a b=é")} == {0, 1}
    assert json.loads(cli("boundary", "a b=é", "--json").out)[0]["trials"] == 120
    with driver("--help") as process:
        assert "boundary" in finished(process)


@pytest.mark.usefixtures("no_figures")
def test_an_unstable_step_is_warned_of(cli):
    descent = ("method.solver=gd", "method.iterations=9")
    assert "unstable" in cli(*QUICK, *descent, "method.step=100", "problem.n=9").err
    assert not plan_study([*descent, "method.step=0.1"], {}, None).warnings()


@pytest.mark.slow
@pytest.mark.usefixtures("no_figures")
def test_a_dry_run_estimates_from_short_trials_or_the_store_and_writes_nothing(cli, tmp_path):
    Path("marks").mkdir()
    slow = (*TOY, "problem.n=100", "method.pause=0.05", f"method.marks={tmp_path}/marks", "out=s")
    said = cli(*slow, "trials=12000", "backend=serial", "--dry-run").out
    assert float(re.search(r"about (\S+) (minutes|hours) on one core.*short trials", said)[1]) > 0
    assert "GB for each worker" in said and not Path("s").exists()
    cli(*slow, "trials=2", "backend=serial")
    minutes = sum(pq.read_table("s/trials")["seconds"].to_pylist()) / 2 * 11998 / 2 / 60
    said = cli(*slow, "trials=12000", "backend.workers=2", "--dry-run").out
    assert f"about {minutes:.2g} minutes on 2 cores" in said and "the stored trials" in said
    assert "no good" in cli(*TOY, "method.fault=raise", "--dry-run").out
    assert "search.start" in cli(*TOY, "problem.n=auto", "--dry-run").out


@pytest.mark.slow
@pytest.mark.usefixtures("no_figures")
def test_a_mixture_file_replaces_the_shorthand(cli):
    Path("m.yaml").write_text(
        "weights: [.2, .3, .5]\nmeans: [[0, 1], [1, 0], [2, 2]]\nstds: [1, 2, [1, 3]]"
    )
    given = ("study=mu", "problem.n=50", "problem.mixture=m.yaml", *QUICK[2:])
    cli(*given)
    (row,) = rows("s")
    assert (row["d"], row["mu1"], len(row["teacher"][0])) == (2, None, 2)
    assert "problem.d=5 cannot be used" in cli(*given, "problem.d=5", status=2).err
    Path("m.yaml").unlink()
    assert "matches" in cli("replay", "s", row["trial_id"]).out


@pytest.mark.slow
@pytest.mark.usefixtures("no_figures")
def test_boundaries_are_never_pooled_and_can_be_scored_again(cli):
    axes = ("problem.star=70,140", "method.pause=1,2")
    said = cli(*TOY, *axes, "trials=300", "plots=[{kind:boundary}]", "backend=serial", "out=s")
    assert Path(said.out.split("figure: ")[1].splitlines()[0]).exists()

    def boundaries(*flags):
        return json.loads(cli("boundary", "s", "--json", *flags).out)

    assert [(each["star"], each["pause"]) for each in boundaries()] == [
        (70, 1),
        (70, 2),
        (140, 1),
        (140, 2),
    ]
    for flags, factor in (((), 1), (("--threshold", 2), 0.5), (("--level", 0.8), 4 ** (1 / 3))):
        assert [each["n_star"] / each["star"] for each in boundaries(*flags)] == pytest.approx(
            [factor] * 4, rel=0.1
        )
    assert {each["status"] for each in boundaries("--metric", "count", "--threshold", -1)} == {
        "above_range"
    }
    law = json.loads(cli("scaling", "s", "star", "--json").out)[0]
    assert law["exponent"]["low"] < 1 < law["exponent"]["high"]
    assert law["points"][1]["ratio"]["value"] == pytest.approx(2, rel=0.1)
    assert "exponent -1.0" in cli("scaling", "s", "n", "--of", "score").out
    assert "6,000 trials in 20 cells" in cli("status", "s").out


@pytest.mark.usefixtures("no_figures")
def test_replay_notices_a_row_that_was_changed(cli):
    cli(*TOY, "backend=serial", "out=s")
    (part,) = Path("s/trials").iterdir()
    table = pq.read_table(part)
    trial_id = table["trial_id"][0].as_py()
    assert "matches" in cli("replay", "s", trial_id).out
    pq.write_table(
        table.set_column(table.column_names.index("score"), "score", pa.repeat(9.0, len(table))),
        part,
    )
    assert "differs in score" in cli("replay", "s", trial_id, status=1).out
    assert "has no trial" in cli("replay", "s", "nothing", status=2).err


@pytest.mark.slow
def test_a_terminal_gets_a_bar_and_results_stay_on_stdout():
    ours, theirs = pty.openpty()
    command = [sys.executable, ROOT / "tests/quick_driver.py", *TOY, "backend=serial"]
    env = os.environ | {"TERM": "xterm", "PYTHONIOENCODING": "utf-8"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=theirs, env=env) as process:
        os.close(theirs)
        shown = b""
        with suppress(OSError), open(ours, "rb", buffering=0) as terminal:
            while more := terminal.read(4096):
                shown += more
        printed = process.stdout.read().decode()
    assert "━" in shown.decode() and "60/60 trials" in shown.decode()
    assert "found" in printed and "\x1b" not in printed
