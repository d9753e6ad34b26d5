"""Imports run one way, and the manual names what exists."""

import ast
import graphlib
import re
import shutil
import subprocess
import sys

import pytest
from support import ROOT

# A folder imports only from the floors below its own.
FLOORS = [
    "__main__",
    "cli",
    "__init__",
    "api",
    "reports",
    "study",
    "experiments",
    "fitting engine results",
    "mixture store",
    "analysis",
    "spec files",
    "errors interrupts version waiting",
]
HEIGHT = {part: -index for index, floor in enumerate(FLOORS) for part in floor.split()}
# The only places that know of each library.
HOMES = {
    "ray": ("engine.backends.ray.",),
    "hydra": ("study.config.",),
    "omegaconf": ("study.config.",),
    "matplotlib": ("reports.",),
    "pyarrow": ("store.", "engine.", "results.", "study.", "fitting.", "reports.", "api."),
}
PACKAGE = ROOT / "gmmsim"
MODULES = {
    ".".join(path.relative_to(PACKAGE).with_suffix("").parts): path
    for path in PACKAGE.rglob("*.py")
}


def imported_by(module):
    """The dotted names that it imports, inside functions too."""
    for node in ast.walk(ast.parse(MODULES[module].read_text())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            yield from ((prefix + alias.name).split(".") for alias in node.names)


def own_imports(module):
    for package, *inside in imported_by(module):
        if package == "gmmsim":
            names = (inside, [*inside, "__init__"], inside[:-1], [*inside[:-1], "__init__"])
            yield next(name for name in map(".".join, names) if name in MODULES)


def test_a_folder_imports_only_from_floors_below():
    for module in MODULES:
        part = module.partition(".")[0]
        for other in own_imports(module):
            other_part = other.partition(".")[0]
            assert other_part == part or HEIGHT[other_part] < HEIGHT[part], (module, other)
        for package, *_ in imported_by(module):
            assert module.startswith(HOMES.get(package, "")), (module, package)


def test_no_modules_import_each_other_in_a_circle():
    order = graphlib.TopologicalSorter({module: set(own_imports(module)) for module in MODULES})
    assert len(list(order.static_order())) == len(MODULES)


@pytest.mark.slow
def test_reading_a_store_loads_no_engine():
    shutil.copytree(ROOT / "tests/contract/stores/61fe215/lower_bound", "s")
    script = """if True:
        import sys
        from gmmsim.cli.main import main
        for command in ("status", "boundary", "export", "report"):
            assert main([command, "s"]) == 0
        assert not [name for name in sys.modules if name.startswith(("gmmsim.engine", "ray"))]
    """
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_every_link_in_the_manual_leads_somewhere():
    for page in (*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")):
        for path, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
                anchors = [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]
                assert anchor in anchors, (page.name, path, anchor)
