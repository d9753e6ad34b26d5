"""`plot`: what is drawn is what the tables say, and it looks as the user asked."""

import re
import subprocess
import sys
from pathlib import Path

import matplotlib
import numpy as np
import pytest
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from support import TOY, run_rivals

import gmmsim
from gmmsim.reports.figures import kinds
from gmmsim.spec.plot_kinds import PLOT_KINDS

GRID = ("problem.scale=50,100,200", "problem.n=log:12:1600:6", "trials=24")


@pytest.fixture(scope="module")
def stores(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plot")
    run_rivals(folder / "quick", *GRID)
    run_rivals(folder / "slow", *GRID, "method.factor=2", "method.gives_up=true")
    return folder / "quick", folder / "slow"


def legend_of(figure):
    return [text.get_text() for text in figure.legends[0].get_texts()]


def heights(axes):
    return [bars.lines[0].get_ydata(orig=False).tolist() for bars in axes.containers]


def test_stores_are_overlaid_and_left_untouched(stores):
    def files():
        return {p: p.stat().st_mtime_ns for store in stores for p in store.rglob("*")}

    before = files()
    figure = gmmsim.plot(*stores, labels={"slow": r"$\beta = 2$"})
    (axes,) = figure.axes
    assert heights(axes) == [[row["n_star"] for row in gmmsim.boundary(each)] for each in stores]
    assert legend_of(figure)[:2] == ["quick", r"$\beta = 2$"]
    assert axes.get_xlabel() == r"scale $\alpha$"
    assert len({bars.lines[0].get_marker() for bars in axes.containers}) == 2
    assert files() == before


def test_stores_with_other_rules_name_them(stores):
    run_rivals("strict", *GRID, "success.threshold=0.5")
    names = legend_of(gmmsim.plot(stores[0], "strict"))
    assert names[:2] == ["quick (loss ≤ 1 at 50%)", "strict (loss ≤ 0.5 at 50%)"]


def test_drawings_on_the_users_axes_stay_distinct(stores):
    figure, style = Figure(figsize=(5, 2)), dict(matplotlib.rcParams)
    axes, spare = figure.subplots(1, 2)
    assert gmmsim.plot(stores[0], ax=axes) is figure
    gmmsim.plot(stores[1], ax=axes, where="scale<=100", label="mine")
    assert [text.get_text() for text in axes.get_legend().get_texts()][:2] == ["quick", "mine"]
    assert [len(each) for each in heights(axes)] == [3, 2]
    assert len({to_hex(bars.lines[0].get_color()) for bars in axes.containers}) == 2
    assert not spare.has_data() and figure.get_size_inches().tolist() == [5, 2]
    assert dict(matplotlib.rcParams) == style
    with pytest.raises(gmmsim.InputError, match="has 2 panels, one for each store"):
        gmmsim.plot(*stores, kind="phase", ax=spare)


def test_options_beat_the_users_style_which_beats_ours(stores):
    theirs = {"font.size": 13, "figure.figsize": (4, 5), "axes.prop_cycle": "cycler(color='rg')"}
    with matplotlib.rc_context(theirs):
        styled = gmmsim.plot(stores[0])
        given = gmmsim.plot(stores[0], font_size=6, width=3, height=2, ylim=(10, 5000))
    assert styled.get_size_inches().tolist() == [4, 5]
    assert styled.axes[0].xaxis.label.get_size() == 13
    assert to_hex(styled.axes[0].containers[0].lines[0].get_color()) == "#ff0000"
    assert given.get_size_inches().tolist() == [3, 2]
    assert (given.axes[0].xaxis.label.get_size(), given.axes[0].get_ylim()) == (6, (10, 5000))


def test_files_are_a_column_wide_and_a_price_is_no_formula(cli, stores):
    cli("plot", *stores, "--title", "from $5 to $6", "-o", "f.svg")
    assert 'width="252pt"' in Path("f.svg").read_text()
    assert "<!-- from $5 to $6 -->" in Path("f.svg").read_text()
    said = cli("plot", stores[0], "--kind", "success", "--no-caption", "-o", "f.pdf")
    assert "caption: Success: loss ≤ 1" in said.out
    pdf = Path("f.pdf").read_bytes()
    assert re.search(rb"MediaBox \[ 0 0 252 ", pdf) and b"Type3" not in pdf


def test_a_steep_bound_stays_inside_in_its_series_colour(stores):
    (axes,) = gmmsim.plot(*stores, shape="steep").axes
    bounds = [line for line in axes.lines if line.get_linestyle() == ":" and len(line.get_ydata())]
    colours = [bars.lines[0].get_color() for bars in axes.containers]
    assert [line.get_color() for line in bounds] == colours
    assert max(np.nanmax(line.get_ydata()) for line in bounds) < axes.get_ylim()[1] < 1e5


def test_an_outcome_keeps_its_look(stores):
    def looks(store, **rule):
        (axes,) = gmmsim.plot(store, kind="outcomes", **rule).axes
        return {b.get_label(): (b[0].get_facecolor(), b[0].get_hatch()) for b in axes.containers}

    both, alone = looks(stores[1]), looks(stores[1], threshold=1e9)
    assert alone == {"gave up": both["gave up"]} and both["gave up"] != both["finished"]


@pytest.mark.parametrize("kind", ["success", "phase", "metric", "slices"])
def test_each_kind_shows_both_stores(stores, kind):
    figure = gmmsim.plot(*stores, kind=kind)
    words = [axes.get_title() for axes in figure.axes] + legend_of(figure)
    assert {"quick", "slow"} <= set(words)


def test_mixtures_go_by_their_files_names(cli, no_figures):
    for name, weight in (("even", 0.5), ("skewed", 0.1)):
        text = f"weights: [{weight}, {1 - weight}]\nmeans: [-2, 2]\nstds: [1, 1]\n"
        Path(f"{name}.yaml").write_text(text)
    cli(
        *("experiment=mixture", "problem.mixture=skewed.yaml,even.yaml", "method.estimator=oracle"),
        *(
            "success.metric=mean_error",
            "success.threshold=1",
            "trials=3",
            "backend=serial",
            "out=s",
        ),
    )
    (axes,) = gmmsim.plot("s").axes
    assert [text.get_text() for text in axes.get_xticklabels()] == ["even.yaml", "skewed.yaml"]
    assert gmmsim.load("s", where="mixture=skewed").num_rows == 3


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--x", "factor"], "factor is not a setting that varies"),
        (["--kind", "success", "--slope", "1"], "--slope is not for --kind success"),
        (["--kind", "map"], "two numeric axes"),
        (["--xlabel", r"$\input{x}$"], "cannot be set"),
        (["--label", "scael=x"], "Did you mean scale?"),
        (["--ylim", "0..10"], "must be positive"),
        (["--width", "85"], "is in inches"),
        (["--font", "No Such"], "is not installed"),
        (["-o", "f.jpg"], ".pdf or .svg or .png"),
    ],
)
def test_a_figure_that_cannot_be_drawn_says_why(cli, stores, flags, said):
    assert said in cli("plot", stores[0], "-o", "f.png", *flags, status=2).err
    assert not list(Path().glob("f.*"))


def test_every_kind_has_its_file_and_its_line():
    files = {path.stem for path in Path(kinds.__file__).parent.glob("[!_]*.py")}
    assert files == set(PLOT_KINDS)


def test_checking_a_studys_plots_loads_no_matplotlib():
    script = """if True:
        import sys
        from gmmsim.cli.main import main
        assert main([*sys.argv[1:], "plots=[{kind:phse}]"]) == 2
        assert "matplotlib" not in sys.modules
    """
    done = subprocess.run([sys.executable, "-c", script, *TOY], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "plots[0].kind cannot be phse. Did you mean phase?" in done.stderr
