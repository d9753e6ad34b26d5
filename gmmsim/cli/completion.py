"""Tab completion. Hydra writes the shell's script, which then asks us for the candidates."""

import glob
import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from gmmsim.cli.commands import RUN, command_names, is_command
from gmmsim.cli.parser import parser_of
from gmmsim.errors import InputError, check_choice
from gmmsim.study.config.compose import Composer
from gmmsim.study.config.hydra_app import print_completion_script
from gmmsim.study.config.keys import KNOWN, SECTIONS

_REQUESTS = [
    f"{verb}={shell}"
    for verb in ("install", "uninstall", "query")
    for shell in ("bash", "zsh", "fish")
]


def complete(request: str) -> None:
    check_choice("--shell-completion", request, _REQUESTS)
    if not request.startswith("query="):
        print_completion_script(request)
        return
    line = os.environ.get("COMP_LINE", "")
    line = line[: int(os.environ.get("COMP_POINT") or len(line))]
    *words, partial = line.split(" ")
    found = set()
    with suppress(InputError, OSError):  # a half-typed command need not make sense
        for candidate in _candidates([word for word in words if word][1:], partial):
            found.add(candidate)
    print(*sorted(each for each in found if each.startswith(partial)), sep="\n")


def _candidates(words: list[str], partial: str) -> Iterator[str]:
    """What may follow `words`. Where there is nothing, the shell offers file names."""
    command = words[0] if words and is_command(words[0]) else RUN
    actions = parser_of(command)._option_string_actions
    if partial.startswith("-"):
        yield from actions
    elif words and words[-1] in actions and actions[words[-1]].nargs != 0:
        yield from actions[words[-1]].choices or ()
    elif command in (RUN, "submit"):
        yield from () if words else command_names()
        yield from _overrides(words, partial)


def _overrides(words: list[str], partial: str) -> Iterator[str]:
    directories = [after for flag, after in pairwise(words) if flag in ("--config-dir", "-cd")]
    composer = Composer(Path(directories[-1]).expanduser() if directories else None)
    key, equals, value = partial.partition("=")
    if equals and (options := composer.options(key)):
        yield from (f"{key}={name}" for name in options)
    elif equals and "/" in value:
        yield from (f"{key}={path}" for path in glob.glob(f"{glob.escape(value)}*"))
    elif "." in key:
        # Imported here, since it would slow every other answer.
        from gmmsim.study.config.build import settings_under

        chosen = [word for word in words if word.startswith(("study=", "experiment="))]
        job, *_ = composer.jobs(chosen, (), multirun=True)
        section = key.partition(".")[0]
        for name, field in settings_under(section, composer.compose(job)).items():
            choices = ("true", "false") if field.kind is bool else field.choices
            yield from (f"{section}.{name}={each}" for each in (choices if equals else [""]))
    else:
        yield from (f"{name}." if name in SECTIONS else f"{name}=" for name in KNOWN)
        plus = "+" if key.startswith("+") else ""
        yield from (f"{plus}{name}=" for name in composer.groups())
