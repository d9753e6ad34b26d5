"""What a cluster's nodes need besides the code: variables, and perhaps libraries."""

import importlib.metadata
import tomllib
from collections.abc import Mapping

from packaging.requirements import Requirement
from packaging.version import Version

from gmmsim.engine import machine
from gmmsim.version import PACKAGE

# Holds pyproject.toml and the other files that a node installs from. A wheel has copies of them.
PROJECT = PACKAGE / "project" if (PACKAGE / "project").is_dir() else PACKAGE.parent

# Ray shows these to all who can see the job, so no credential may ever be among them.
VARIABLES = machine.ONE_THREAD


def requirements(*, bucket: bool) -> list[Requirement]:
    """The libraries that a job needs, except Ray: a running cluster cannot change its own."""
    project = tomllib.loads((PROJECT / "pyproject.toml").read_text())["project"]
    lines = project["dependencies"] + (project["optional-dependencies"]["s3"] if bucket else [])
    return [each for each in map(Requirement, lines) if each.name != "ray"]


def unmet(wanted: list[Requirement], installed: Mapping[str, str]) -> list[str]:
    """The names of those that are absent or unsuitable, given the versions that are installed."""
    return [
        each.name
        for each in wanted
        if each.name not in installed
        or not each.specifier.contains(installed[each.name], prereleases=True)
    ]


def pinned(requirement: Requirement) -> str:
    """At this machine's version, so that every node installs the same and rows match local ones."""
    try:
        return f"{requirement.name}=={Version(importlib.metadata.version(requirement.name)).public}"
    except importlib.metadata.PackageNotFoundError:
        return str(requirement)
