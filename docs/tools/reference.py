"""Write docs/reference/ from the code, so that those pages cannot disagree with it."""

import argparse
import contextlib
import dataclasses
import inspect
import io
import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import gmmsim
from gmmsim.cli.commands import command_names
from gmmsim.cli.main import main
from gmmsim.experiments.loader import BUILT_IN, load_experiment
from gmmsim.spec.settings import Setting, spelt
from gmmsim.version import CONF

FOLDER = Path(__file__).resolve().parents[1] / "reference"
_NOTICE = "<!-- scripts/docs writes this page from the code. Edit the code. -->"
_LIMITS = {"above": ">", "minimum": "≥", "below": "<", "maximum": "≤"}


def commands() -> Iterator[str]:
    yield "# Commands"
    yield "Each section is that command's `--help`. In a checkout, `scripts/run` is `gmmsim`."
    yield from ("## Running a study", _help_of([]))
    for name in command_names():
        yield from (f"## {name}", _help_of([name]))


def settings() -> Iterator[str]:
    yield "# Settings"
    yield "[Experiments](../experiments.md) says what each trial does."
    for name in BUILT_IN:
        experiment = load_experiment(name)
        rows = [
            (f"`{experiment.key(key)}`", _default(each), _allowed(each), _text(each.help))
            for key, each in experiment.settings.items()
        ]
        metrics = [(f"`{key}`", _text(each.help)) for key, each in experiment.metrics.items()]
        yield f"## {name}"
        yield _table(("Setting", "Default", "Values", "Meaning"), rows)
        yield _table(("Metric", "Meaning"), metrics)
    yield from ("## Keys of every study", _block((CONF / "config.yaml").read_text(), "yaml"))
    yield "## Back ends"
    for path in sorted((CONF / "backend").glob("*.yaml")):
        yield from (f"`backend={path.stem}`:", _block(path.read_text(), "yaml"))


def studies() -> Iterator[str]:
    yield "# Built-in studies"
    yield "Run one as `gmmsim study=NAME`. Add `--cfg job` to see its settings and run nothing."
    found = gmmsim.studies()
    for topic, names in found.topics.items():
        yield f"## {topic}"
        yield _table(("Study", "Question"), [(f"`{name}`", _text(found[name])) for name in names])


def python() -> Iterator[str]:
    yield "# Python API"
    yield "Every name that `gmmsim` exports. [Results](../results.md#in-python) has an example."
    for name in sorted(dir(gmmsim), key=lambda name: (name[0].isupper(), name)):
        if callable(exported := getattr(gmmsim, name)):
            yield f"## {name}"
            yield _block("\n".join(_described(f"gmmsim.{name}", exported)), "python")


def _described(name: str, thing: Any) -> Iterator[str]:
    """Its signature and docstring, and for a class those of its own public members."""
    is_made_by_users = not inspect.isclass(thing) or not issubclass(thing, Exception | list | dict)
    yield name + (_signature(thing) if callable(thing) and is_made_by_users else "")
    text = inspect.cleandoc(thing.__doc__ or "")
    if text and not (dataclasses.is_dataclass(thing) and text.startswith(f"{name[7:]}(")):
        yield from (f"    {line}".rstrip() for line in f'"""{text}"""'.splitlines())
    for key, member in vars(thing).items() if inspect.isclass(thing) else ():
        if not key.startswith("_") and hasattr(member, "__get__"):
            yield ""
            yield from _described(f"{thing.__name__}.{key}", getattr(thing, key))


def _signature(function: Any) -> str:
    """Without annotations, which mostly name types of the package's own."""
    bare = [
        each.replace(annotation=each.empty)
        for each in inspect.signature(function).parameters.values()
        if each.name != "self" and not each.name.startswith("_")
    ]
    return re.sub(r"<function .*? at 0x\w+>|<[^<>]*>", "...", str(inspect.Signature(bare)))


def _help_of(words: list[str]) -> str:
    with contextlib.redirect_stdout(io.StringIO()) as printed, contextlib.suppress(SystemExit):
        main([*words, "--help"])
    return _block(printed.getvalue(), "text")


def _default(setting: Setting) -> str:
    default = setting.default
    return f"`{default:.12g}`" if isinstance(default, float) else f"`{spelt(default)}`"


def _allowed(setting: Setting) -> str:
    limits = {sign: getattr(setting, name) for name, sign in _LIMITS.items()}
    parts = [f"`{choice}`" for choice in setting.choices]
    parts += [f"{sign} {limit:g}" for sign, limit in limits.items() if limit is not None]
    return ", ".join(parts)


def _text(text: str) -> str:
    return re.sub(r"([|*_<])", r"\\\1", text)


def _block(text: str, language: str) -> str:
    return f"```{language}\n{text.strip()}\n```"


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="scripts/docs", description=__doc__)
    parser.add_argument("--check", action="store_true", help="fail if a page is out of date")
    only_check = parser.parse_args().check
    os.environ["COLUMNS"] = "100"  # help is wrapped to the terminal
    for page in (commands, settings, studies, python):
        path, content = FOLDER / f"{page.__name__}.md", "\n\n".join([_NOTICE, *page()]) + "\n"
        if not only_check:
            path.write_text(content, encoding="utf-8")
        elif path.read_text(encoding="utf-8") != content:
            sys.exit(f"error: {path} is out of date. Run scripts/docs.")
