"""Runs the named sections, or all of them, on one thread each, and prints a Markdown table."""

import argparse
import os
import platform
from pathlib import Path

from gmmsim import version
from gmmsim.engine import machine

# Before NumPy and JAX load. JAX has no thread setting that holds, so timings pin a core as well.
os.environ.update(machine.ONE_THREAD, JAX_PLATFORMS="cpu", JAX_ENABLE_X64="1")

from benchmarks import (
    descent,
    driver,
    estimators,
    fits,
    learner,
    mixtures,
    pilots,
    relu,
    reports,
    solving,
    stores,
    surfaces,
    sweeps,
    theory,
    verdicts,
)

SECTIONS = {
    "gradient": descent.gradient,
    "protocol": descent.protocol,
    "grid": descent.grid,
    "stopping": descent.stopping,
    "learner": learner.learner,
    "precision": learner.precision,
    "solving": solving.solving,
    "answers": solving.answers,
    "relu": relu.relu,
    "agreement": descent.agreement,
    "large": descent.large,
    "growth": descent.growth,
    "tensor": estimators.tensor,
    "moments": estimators.moments,
    "maximising": mixtures.maximising,
    "gate": mixtures.gate,
    "best_fits": fits.best_fits,
    "coverage": fits.coverage,
    "verdicts": verdicts.verdicts,
    "pilots": pilots.pilots,
    "reading": estimators.reading,
    "workers": sweeps.workers,
    "million": sweeps.million,
    "memory": stores.ten_million,
    "bucket": stores.bucket,
    "driver": driver.driver,
    "report": reports.report,
    "findings": reports.claims,
    "surface": surfaces.surface,
    "choosing": surfaces.choosing,
    "atlas": sweeps.atlas,
    "default": sweeps.default,
    "predicting": theory.predicting,
    "unseen": theory.unseen,
    "small_d": theory.small_d,
}


def processor() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    return next(
        (line.partition(": ")[2] for line in lines if "model name" in line), platform.machine()
    )


parser = argparse.ArgumentParser(prog="scripts/benchmark", description=__doc__)
parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(SECTIONS))
chosen = parser.parse_args().sections or list(SECTIONS)
if unknown := set(chosen) - set(SECTIONS):
    parser.error(f"no section {unknown.pop()}; choose from {', '.join(SECTIONS)}")
print(f"{processor()}, {machine.cores()} cores; {version.versions()}\n")
print("| Section | Measured | Result |\n|---|---|---|")
for name in chosen:
    for what, result in SECTIONS[name]():
        print(f"| {name} | {what} | {result} |", flush=True)
