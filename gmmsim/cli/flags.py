"""How a parameter is typed on the command line. Its kind and its annotation mostly settle that."""

import re
from argparse import SUPPRESS, Action, ArgumentParser, ArgumentTypeError, BooleanOptionalAction
from inspect import Parameter
from pathlib import Path
from typing import Any

from gmmsim.spec.plot_kinds import PLOT_KINDS


def _limits(text: str) -> tuple[float | None, float | None]:
    ends = text.replace(",", "..").split("..")
    try:
        low, high = (float(end) if end.strip() else None for end in ends)
    except ValueError:
        raise ArgumentTypeError(f"{text} is not LOW..HIGH") from None
    return low, high


def _named_text(text: str) -> dict[str, str]:
    name, equals, label = text.partition("=")
    if not equals:
        raise ArgumentTypeError(f"{text} is not NAME=TEXT")
    return {name: label}


class _Update(Action):
    def __call__(self, parser: Any, namespace: Any, values: Any, option_string: Any = None) -> None:
        setattr(namespace, self.dest, getattr(namespace, self.dest, {}) | values)


# What no annotation says. A name is spelt alike in every command, and a new one needs no entry.
_FLAGS = {
    "cfg": ["-c", "--cfg"],
    "config_dir": ["--config-dir", "-cd"],
    "info": ["-i", "--info"],
    "labels": ["--label"],
    "multirun": ["-m", "--multirun"],
    "output": ["-o", "--output"],
}
_OPTIONS: dict[str, dict[str, Any]] = {
    "info": {"nargs": "?", "const": "all"},
    "kind": {"choices": list(PLOT_KINDS)},
    "labels": {"type": _named_text, "action": _Update},
    "plot": {"nargs": "?", "const": Path("fit.png")},
    "stores": {"nargs": "+"},
    "style": {"type": str},  # a name, as often as a file
    "threshold": {"type": str},  # the rule has a better message for what is no number
    "xlim": {"type": _limits},
    "ylim": {"type": _limits},
}
_PLACEHOLDERS = {
    "COLUMN": ("counts", "weights"),
    "DIR": ("config_dir", "out", "stores"),
    "FILE": ("data", "output", "plot", "posteriors", "save_mixture"),
    "FILTER": ("where",),
    "INCHES": ("height", "width"),
    "KEY=VALUE": ("overrides",),
    "LOW..HIGH": ("xlim", "ylim"),
    "METRIC": ("of", "theory"),
    "NAME=TEXT": ("labels",),
    "SETTING": ("along", "best", "by", "hue", "per"),
    "SETTING=VALUE,...": ("at",),
    "TEXT": ("missing", "title", "xlabel", "ylabel"),
    "VALUE": ("equals", "reference"),
}


def typed_as(parameter: Parameter) -> str:
    """Its long flag, or the placeholder of a positional argument."""
    if parameter.kind is not Parameter.KEYWORD_ONLY:
        return _placeholder(parameter.name)
    return max(_flags(parameter.name), key=len)


def add_parameter(parser: ArgumentParser, parameter: Parameter, help: str) -> None:
    """One that is not typed is left out of the parsed values, so the function's default holds."""
    name, default = parameter.name, parameter.default
    types = set(parameter.annotation.split(" | ")) - {"None"}
    if type(default) in (int, float, str):
        help += f" Default: {default}."
    options: dict[str, Any] = {"help": help.replace("%", "%%"), "default": SUPPRESS}
    if types == {"bool"}:
        action = "store_true" if default is False else BooleanOptionalAction
        parser.add_argument(*_flags(name), dest=name, action=action, **options)
        return

    options |= _value_options(parameter, types) | _OPTIONS.get(name, {})
    if "choices" not in options:
        options["metavar"] = _placeholder(name)
    if parameter.kind is not Parameter.KEYWORD_ONLY:
        parser.add_argument(name, **options)
        return
    parser.add_argument(*_flags(name), dest=name, required=default is Parameter.empty, **options)
    if "bool" in types:  # it takes a value, or is switched off
        off = typed_as(parameter).replace("--", "--no-")
        parser.add_argument(
            off, dest=name, action="store_false", default=SUPPRESS, help=f"Leave the {name} out."
        )


def _value_options(parameter: Parameter, types: set[str]) -> dict[str, Any]:
    options: dict[str, Any] = {}
    if types == {"float"}:
        options["type"] = float
    elif types == {"int"}:
        options["type"] = int
    elif "os.PathLike[str]" in types:
        options["type"] = Path
    elif parameter.annotation.startswith("Literal["):
        options["choices"] = re.findall(r"'(.*?)'", parameter.annotation)

    if parameter.kind is Parameter.VAR_POSITIONAL:
        options["nargs"] = "*"
    elif parameter.kind is not Parameter.KEYWORD_ONLY:
        options["nargs"] = None if parameter.default is Parameter.empty else "?"
    elif any(each.startswith(("Sequence[", "Iterable[", "Where")) for each in types):
        options["action"] = "append"
    return options


def _flags(name: str) -> list[str]:
    return _FLAGS.get(name, ["--" + name.replace("_", "-")])


def _placeholder(name: str) -> str:
    return next((text for text, names in _PLACEHOLDERS.items() if name in names), name.upper())
