"""Running a study."""

import html
import logging
import os
import warnings
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from gmmsim.api.rows import Rows
from gmmsim.api.stores import boundaries_of, rates_of
from gmmsim.api.surfaces import n_stars_of
from gmmsim.experiments.code import is_built_in
from gmmsim.results.nodes import all_n_stars
from gmmsim.spec.experiment import Experiment
from gmmsim.store.media.location import Location
from gmmsim.study.config.earlier import continuing
from gmmsim.study.config.plan import plan_study
from gmmsim.study.reading import read_results
from gmmsim.study.running import run_study
from gmmsim.study.study import Study

if TYPE_CHECKING:
    from pandas import DataFrame

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Run:
    """What `run` returns. It can be passed wherever a store's path is expected.

    For a store in a bucket, URLs take the place of paths. A notebook shows it as a table.

    Attributes:
        out: The store.
        boundaries: What `boundary` gives; or after the search of a surface, its `points`.
        report: The report's page.
        figures: The report's figures.
        new_trials: How many trials this call ran.
        crashed: How many trials raised an exception.
        summary: The table that the command prints.
        findings: What the results show, in sentences.
        faults: A message for each figure that could not be drawn.
        experiment: The experiment that was run.
    """

    out: Location
    boundaries: Rows
    report: Location
    figures: list[Location]
    new_trials: int
    crashed: int
    summary: str
    faults: list[str]
    findings: tuple[str, ...]
    experiment: Experiment = field(repr=False)
    _rows: Rows = field(repr=False)

    def __fspath__(self) -> str:
        return str(self.out)

    def to_pandas(self) -> "DataFrame":
        """The table of `summary`: the boundaries, or for a single n the success rates."""
        return self._rows.to_pandas()

    def _repr_html_(self) -> str:
        return f"{self._rows._repr_html_()}<p>Report: {html.escape(str(self.report))}</p>"

    def _repr_pretty_(self, printer: Any, _cycle: bool) -> None:
        printer.text(self.summary)


def run(
    *overrides: str,
    config_dir: str | os.PathLike[str] | None = None,
    quiet: bool = False,
    **settings: Any,
) -> Run:
    """Run a study, or what is left of it, and write its report.

    >>> done = gmmsim.run("study=mu", problem={"mu1": [0, 2]}, backend="local", out="results/two")
    >>> done.to_pandas()

    It works in scripts and notebooks, with no `__main__` guard. If you are connected to Ray, it
    uses that connection and leaves it open; those workers must then have this gmmsim installed. Bad
    input raises `InputError`. A run that cannot finish raises `RunError`, and keeps its finished
    trials.

    Args:
        *overrides: Keys to set, such as study=mu or trials=40.
        config_dir: A folder with your own study/ and other config groups.
        quiet: Show no progress.
        **settings: Overrides as Python values. A section is a mapping, and an axis is a list.

    Returns:
        The boundaries, and where the store, the report and the figures are.
    """
    study = continuing(plan_study(overrides, settings, config_dir))
    study.check()
    for message in study.warnings():
        log.warning("%s", message)
    done = run_checked(study, quiet=quiet)
    for fault in done.faults:
        warnings.warn(fault, RuntimeWarning, stacklevel=2)
    return done


def run_checked(study: Study, *, quiet: bool = False) -> Run:
    """The part of `run` that the command shares, which checks all its studies before any runs."""
    tally = run_study(study, quiet=quiet)

    # Matplotlib should not delay the first trial.
    from gmmsim.reports.page import write_report

    results = read_results(study.out, experiment=study.experiment)
    try:
        report = write_report(results, after_run=True)
        if results.lead == "surface":
            rows = boundaries = n_stars_of(results, all_n_stars(results))
        else:
            rows = boundaries = boundaries_of(results)
            if results.lead == "rates":
                rows = rates_of(results)
    finally:  # last, since the figures and tables are what ask theory
        try:
            # Every reader has a built-in experiment's code, so its dear shapes can wait.
            results.keep_notes(with_shapes=not is_built_in(study.config["experiment"] or ""))
        except OSError as error:
            log.warning("theory and doubts could not be kept in %s: %s", study.out, error)
    return Run(
        study.out,
        boundaries,
        report.page,
        report.figures,
        tally.new,
        tally.crashed,
        report.summary,
        report.faults,
        report.findings,
        study.experiment,
        rows,
    )
