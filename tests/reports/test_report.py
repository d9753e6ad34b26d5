import csv
import io
import re
import shutil
from pathlib import Path

import pytest
from support import ROOT, TOY, driver, finished, stored, wait_until

from gmmsim.reports.figures.drawing import draw
from gmmsim.reports.figures.frame import Drawing
from gmmsim.study.reading import read_results

PHASE = "plots=[{kind:phase}]"
HOSTILE = "=1+<script>$\\input{x}_%&"


def figures():
    names = {path.stem for path in Path("s/figures").glob("*.png")}
    assert names == {path.stem for path in Path("s/figures").glob("*.pdf")}
    return names


@pytest.mark.slow
def test_the_report_is_one_file_and_users_text_stays_text(cli):
    tags = f"problem.tag=['{HOSTILE}',other]"
    sweep = (tags, "method.fault=raise", "method.faulty_trial=0", f"description={HOSTILE}")
    cli(*TOY, *sweep, "backend=serial", "out=s", status=1)
    page = Path("s/report.html").read_text()
    assert figures() == {"phase", "boundary", "learning", "success", "outcomes"}
    assert [source[:15] for source in re.findall(r'src="([^"]*)', page)] == ["data:image/png;"] * 5
    assert "<script" not in page
    assert "<b>" not in page
    assert "&lt;b&gt;no good" in page
    assert "10 crashed trials" in page
    trials = list(csv.DictReader(io.StringIO(cli("export", "s").out)))
    assert len(trials) == 120
    assert {row["tag"] for row in trials} == {f"'{HOSTILE}", "other"}
    boundaries = list(csv.DictReader(io.StringIO(cli("export", "s", "--what", "boundaries").out)))
    assert [(row["trials"], row["crashed"]) for row in boundaries] == [("55", "5")] * 2
    cli("export", "s", "-o", "table.tex")
    assert (
        r"=1+\textless{}script\textgreater{}\$\textbackslash{}input\{x\}\_\%\&"
        in Path("table.tex").read_text()
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    "sweep",
    [
        ["problem.n=100", "trials=1"],
        ["problem.star=1e-3,1e9"],
        [
            "problem.ceiling=0,1",
            "method.pause=1,2",
            "problem.star=50,100",
            "plots=[{kind:metric,y:score,slope:-1}]",
        ],
        ["problem.star=log:50:200:20", "problem.tag=a,b", "trials=2"],
    ],
)
@pytest.mark.filterwarnings("error")
def test_awkward_sweeps_still_draw(cli, sweep):
    cli(*TOY, *sweep, "backend=serial", "out=s")
    assert "phase" in figures()


@pytest.mark.slow
def test_declared_plots_and_theory_are_drawn(cli, no_figures):
    cli(
        "study=fig4a",
        "problem.mu1=0,1",
        "problem.n=3000",
        "problem.k=2",
        "trials=2",
        "backend=serial",
        "out=s",
    )
    assert figures() >= {"trace_distance", "rate"}


def test_a_plot_with_nothing_to_show_is_left_out(cli, no_figures):
    cli("study=fig1", "method.iterations=0", "problem.n=500", "trials=1", "backend=serial", "out=s")
    assert "init_error" in figures()
    assert "trace_error" not in figures()


@pytest.mark.slow
def test_a_run_with_nothing_new_draws_its_own_rule_again(cli, no_figures):
    sweep, figure = (*TOY, PHASE, "backend=serial", "out=s"), Path("s/figures/phase.png")
    cli(*sweep)
    drawn = figure.read_bytes()
    cli("report", "s", "--threshold", 2)
    assert figure.read_bytes() != drawn
    cli(*sweep)
    assert figure.read_bytes() == drawn


@pytest.mark.slow
def test_an_edited_prediction_is_drawn_though_no_trial_is_new(cli, no_figures):
    shutil.copytree(ROOT / "tests/fixtures/toy", "mine")
    sweep = ("--config-dir", "mine", "study=toy", PHASE, "backend=serial", "out=s")
    cli(*sweep)
    drawn, source = Path("s/figures/phase.png").read_bytes(), Path("mine/toy.py")
    source.write_text(source.read_text().replace("cost=", "predict=lambda *_: 90, cost="))
    assert "Nothing to run" in cli(*sweep).err
    assert Path("s/figures/phase.png").read_bytes() != drawn


def test_a_single_n_lies_inside_its_success_plot(cli, no_figures):
    cli(*TOY, "problem.n=100", "backend=serial", "out=s")
    (axes,) = draw(read_results("s"), Drawing("success")).axes
    low, high = axes.get_xlim()
    assert 10 < low < 100 < high < 1000


def test_an_infinite_median_is_marked(cli, no_figures):
    cli(*TOY, "problem.n=100", "problem.ceiling=0,1", "backend=serial", "out=s")
    (axes,) = draw(read_results("s"), Drawing("metric", y="score")).axes
    marks = [x for line in axes.lines if line.get_marker() == "^" for x in line.get_xdata()]
    assert marks == [0]


@pytest.mark.slow
def test_a_report_can_be_made_while_a_run_is_going(cli, no_figures, tmp_path):
    Path("marks").mkdir()
    with driver(
        *TOY, f"method.marks={tmp_path}/marks", "trials=1000", "backend=serial", "out=s"
    ) as process:
        wait_until(lambda: stored("s"))
        cli("report", "s")
        process.terminate()
        finished(process, status=130)
    assert "still adding trials" in Path("s/report.html").read_text()
