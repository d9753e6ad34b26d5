"""Which libraries a job must install on a cluster, and at which versions."""

import importlib.metadata
import logging
import re
import tomllib
from collections.abc import Callable, Mapping
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from gmmsim.engine.backends.ray.environment import PROJECT
from gmmsim.errors import InputError
from gmmsim.version import NUMERICAL

log = logging.getLogger(__name__)

# Runs `python` with these arguments on the cluster's head, and returns all that it printed.
HeadPython = Callable[[list[str]], str]


def requirements(*, bucket: bool) -> list[Requirement]:
    """The libraries that a job needs, except Ray: a running cluster cannot change its own."""
    project = tomllib.loads((PROJECT / "pyproject.toml").read_text())["project"]
    lines = project["dependencies"] + (project["optional-dependencies"]["s3"] if bucket else [])
    return [each for each in map(Requirement, lines) if each.name != "ray"]


def to_install(wanted: list[Requirement], head: HeadPython) -> list[str]:
    """Exact versions, so that every node gets the same. None if the head's own will do."""
    installed, output = _survey(head, "installed", *(each.name for each in wanted))
    python = installed.get("python")
    if python is None or Version(python) < Version("3.11"):
        raise InputError(
            "gmmsim needs Python 3.11 or later, and the head's `python` gives: "
            f"{python or _cause(output)}. "
            "Of Ray's images, choose one whose tag has -py311 or later."
        )
    if not (lacking := [each.name for each in wanted if not _is_met(each, installed)]):
        return []
    log.warning(
        "the head lacks a suitable %s, so each node first installs gmmsim's libraries with "
        "pip. That can take minutes, once for each start of the cluster.",
        ", ".join(lacking),
    )
    chosen = _choose(wanted, head, python)
    for name in NUMERICAL:
        if name in chosen and (own := _own_version(name)) not in (None, chosen[name]):
            log.warning(
                "the cluster's Python %s gets %s %s in place of this machine's %s, so a trial that "
                "is replayed here may differ.",
                python,
                name,
                chosen[name],
                own,
            )
    return [f"{name}=={version}" for name, version in chosen.items()]


def _choose(wanted: list[Requirement], head: HeadPython, python: str) -> dict[str, str]:
    """This machine's versions, or the nearest older ones that have a wheel there; or else any."""
    names = [canonicalize_name(each.name) for each in wanted]
    own = {name: _own_version(name) for name in names}
    ceilings = [f"{name}<={version}" for name, version in own.items() if version]
    arguments = [f"--only-binary={','.join(names)}", *map(str, wanted)]
    for limits in (ceilings, []):
        versions, output = _survey(head, "available", *arguments, *limits)
        if versions:
            # What these bring along is left to pip, since Ray has its own needs there.
            return {name: versions[name] for name in names if name in versions}
    raise InputError(
        f"pip on the head cannot get gmmsim's libraries for its Python {python}: {_cause(output)}. "
        "Let the nodes reach a package index, or use an image in which gmmsim is installed."
    )


def _survey(head: HeadPython, *arguments: str) -> tuple[dict[str, str], str]:
    output = head(["-c", Path(__file__).with_name("survey.py").read_text(), *arguments])
    found = re.findall(r"^version (\S+) (\S+)$", output, re.MULTILINE)
    return {canonicalize_name(name): version for name, version in found}, output


def _cause(output: str) -> str:
    return output.strip().rpartition("\n")[2].removeprefix("ERROR: ")


def _is_met(requirement: Requirement, installed: Mapping[str, str]) -> bool:
    version = installed.get(canonicalize_name(requirement.name))
    return version is not None and requirement.specifier.contains(version, prereleases=True)


def _own_version(name: str) -> str | None:
    try:
        return Version(importlib.metadata.version(name)).public
    except importlib.metadata.PackageNotFoundError:
        return None
