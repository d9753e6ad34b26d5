"""Each command's arguments, in groups that commands share."""

from argparse import ArgumentParser as Parser
from argparse import ArgumentTypeError, BooleanOptionalAction
from collections.abc import Callable
from pathlib import Path
from typing import Any

from gmmsim.spec.plot_kinds import PLOT_KINDS

Flags = Callable[[Parser], object]

_WHERE = "such as mu1=0,1 or n=100..1000 or 'd>5'; if repeated, all must hold"


def _flag(*names: str, **options: Any) -> Flags:
    return lambda parser: parser.add_argument(*names, **options)


def study(parser: Parser) -> None:
    parser.add_argument(
        "overrides", nargs="*", metavar="KEY=VALUE", help="such as study=mu trials=40"
    )
    parser.add_argument(
        "--config-dir", "-cd", type=Path, metavar="DIR", help="your DIR/study/ and other groups"
    )


def _data_file(parser: Parser) -> None:
    add = parser.add_argument
    add("file", type=Path, metavar="FILE", help="a text table, a spreadsheet or Parquet")
    add(
        "--column",
        action="append",
        metavar="C",
        help="a name, a number from 1, or a range 2-5 or a:b; may be repeated",
    )
    add("--counts", metavar="C", help="the column that says how often each value occurs")
    add("--sample-size", type=int, metavar="N", help="the total, if those counts are shares")
    add("--weights", metavar="C", help="the column of survey weights")
    add(
        "--classes",
        choices=["midpoints", "upper", "lower", "values"],
        help="what a table's values are",
    )
    add("--ends", choices=["open", "closed"], help="whether the outer classes are unbounded")
    add(
        "--no-sheppard",
        action="store_true",
        help="leave a table's moments uncorrected for grouping",
    )
    add("--method", choices=["mle", "moments", "pearson"], help="default: mle")
    add("--components", metavar="K", help="how many (default: 2), a range 2-5, or auto")
    add("--starts", type=int, help="random starts (default: up to 90, as the size allows)")
    add(
        "--covariance",
        choices=["full", "diagonal", "tied", "spherical"],
        help="default: full; diagonal with --save-mixture",
    )
    add("--delimiter", help="between columns, where the file leaves doubt: , ; | tab space none")
    add("--decimal", choices=[".", ","], help="the decimal mark, where the file leaves doubt")
    add("--missing", action="append", metavar="TEXT", help="another way to write NA, such as -999")
    add("--sheet", metavar="NAME", help="of a spreadsheet (default: the first)")


def _fit(parser: Parser) -> None:
    add = parser.add_argument
    add(
        "--plot",
        nargs="?",
        const=Path("fit.png"),
        type=Path,
        metavar="FILE",
        help="default: fit.png",
    )
    add("--save-mixture", type=Path, metavar="FILE.yaml", help="for use as problem.mixture")
    add(
        "--posteriors",
        type=Path,
        metavar="FILE.csv",
        help="write the rows with their components",
    )


def _power(parser: Parser) -> None:
    add = parser.add_argument
    add(
        "overrides",
        nargs="*",
        metavar="KEY=VALUE",
        help="for the search, such as backend=local",
    )
    add(
        "--means-within",
        type=float,
        metavar="X",
        help="the goal: every mean to ±X, in the data's units",
    )
    add("--detect", action="store_true", help="the goal: telling the mixture from one Gaussian")
    add("--level", type=float, default=0.9, help="the chance of meeting it (default: 0.9)")


def _submit(parser: Parser) -> None:
    add = parser.add_argument
    add(
        "--address",
        default="http://127.0.0.1:8265",
        help="the dashboard (default: %(default)s)",
    )
    add("--no-wait", action="store_true", help="return once the job is submitted")


def _rule(parser: Parser) -> None:
    add = parser.add_argument_group("scoring the stored trials again").add_argument
    add("--metric", help="score by this metric (default: the last run's)")
    add("--threshold", help="success is metric ≤ threshold")
    add("--direction", choices=["below", "above"], help="with above, it is metric ≥ threshold")
    add("--equals", metavar="VALUE", help="success is metric = VALUE, such as true or converged")
    add("--level", type=float, help="the success rate at n* (default: the last run's, or 0.5)")


def _code(parser: Parser) -> None:
    add = parser.add_argument_group("code that you have not run here").add_argument
    add("--trust", action="store_true", help="run the code that the store holds or names")
    add("--config-dir", "-cd", type=Path, metavar="DIR", help="where your own copy of it is")


def _export(parser: Parser) -> None:
    add = parser.add_argument
    add("-o", "--output", type=Path, metavar="FILE", help="default: standard output")
    add(
        "--what",
        choices=["trials", "boundaries", "rates", "laws", "comparisons", "surface"],
        help="default: trials for CSV, or else boundaries",
    )
    add("--format", choices=["csv", "markdown", "latex"], help="default: by FILE's ending, or csv")
    add("--by", metavar="SETTING", help="the axis of laws, or the setting of comparisons")


def _plot(parser: Parser) -> None:
    add = parser.add_argument
    add("-o", "--output", required=True, type=Path, metavar="FILE", help="a .pdf, .svg or .png")
    add = parser.add_argument_group("what to draw").add_argument
    add(
        "--kind",
        choices=list(PLOT_KINDS),
        metavar="KIND",
        help="%(choices)s (default: boundary, if there are several)",
    )
    add("--x", metavar="SETTING", help="the horizontal axis")
    add("--y", metavar="NAME", help="the metric to draw, or a map's second setting")
    add("--hue", metavar="SETTING", help="overlay its values; other settings make panels")
    add("--theory", default=True, metavar="METRIC", help="the metric that predicts --y")
    add("--no-theory", dest="theory", action="store_false", help="leave predictions out")
    add("--shape", metavar="NAME", help="a bound known up to a constant, such as paper_bound")
    add("--slope", type=float, help="draw this power law, and give the fitted exponent")
    add("--pool-n", action="store_true", help="for a metric that does not depend on n")
    add = parser.add_argument_group("how it looks ($...$ is mathematics)").add_argument
    add("--title", metavar="TEXT")
    for axis in "xy":
        add(f"--{axis}label", metavar="TEXT")
        add(f"--{axis}lim", type=_limits, metavar="LOW..HIGH", help="either end may be left out")
        add(f"--log-{axis}", action=BooleanOptionalAction, help="default: as suits the values")
    add("--no-caption", dest="caption", action="store_false", help="print it, for your own caption")
    add("--no-legend", dest="legend", action="store_false")
    add("--width", type=float, metavar="INCHES", help="default: 3.5, or 7 for several panels")
    add("--height", type=float, metavar="INCHES")
    add("--font", metavar="FAMILY", help="such as serif")
    add("--font-size", type=float, metavar="POINTS", help="default: 8")
    add("--style", metavar="NAME", help="a Matplotlib style, or a .mplstyle file")


def _limits(text: str) -> tuple[float | None, float | None]:
    try:
        low, high = (
            float(end) if end.strip() else None for end in text.replace(",", "..").split("..")
        )
    except ValueError:
        raise ArgumentTypeError(f"{text} is not LOW..HIGH") from None
    return low, high


def _named_label(text: str) -> tuple[str, str]:
    name, equals, label = text.partition("=")
    if not equals:
        raise ArgumentTypeError(f"{text} is not NAME=TEXT")
    return name, label


_store = _flag("store", metavar="DIR", help="a run's out: a directory, or a bucket's URL")
_stores = _flag("stores", nargs="+", metavar="DIR", help="the stores, which stay as they are")
_where = _flag("--where", action="append", metavar="FILTER", help=f"only these trials, {_WHERE}")
_along = _flag(
    "--along", metavar="SETTING", help="the curves' axis (default: the last search's, or n)"
)
_json = _flag("--json", action="store_true", help="print JSON")
_label = _flag(
    "--label",
    dest="labels",
    action="append",
    type=_named_label,
    metavar="NAME=TEXT",
    help="what to call a setting, metric, store, text value or SETTING:VALUE; may be repeated",
)
_of = _flag(
    "--of", metavar="METRIC", help="use this metric in place of n*; compare also takes success"
)
_reference = _flag("--reference", metavar="VALUE", help="the value that others are set against")
_reading = (_store, _where, _along, _rule, _code)

OF_COMMANDS: dict[str, tuple[Flags, ...]] = {
    "studies": (
        _flag("--config-dir", "-cd", type=Path, metavar="DIR", help="also list DIR/study/*.yaml"),
    ),
    "settings": (
        _flag("experiment", nargs="?", default="committee", help="a built-in name or a .py file"),
    ),
    "status": (_store, _where, _json),
    "boundary": (*_reading, _json),
    "rates": (*_reading, _json),
    "surface": (
        _store,
        _flag("--at", action="append", metavar="POINT", help="such as mu1=2,d=10; may be repeated"),
        _where,
        _rule,
        _code,
        _json,
    ),
    "scaling": (
        *_reading,
        _flag("axis", help="a setting that varies, such as d"),
        _of,
        _reference,
        _json,
    ),
    "compare": (
        *_reading,
        _flag("setting", help="one that varies, such as solver"),
        _of,
        _reference,
        _json,
    ),
    "plot": (_stores, _where, _plot, _label, _along, _rule, _code),
    "report": (*_reading, _label),
    "export": (*_reading, _export, _of, _reference, _label),
    "replay": (_store, _flag("trial_id", metavar="TRIAL_ID"), _code, _json),
    "repair": (_store,),
    "merge": (
        _stores,
        _flag(
            "-o", "--output", required=True, metavar="OUT", help="the store that gets their trials"
        ),
        _where,
    ),
    "drop": (
        _store,
        _flag("--where", action="append", required=True, metavar="FILTER", help=_WHERE),
        _flag("--yes", action="store_true", help="do not ask first"),
    ),
    "fit": (_data_file, _fit, _json),
    "power": (_data_file, _power, _json),
    "submit": (study, _submit),
    "launcher": (
        _flag("name", choices=["aws", "gcp", "kuberay", "machines", "slurm"]),
        _flag("-o", "--output", type=Path, metavar="FILE", help="default: NAME.yaml, or slurm.sh"),
    ),
}
