"""The commands, and parsing a command line. Nothing heavy is imported, so that --help is quick."""

import argparse
from collections.abc import Sequence
from typing import Any, NoReturn

import gmmsim
from gmmsim.cli import flags
from gmmsim.errors import InputError, suggestion

COMMANDS = {
    "studies": "list the studies",
    "settings": "list an experiment's settings and metrics",
    "status": "what a store holds, and whether a run is going",
    "boundary": "n* with its 95% interval, under any success rule",
    "rates": "each cell's success rate and median",
    "surface": "one smooth n* over all numeric axes, and its law",
    "scaling": "the exponent of n* in an axis, and ratios along it",
    "compare": "a setting's values against each other, on paired trials",
    "plot": "a figure of one or several stores, for a paper",
    "report": "write the figures and report.html again",
    "export": "trials as CSV, or a table as CSV, Markdown or LaTeX",
    "replay": "run one trial alone, and check it against its row",
    "repair": "set damaged parts of a store aside",
    "merge": "join stores of one experiment",
    "drop": "remove the trials of a mistaken sweep",
    "fit": "fit a Gaussian mixture to a data file",
    "power": "the sample size that a goal needs, from a pilot file",
    "submit": "run a study on a cluster through Ray Jobs",
    "launcher": "write a cluster's launcher file, for use without a checkout",
}
_EXAMPLES = """
examples:
  gmmsim                                    the default study, on an embedded Ray
  gmmsim study=mu problem.mu1=0,1,2,4       a study, with another axis
  gmmsim problem.n=log:500:32000:7 trials=40 backend=local out=results/mine

Any problem.* or method.* is an axis when given as 1,2,4 or range(a,b,step) or
lin:a:b:count or log:a:b:count. problem.n=auto searches for the boundary.
Running the same command again resumes it.

exit status: 0 done, 1 trials crashed or the run could not finish, 2 bad input,
130 interrupted"""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See `{self.prog} --help`.")


def parse(argv: Sequence[str]) -> argparse.Namespace:
    """The arguments, with `command` set; it is `run` for a bare list of overrides."""
    first = argv[0] if argv else "-"
    if first not in COMMANDS and not first.startswith(("-", "~")) and "=" not in first:
        raise InputError(
            f"{first} is neither a command nor KEY=VALUE. {suggestion(first, COMMANDS)}"
        )
    command = first if first in COMMANDS else "run"
    arguments = parser_of(command).parse_intermixed_args(argv[command != "run" :])
    if getattr(arguments, "shell_completion", None):
        command = "completion"
    arguments.command, arguments.argv = command, list(argv)
    return arguments


def parser_of(command: str) -> argparse.ArgumentParser:
    return _run_parser() if command == "run" else _command_parser(command)


def reading_of(arguments: argparse.Namespace) -> dict[str, Any]:
    """The flags that say how to read a store, as the exported functions take them."""
    names = (
        "metric",
        "threshold",
        "direction",
        "equals",
        "level",
        "along",
        "where",
        "of",
        "reference",
        "trust",
        "config_dir",
    )
    labels = {"labels": dict(arguments.labels or ())} if "labels" in arguments else {}
    return {name: getattr(arguments, name) for name in names if name in arguments} | labels


def _run_parser() -> argparse.ArgumentParser:
    listing = "".join(f"  {name:<10}{text}\n" for name, text in COMMANDS.items())
    parser = _Parser(
        prog="gmmsim",
        usage="gmmsim [KEY=VALUE ...] [options]\n       gmmsim COMMAND ...",
        description=gmmsim.__doc__,
        epilog=f"commands (each has --help):\n{listing}{_EXAMPLES}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    flags.study(parser)
    parser.add_argument("--version", action="version", version=f"gmmsim {gmmsim.__version__}")
    parser.add_argument(
        "--dry-run", action="store_true", help="count the trials and estimate the time; store none"
    )
    parser.add_argument(
        "-c", "--cfg", choices=["job"], help="print the composed config; run nothing"
    )
    parser.add_argument("--resolve", action="store_true", help="with --cfg, resolve interpolations")
    parser.add_argument(
        "-m", "--multirun", action="store_true", help="run study=a,b or seed=0,1 in turn"
    )
    parser.add_argument(
        "-i",
        "--info",
        nargs="?",
        const="all",
        choices=["all", "config", "defaults", "defaults-tree", "plugins", "searchpath"],
        help="print how Hydra composes the config; run nothing",
    )
    parser.add_argument(
        "-sc",
        "--shell-completion",
        metavar="install=SHELL",
        help='tab completion for bash, zsh or fish: eval "$(gmmsim -sc install=bash)"',
    )
    return parser


def _command_parser(command: str) -> argparse.ArgumentParser:
    parser = _Parser(prog=f"gmmsim {command}", description=COMMANDS[command])
    for add_flags in flags.OF_COMMANDS[command]:
        add_flags(parser)
    return parser
