"""Running studies, and listing them and their settings."""

import logging
import os
import shlex
import sys
from argparse import Namespace
from contextlib import redirect_stdout
from dataclasses import MISSING
from pathlib import Path

import yaml

from gmmsim.cli.plan import describe_plan
from gmmsim.config.build import build_study
from gmmsim.config.compose import compose, jobs, split_overrides, study_files
from gmmsim.errors import RunError
from gmmsim.experiments.loader import load_experiment, locate
from gmmsim.report.status import crash_table
from gmmsim.report.tables import shown
from gmmsim.running import run_study
from gmmsim.study import Study

log = logging.getLogger(__name__)

_MAX_PRINTED_ROWS = 200


def run(arguments: Namespace) -> int:
    # A job's own command names files that last only as long as it does; `submit` passes the user's.
    planned, command = [], shlex.split(os.environ.get("GMMSIM_COMMAND", "")) or arguments.argv
    for job in jobs(split_overrides(arguments.overrides), multirun=arguments.multirun):
        composed = compose(job, arguments.config_dir)
        planned.append(build_study(composed, command))
        if arguments.cfg:
            config = planned[-1].config if arguments.resolve else composed.config
            print(yaml.safe_dump(config, sort_keys=False, allow_unicode=True), end="")
    if arguments.cfg:
        return 0
    for study in planned:
        study.check()
    status = 0
    for study in planned:
        for message in study.warnings():
            log.warning("%s", message)
        if arguments.dry_run:
            print(describe_plan(study))
            continue
        try:
            status |= _run_and_report(study)
        except RunError as error:
            print(f"error: {error}", file=sys.stderr)
            status = 1
    return status


def _run_and_report(study: Study) -> int:
    try:
        with redirect_stdout(sys.stderr):  # Ray prints its news of lost nodes
            tally = run_study(study)
        from gmmsim.report.page import write_report  # Matplotlib should not delay the first trial

        report = write_report(study.out, experiment=study.experiment, reuse_figures=not tally.new)
    except KeyboardInterrupt:
        print(
            f"\nInterrupted. Finished trials are stored in {study.out}. To resume, run the same "
            f"command again:\n  {shlex.join(['gmmsim', *study.command])}",
            file=sys.stderr,
        )
        raise
    if tally.new == 0:
        print(f"Nothing to run: {study.out} holds every trial already.", file=sys.stderr)
    if not report.results.curves and not report.results.crashed.all():
        log.warning("%s is null in every trial, so none is scored.", study.rule.metric)
    lines = report.summary.as_text().splitlines()
    print(*lines[:_MAX_PRINTED_ROWS], sep="\n")
    if len(lines) > _MAX_PRINTED_ROWS:
        print(f"… and {len(lines) - _MAX_PRINTED_ROWS:,} more rows in the report")
    print()
    if report.figures:
        print(f"figure: {report.figures[0]}")
    print(f"report: {report.page}", flush=True)
    if tally.crashed and (crashes := crash_table(report.results.store)):
        _, example, cause = crashes.rows[0]
        print(
            f"error: {tally.crashed:,} trials crashed, most often with {cause}\n"
            f"  see one:     {shlex.join(['gmmsim', 'replay', str(study.out), example])}\n"
            "  retry them:  add retry_errors=true to the same command",
            file=sys.stderr,
        )
    return int(tally.crashed > 0)


def studies(arguments: Namespace) -> None:
    names = list(study_files(arguments.config_dir))
    for name in names:
        description = compose([("study", name)], arguments.config_dir).config["description"]
        print(f"{name:<{max(map(len, names)) + 2}}{description or ''}")


def settings(arguments: Namespace) -> None:
    experiment = load_experiment(locate(arguments.experiment, [Path.cwd()]))
    for name, field in experiment.settings.items():
        default = "(required)" if field.default is MISSING else shown(field.default)
        choices = f" [{', '.join(map(str, field.choices))}]" if field.choices else ""
        print(f"{experiment.key(name):<24}{default:<12}{field.help}{choices}".rstrip())
    print("\nmetrics")
    for name, field in experiment.metrics.items():
        print(f"{name:<36}{field.help}".rstrip())
