"""Imports run one way, and the manual names what exists."""

import ast
import re

from support import ROOT

from gmmsim.config.compose import study_files
from gmmsim.experiments.loader import BUILT_IN, load_experiment

# Each part may import from its own layer's earlier parts and from the layers above it.
BASE = ["errors", "settings", "text"]
SCIENCE = ["mixture", "mixture_file", "likelihood", "committee", "moments"]
ALLOWED = {
    **{name: BASE[:index] for index, name in enumerate(BASE)},
    **{name: BASE + SCIENCE[: min(index, 3)] for index, name in enumerate(SCIENCE)},
    "experiment": BASE,
    "sweep": BASE,
    "analysis": BASE,
    "engine": [*BASE, "experiment"],
    "experiments": [*BASE, *SCIENCE, "experiment"],
    "fitting": [*BASE, *SCIENCE, "analysis"],
    "results": [*BASE, "analysis", "engine"],
    "laws": [*BASE, "analysis", "results"],
    "replay": [*BASE, "engine", "experiments"],
    "study": [*BASE, "analysis", "engine", "experiment", "sweep"],
    "searching": [*BASE, "analysis", "engine", "experiment", "study"],
    "running": [*BASE, "engine", "searching", "study"],
    "report": [
        *BASE,
        "analysis",
        "engine",
        "experiment",
        "experiments",
        "fitting",
        "mixture",
        "results",
    ],
    "config": [
        *BASE,
        "analysis",
        "engine",
        "experiment",
        "experiments",
        "report",
        "results",
        "study",
        "sweep",
    ],
}
FRONT = ("api", "cli", "__init__", "__main__")
ONLY_IN = {
    "ray": ("engine/ray_", "cli/submit"),
    "hydra": ("config/",),
    "omegaconf": ("config/",),
    "matplotlib": ("report/",),
}


def imports():
    for path in (ROOT / "gmmsim").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                for alias in node.names:
                    yield (
                        path.relative_to(ROOT / "gmmsim").with_suffix(""),
                        (prefix + alias.name).split("."),
                    )


def test_imports_run_one_way():
    for path, (package, *inside) in imports():
        part = path.parts[0]
        if package == "gmmsim" and inside and part not in FRONT:
            assert inside[0] in (part, *ALLOWED[part]), f"{path} imports {inside[0]}"
        assert str(path).startswith(ONLY_IN.get(package, "")), f"{path} imports {package}"
        assert package != "pyarrow" or part not in (*SCIENCE, "analysis", "experiments")


def test_the_manual_names_every_study_setting_and_metric():
    manual = set(
        re.findall(
            r"\w+", " ".join(re.findall(r"`[^`\n]+`", (ROOT / "docs/studies.md").read_text()))
        )
    )
    experiments = [load_experiment(name) for name in BUILT_IN]
    assert {
        name for each in experiments for name in (*each.settings, *each.metrics)
    } - manual == set()
    assert set(study_files()) - manual == set()
