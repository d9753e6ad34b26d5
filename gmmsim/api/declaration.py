"""A command is declared by its exported function: the signature, and the docstring's `Args:`.

Declarations are read from the source, since importing a function's libraries can take a second,
and --help should not. So annotations are text, and only a literal default is known.
"""

import ast
import inspect
import re
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from inspect import Parameter
from pathlib import Path
from typing import Any, TypeVar

from gmmsim.version import PACKAGE

Function = TypeVar("Function", bound=Callable[..., Any])

_HEADING = re.compile(r"^(Args|Python only|Returns):\n", re.MULTILINE)
_ENTRY = re.compile(r"^    \**(\w+): (.*(?:\n {8}.*)*)", re.MULTILINE)


def command(*, like: str = "", without: Sequence[str] = ()) -> Callable[[Function], Function]:
    """Make an exported function a command. Each of its arguments needs an entry in its docstring.

    Those under `Args:` become flags, and those under `Python only:` do not. --help shows an entry
    up to any "In Python, ".

    `like` names another export, whose entries serve for any that are left out, and whose keywords
    `**` stands for, `without` some. `help()` then shows them all.
    """

    def spell_out(function: Function) -> Function:
        declared = _exported_from(Path(function.__code__.co_filename), function.__name__)
        own = inspect.signature(function)
        parameters = [own.parameters.get(each.name, each) for each in declared.parameters]
        function.__signature__ = own.replace(parameters=parameters)  # type: ignore[attr-defined]
        function.__doc__ = declared.docstring()
        return function

    return spell_out


@dataclass(frozen=True)
class Declaration:
    """`helps` describes each parameter by name. `options` are those of @command, if it has one."""

    parameters: list[Parameter]
    description: str
    helps: dict[str, str]
    python_only: frozenset[str]
    returns: str = ""
    options: dict[str, Any] | None = field(default=None, repr=False)

    def like(self, other: "Declaration", without: Sequence[str] = ()) -> "Declaration":
        """With the other's help where this has none, and its parameters in place of `**`."""
        parameters = [each for each in self.parameters if each.kind is not Parameter.VAR_KEYWORD]
        if len(parameters) < len(self.parameters):
            taken = {*without, *(each.name for each in parameters)}
            parameters += [
                each.replace(kind=Parameter.KEYWORD_ONLY)
                for each in other.parameters
                if each.name not in taken and each.kind is not Parameter.VAR_KEYWORD
            ]
        return replace(
            self,
            parameters=parameters,
            helps=other.helps | self.helps,
            python_only=self.python_only | other.python_only.difference(self.helps),
        )

    def help_of(self, name: str) -> str:
        if name not in self.helps:
            summary = self.description.partition("\n")[0]
            raise TypeError(f"{name} needs an entry under Args: in the docstring {summary!r}")
        return self.helps[name]

    def docstring(self) -> str:
        lines = [self.description, "", "Args:"]
        for each in self.parameters:
            stars = {"VAR_POSITIONAL": "*", "VAR_KEYWORD": "**"}.get(each.kind.name, "")
            entry = f"    {stars}{each.name}: {self.help_of(each.name)}"
            lines += textwrap.wrap(entry, 96, subsequent_indent=" " * 8, break_on_hyphens=False)
        if self.returns:
            lines += ["", "Returns:", self.returns]
        return "\n".join(lines)


@cache
def exports() -> dict[str, Path]:
    """The file of each name that gmmsim exports from this folder."""
    return {
        alias.name: PACKAGE.joinpath(*line.module.split(".")).with_suffix(".py")
        for line in _statements(PACKAGE / "__init__.pyi")
        if isinstance(line, ast.ImportFrom) and line.module and line.module.startswith("api.")
        for alias in line.names
        if alias.name.islower()
    }


def exported(name: str) -> Declaration:
    """Of the function `gmmsim.NAME`."""
    return _exported_from(exports()[name], name)


def _exported_from(file: Path, name: str) -> Declaration:
    declared = declared_in(file, name)
    options = declared.options or {}
    if "like" in options:
        return declared.like(exported(options["like"]), options.get("without", ()))
    return declared


def declared_in(file: Path, name: str) -> Declaration:
    """Of one function, just as it is written."""
    (function,) = (
        each
        for each in _statements(file)
        if isinstance(each, ast.FunctionDef) and each.name == name
    )
    description, *rest = _HEADING.split(ast.get_docstring(function) or "")
    sections = dict(zip(rest[::2], rest[1::2], strict=True))
    flags, python_only = (_entries(sections.get(each, "")) for each in ("Args", "Python only"))
    return Declaration(
        parameters=_parameters(function.args),
        description=description.strip(),
        helps=flags | python_only,
        python_only=frozenset(python_only),
        returns=sections.get("Returns", "").rstrip(),
        options=_options(function),
    )


@cache
def _statements(file: Path) -> list[ast.stmt]:
    return ast.parse(file.read_bytes()).body


def _entries(section: str) -> dict[str, str]:
    return {name: " ".join(text.split()) for name, text in _ENTRY.findall(section)}


def _options(function: ast.FunctionDef) -> dict[str, Any] | None:
    for call in function.decorator_list:
        if isinstance(call, ast.Call) and ast.unparse(call.func) == command.__name__:
            return {str(each.arg): ast.literal_eval(each.value) for each in call.keywords}
    return None


def _parameters(written: ast.arguments) -> list[Parameter]:
    defaults = dict(zip(reversed(written.args), reversed(written.defaults), strict=False))
    defaults |= {
        argument: default
        for argument, default in zip(written.kwonlyargs, written.kw_defaults, strict=True)
        if default is not None
    }
    by_kind = {
        Parameter.POSITIONAL_OR_KEYWORD: written.args,
        Parameter.VAR_POSITIONAL: [written.vararg] if written.vararg else [],
        Parameter.KEYWORD_ONLY: written.kwonlyargs,
        Parameter.VAR_KEYWORD: [written.kwarg] if written.kwarg else [],
    }
    return [
        Parameter(
            argument.arg,
            kind,
            default=_literal(defaults[argument]) if argument in defaults else Parameter.empty,
            annotation=ast.unparse(argument.annotation) if argument.annotation else "str",
        )
        for kind, arguments in by_kind.items()
        for argument in arguments
    ]


def _literal(default: ast.expr) -> object:
    try:
        return ast.literal_eval(default)
    except ValueError:
        return None  # the function applies its own default in any case
