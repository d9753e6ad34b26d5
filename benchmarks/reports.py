"""What the atlas's report costs, and how often a report's findings are wrong."""

import re
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.timing import Lines
from gmmsim.reports.findings import findings
from gmmsim.results.effects import Heights
from gmmsim.study.config.plan import plan_study
from gmmsim.study.reading import read_results
from gmmsim.study.running import run_study

_LAWS = Path(__file__).parents[1] / "tests" / "fixtures" / "laws.py"
_REPEATS = 100


def report() -> Lines:
    """Runs the atlas, unless results/atlas holds it."""
    study = plan_study(["study=atlas"], {}, None)
    run_study(study, quiet=True)
    reading, whole = (_processor_seconds(each, str(study.out)) for each in ("surface", "report"))
    yield (
        "`gmmsim report` on the atlas, in processor time",
        f"{whole:.1f} s, of which figures and page **{whole - reading:.1f} s**",
    )


def _processor_seconds(*command: str) -> float:
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run([sys.executable, "-m", "gmmsim", *command], check=True, capture_output=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def claims(repeats: int = _REPEATS) -> Lines:
    """n* goes as x^0.75, and y has no effect."""
    common = [f"experiment={_LAWS}", "success.metric=loss", "success.threshold=1"]
    common += ["problem.law=power", "problem.x=1,2,4,8", "problem.y=1,2,3", "backend=serial"]
    designs = {
        "grids": ["problem.n=log:30:1500:8", "trials=10"],
        "surfaces": ["problem.n=auto", "search.strategy=surface"],
    }
    for name, design in designs.items():
        covered = spurious = 0
        for seed in range(repeats):
            with tempfile.TemporaryDirectory() as out:
                study = plan_study([*common, *design, f"seed={seed}"], {"out": out}, None)
                run_study(study, quiet=True)
                results = read_results(out, experiment=study.experiment)
                ratios = [each.ratio for each in Heights(results).effects() if each.setting == "x"]
                covered += any(each.low <= 8**0.75 <= each.high for each in ratios)
                said = " ".join(findings(results))
                spurious += bool(re.search(r"(Raising|Doubling|with) y|That depends", said))
        yield (
            f"Findings of {repeats} {name}, with one power law and one idle setting",
            f"**{covered}** cover the law, and **{spurious}** claim an effect that is not there",
        )
