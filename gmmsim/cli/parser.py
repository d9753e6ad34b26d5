"""Parsing a command line. Nothing heavy is imported, so that --help is quick."""

import argparse
import re
import textwrap
from collections.abc import Sequence
from typing import Any, NoReturn

import gmmsim
from gmmsim.api.declaration import exported
from gmmsim.cli.commands import RUN, command_names, declaration_of, is_command
from gmmsim.cli.flags import add_parameter, typed_as
from gmmsim.errors import InputError, suggestion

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


class _Formatter(argparse.RawDescriptionHelpFormatter):
    """Never breaks a line inside a flag."""

    def _split_lines(self, text: str, width: int) -> list[str]:
        return textwrap.wrap(text, width, break_on_hyphens=False)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See `{self.prog} --help`.")


class _RunParser(_Parser):
    def format_help(self) -> str:
        """Only now is every command's declaration read."""
        lines = [super().format_help(), "commands (each has --help):"]
        for name in command_names():
            summary = exported(name).description.partition("\n")[0]
            lines.append(f"  {name:<9} {summary}")
        return "\n".join([*lines, _EXAMPLES, ""])


def parse(argv: Sequence[str]) -> tuple[str, dict[str, Any]]:
    """The command's name, and the values that were typed, by parameter."""
    first = argv[0] if argv else "-"
    if is_command(first):
        return first, vars(parser_of(first).parse_intermixed_args(argv[1:]))
    if not first.startswith(("-", "~")) and "=" not in first:
        hint = suggestion(first, command_names())
        raise InputError(f"{first} is neither a command nor KEY=VALUE. {hint}")
    return RUN, vars(parser_of(RUN).parse_intermixed_args(argv)) | {"argv": list(argv)}


def parser_of(name: str) -> argparse.ArgumentParser:
    declared = declaration_of(name)
    parameters = [each for each in declared.parameters if each.name not in declared.python_only]
    spellings = {f"`{each.name}`": typed_as(each) for each in parameters}

    def in_flags(text: str) -> str:
        return re.sub(r"`\w+`", lambda word: spellings.get(word[0], word[0]), text)

    parser = _run_parser() if name == RUN else _command_parser(name, in_flags(declared.description))
    for each in sorted(parameters, key=lambda each: each.name == "json"):
        help = declared.help_of(each.name).partition(" In Python, ")[0]
        add_parameter(parser, each, in_flags(help))
    return parser


def _command_parser(name: str, description: str) -> argparse.ArgumentParser:
    paragraphs = (
        textwrap.fill(each, 79, break_on_hyphens=False) for each in description.split("\n\n")
    )
    return _Parser(
        prog=f"gmmsim {name}", description="\n\n".join(paragraphs), formatter_class=_Formatter
    )


def _run_parser() -> argparse.ArgumentParser:
    parser = _RunParser(
        prog="gmmsim",
        usage="gmmsim [KEY=VALUE ...] [options]\n       gmmsim COMMAND ...",
        description=gmmsim.__doc__,
        formatter_class=_Formatter,
    )
    parser.add_argument(
        "--version",
        action="version",
        version=f"gmmsim {gmmsim.__version__}",
        help="Print the version.",
    )
    parser.add_argument(
        "-sc",
        "--shell-completion",
        metavar="install=SHELL",
        default=argparse.SUPPRESS,
        help='Complete with Tab in bash, zsh or fish: eval "$(gmmsim -sc install=bash)"',
    )
    return parser
