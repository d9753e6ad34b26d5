"""Tables for a paper, data frames, and the methods paragraph."""

import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest
from support import ROOT, run_rivals

import gmmsim
from gmmsim.reports.tables.text_table import TextTable
from gmmsim.spec.labels import Label

TABLES = {
    "boundaries": (gmmsim.boundary, None),
    "rates": (gmmsim.rates, None),
    "laws": (gmmsim.scaling, "scale"),
    "comparisons": (gmmsim.compare, "factor"),
}
AWKWARD = r"a_b & 50% #1 $5 \input{x} ~^ <i>|[l](u)"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    axes = ("problem.scale=50,200", "method.factor=1,2", "problem.n=log:12:1600:5", "seed=7")
    return run_rivals(tmp_path_factory.mktemp("tables") / "s", *axes)


@pytest.mark.parametrize("what", TABLES)
def test_each_table_has_every_format(run, what):
    function, by = TABLES[what]
    found = function(run, *[by] * bool(by))
    for ending in ("csv", "md", "tex"):
        gmmsim.export(run, f"t.{ending}", what=what, by=by)
    frame, written = found.to_pandas(), pd.read_csv("t.csv")
    assert set(frame.columns) == set(written.columns) and len(frame) > 1
    assert written["low"].tolist() == pytest.approx(frame["low"].tolist())
    assert Path("t.md").read_text().strip() == found.to_markdown()
    assert r"scale $\alpha$" in found.to_markdown() and "loss ≤ 1" in found.to_markdown()
    assert Path("t.tex").read_text().strip() == found.to_latex("t")
    assert r"loss $\leq$ 1" in found.to_latex() and r"\toprule" in found.to_latex()


def test_a_run_shows_its_table(run):
    assert run.to_pandas()["n_star"].tolist() == [row["n_star"] for row in run.boundaries]
    assert run._repr_html_().count("<tr>") == 1 + 4


def test_the_methods_paragraph_is_made_from_the_run(run, no_figures):
    report = gmmsim.report(run, threshold=2, level=0.8)
    for fact in ("800 trials", "40 at each", "loss ≤ 2", "80%", "seed 7", gmmsim.__version__):
        assert fact in report.methods
    assert "root seed 7" in report.page.read_text()


def test_a_users_text_stays_text():
    table = TextTable(AWKWARD, [Label(r"$|\mu|$"), "b"], [[AWKWARD, "1"]])
    assert "<i>" not in table.as_html() and r"\input" not in table.as_latex()
    row = table.as_markdown().splitlines()[-1]
    assert row.replace(r"\|", "").count("|") == 3 and "](" not in row


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
def test_the_tables_compile_within_a_two_column_page(run):
    tables = [function(run, *[by] * bool(by)).to_latex() for function, by in TABLES.values()]
    tables.append(TextTable(AWKWARD, ["σ₁", "n*"], [[AWKWARD, "10⁻⁵"]]).as_latex())
    start = r"\documentclass[twocolumn]{article}\usepackage{booktabs}\begin{document}"
    Path("p.tex").write_text("\n".join([start, *tables, r"text\end{document}"]))
    done = subprocess.run(["pdflatex", "-halt-on-error", "p.tex"], capture_output=True, text=True)
    assert done.returncode == 0 and r"Overfull \hbox" not in done.stdout, done.stdout


def test_an_experiment_is_found_in_the_config_dir(cli):
    Path("mine").mkdir()
    shutil.copy(ROOT / "tests/fixtures/rivals.py", "mine")
    rule = ("success.metric=loss", "success.threshold=1")
    assert "rivals" in cli("-cd", "mine", "experiment=rivals.py", *rule, "--dry-run").out
